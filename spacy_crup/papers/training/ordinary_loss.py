"""The estimated cost of finding a task's new labels in ordinary text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import torch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.nn.tags import begin_tag, inside_tag
from spacy_crup.pipeline.features import design_of, features_of, layout_of
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.head import Head
from spacy_crup.pipeline.prevalence import ENOUGH_TEXTS, Prevalence
from spacy_crup.prior.scores import LinearScores

# The number of texts that each step draws, and what one counts for against 1 for an annotated text.
_DRAWN_TEXTS = 16
_WEIGHT = 0.05


class OrdinaryLoss:
    def __init__(self, encoder: Encoder, head: Head, texts: Sequence[Gold]) -> None:
        self._encoder, self._head, self._texts = encoder, head, texts
        self._examples: defaultdict[int, list[Gold]] = defaultdict(list)
        #: For each new label's index and each text, the words that may well be that label.
        self._spared: dict[int, Sequence[Tensor]] = {}

    def observe(self, index: int, label: str, unseen: Sequence[Gold]) -> None:
        """Let a new label's examples so far say how common it is."""
        if len(examples := self._examples[index]) < ENOUGH_TEXTS:
            examples += [gold for gold in unseen if label in gold.labels]
            likely = self._prevalence.likely_mentions(label, examples)
            self._spared[index] = likely.split([len(gold.words) for gold in self._texts])

    def __call__(self) -> Tensor | float:
        if not self._spared:
            return 0.0
        numbers = torch.randperm(len(self._texts))[:_DRAWN_TEXTS].tolist()
        drawn = [self._texts[number] for number in numbers]
        chain = self._head(features_of(self._encoder, drawn), layout_of(self._encoder, drawn))
        allowed = torch.ones_like(chain.emissions, dtype=torch.bool)
        for index, spared in self._spared.items():
            words = torch.cat([spared[number] for number in numbers])
            allowed[:, begin_tag(index) : inside_tag(index) + 1] = words[:, None]
        return -_WEIGHT * len(self._texts) * chain.log_likelihood(allowed).mean()

    @cached_property
    def _prevalence(self) -> Prevalence:
        linear = cast(LinearScores, self._head.linear)
        design = design_of(self._encoder, linear, self._texts)
        return Prevalence(self._encoder, linear, self._texts, design)
