"""What the two components' heads have in common."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.layers import VARIANCE_FLOOR, Standardizer
from spacy_crup.nn.posterior import Design, Posterior
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.settings import HeadSettings
from spacy_crup.nn.tags import per_tag


class Head(nn.Module, ABC):
    """Word features in, a distribution over tags out, for a set of labels that can grow."""

    #: For each label, whether it has been taught. The others are never predicted.
    taught: Tensor

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__()
        self.settings = settings
        self.variance_floor = VARIANCE_FLOOR
        self.feature_width = 0
        self.posterior: Posterior | None = None
        self.register_buffer("taught", torch.zeros(0, dtype=torch.bool))

    @property
    def label_count(self) -> int:
        return len(self.taught)

    @property
    def taught_tags(self) -> Tensor:
        return per_tag(self.taught, outside=True)

    def build(self, feature_width: int) -> None:
        """Create the layers, once the encoder's width is known."""
        self.feature_width = feature_width
        words, floor = self.settings.standardizer_words, self.variance_floor
        self.standardizer = Standardizer(feature_width, words=words, variance_floor=floor)

    def grow(self, label_count: int) -> None:
        self.taught = nn.functional.pad(self.taught, (0, label_count - self.label_count))
        if self.posterior is not None:
            self.posterior.grow(label_count)

    def take_posterior(self, posterior: Posterior) -> None:
        """Take an empty posterior, which leaves every score as it is."""
        posterior.grow(self.label_count)
        self.posterior = posterior

    def reset_label(self, label: int, *, touch_score: float) -> None:
        """Leave a new label's scores to the posterior alone, if this kind of head can."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """As JSON for `rebuild`: the shape that training has given, and what prediction reads."""
        return {
            "feature_width": self.feature_width,
            "label_count": self.label_count,
            "variance_floor": self.variance_floor,
            "posterior": None if self.posterior is None else self.posterior.arguments,
        }

    def rebuild(self, description: dict[str, Any]) -> None:
        """Take the described shape, ready for its weights."""
        self.taught = self.taught[:0]
        self.posterior = Posterior(**own) if (own := description["posterior"]) else None
        if description["feature_width"]:
            self.variance_floor = description["variance_floor"]
            self.build(description["feature_width"])
            self.grow(description["label_count"])

    def forward(
        self, features: Tensor, layout: RaggedLayout, design: Design | None = None
    ) -> LinearChain:
        """The tag distribution for features (words, feature_width). `design` saves a pass."""
        design = design or self.read(features, layout)
        chain = self.network_chain(features, layout, design)
        if self.posterior is None:
            return chain
        return chain.with_emissions(chain.emissions + self.linear_scores(design))

    def read(self, features: Tensor, layout: RaggedLayout) -> Design | None:
        """What the posterior and its prior make of the features, if there is one."""
        return None if self.posterior is None else self.posterior.read(features, layout)

    def linear_scores(self, design: Design | None) -> Tensor | float:
        """The posterior's part of the emissions: (words, tags)."""
        if self.posterior is None:
            return 0.0
        return nn.functional.pad(self.posterior(design).flatten(1), (1, 0))

    @abstractmethod
    def network_chain(
        self, features: Tensor, layout: RaggedLayout, design: Design | None
    ) -> LinearChain:
        """The distribution by the trained layers alone."""
