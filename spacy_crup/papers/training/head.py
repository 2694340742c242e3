"""What both papers' heads have in common: a trained network, and scores from the prior."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.standardizer import VARIANCE_FLOOR, Standardizer
from spacy_crup.nn.tags import begin_tag, inside_tag, transition_matrix
from spacy_crup.papers.training.settings import HeadSettings
from spacy_crup.pipeline.head import Head
from spacy_crup.prior.scores import Design, weight_change


class TrainedHead(Head, ABC):
    """On a frozen encoder, a label's score is the network's plus a linear one from the prior.

    A task trains a change to the linear scores of its own labels, and the next task settles that.
    """

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__()
        self.settings = settings
        self.variance_floor = VARIANCE_FLOOR
        self._start_change([], number=0)

    def build(self, feature_width: int) -> None:
        super().build(feature_width)
        self.standardizer = Standardizer(feature_width, variance_floor=self.variance_floor)

    @abstractmethod
    def start_label(self, label: int) -> None:
        """Make the network neutral on a new label, whose linear score starts low."""

    @abstractmethod
    def network_chain(
        self, features: Tensor, layout: RaggedLayout, design: Design | None
    ) -> LinearChain:
        """The distribution by the network alone."""

    def forward(
        self, features: Tensor, layout: RaggedLayout, design: Design | None = None
    ) -> LinearChain:
        """The tag distribution for features (words, feature_width). `design` saves a pass."""
        design = design or self.read(features, layout)
        chain = self.network_chain(features, layout, design)
        return chain.with_emissions(chain.emissions + self.linear_scores(design))

    def linear_scores(self, design: Design | None) -> Tensor | float:
        """The linear part of the emissions: (words, tags)."""
        if self.linear is None or design is None:
            return 0.0
        scores = self.linear(design)
        if self.changed_labels:
            labels = torch.tensor(self.changed_labels, device=scores.device)
            scores = scores.index_add(1, labels, design.times(self._weight_change()))
        return pad(scores.flatten(1), (1, 0))

    def open_change(self, labels: list[int]) -> None:
        """Train the linear scores of `labels` from now on, and of no others."""
        if self.linear is not None and self.changed_labels:
            self.linear.weights[self.changed_labels] += self._weight_change().detach()
        self._start_change(labels, number=self._change_number + 1)

    def change_penalty(self) -> Tensor | float:
        """The negative log-density of the change, whose units are standard normal."""
        return sum(units.square().sum() / 2 for units in self.change.values())

    def erase(self, removed: list[int]) -> None:
        super().erase(removed)
        # All labels share the network, so it can only go with the last of them.
        if not self.taught.any():
            count, self.taught = self.label_count, self.taught[:0]
            self.build(self.feature_width)
            self.grow(count)
            self.to(self.taught.device).eval()

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "variance_floor": self.variance_floor,
            "change": {"labels": self.changed_labels, "number": self._change_number},
        }

    def rebuild(self, description: dict[str, Any]) -> None:
        self.variance_floor = description["variance_floor"]
        super().rebuild(description)
        self._start_change(**description["change"])

    def _start_change(self, labels: list[int], *, number: int) -> None:
        self.changed_labels, self._change_number = labels, number
        # An optimizer knows a weight by its name, so a new name gives it a fresh state.
        self.change = nn.ParameterDict()
        deviations = None
        if self.linear is not None and labels:
            self.change[str(number)] = torch.zeros_like(self.linear.weights[labels])
            deviations = torch.stack([self.linear.deviations(label) for label in labels])
        self.register_buffer("change_deviations", deviations)

    def _weight_change(self) -> Tensor:
        (units,) = self.change.values()
        return weight_change(units, self.get_buffer("change_deviations"))

    def _use_prior_transitions(self, transitions: Tensor, label: int) -> None:
        """Between a label's two tags, set the scores that the prior was trained with, if any."""
        if self.linear is not None and (prior := self.linear.prior) is not None:
            own = slice(begin_tag(label), inside_tag(label) + 1)
            trained_with = transition_matrix(1, touch=prior.arguments["touch_score"])
            transitions[own, own] = trained_with[1:, 1:].to(transitions.device)
