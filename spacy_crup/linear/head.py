"""The head of `linear_ner`: one CRF whose emissions are the labels' linear scores."""

from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.posterior import Posterior
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import grow_transitions
from spacy_crup.pipeline.head import Head
from spacy_crup.prior.scores import Design

# The transition scores for continuing an entity, and for starting one right after another.
_EXTEND_SCORE = 1.0
_TOUCH_SCORE = -3.0


class LinearHead(Head):
    linear_class = Posterior
    #: (from tag, to tag). They are set when a label starts, and never fitted.
    transitions: Tensor

    @property
    def posterior(self) -> Posterior:
        """There is one from the first task on."""
        return cast(Posterior, self.linear)

    def build(self, feature_width: int) -> None:
        super().build(feature_width)
        self.register_buffer("transitions", torch.zeros(1, 1))

    def grow(self, label_count: int) -> None:
        super().grow(label_count)
        self.transitions = grow_transitions(
            self.transitions, label_count, extend=_EXTEND_SCORE, touch=_TOUCH_SCORE
        )

    def start_label(self, label: int) -> None:
        self._use_prior_transitions(self.transitions, label)

    def forward(
        self, features: Tensor, layout: RaggedLayout, design: Design | None = None
    ) -> LinearChain:
        return self.chain(design or self.posterior.read(features, layout), layout)

    def chain(self, design: Design, layout: RaggedLayout) -> LinearChain:
        emissions = pad(self.posterior(design).flatten(1), (1, 0))
        emissions = emissions.masked_fill(~self.taught_tags, -torch.inf)
        return LinearChain(emissions, self.transitions, layout)
