"""What the three components' heads have in common."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import per_tag
from spacy_crup.prior.scores import Design, LinearScores


class Head(nn.Module):
    """Word features in, a distribution over tags out, for a set of labels that can grow."""

    linear_class: ClassVar[type[LinearScores]] = LinearScores
    #: For each label, whether it has been taught. The others are never predicted.
    taught: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.feature_width = 0
        self.linear: LinearScores | None = None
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

    def grow(self, label_count: int) -> None:
        self.taught = nn.functional.pad(self.taught, (0, label_count - self.label_count))
        if self.linear is not None:
            self.linear.grow(label_count)

    def add_linear(self, linear: LinearScores) -> None:
        """Take linear scores that have no label yet, and so change no prediction."""
        linear.grow(self.label_count)
        self.linear = linear.to(self.taught.device)

    def erase(self, removed: list[int]) -> None:
        """Erase these labels' statistics, and the linear scores of those that are not `taught`."""
        if self.linear is not None:
            self.linear.erase_examples(removed)
            self.linear.weights[[label for label in removed if not self.taught[label]]] = 0.0

    def describe(self) -> dict[str, Any]:
        """As JSON for `rebuild`: the shape that training has given, and what prediction reads."""
        return {
            "feature_width": self.feature_width,
            "label_count": self.label_count,
            "linear": None if self.linear is None else self.linear.arguments,
        }

    def rebuild(self, description: dict[str, Any]) -> None:
        """Take the described shape, ready for its weights."""
        self.taught = self.taught[:0]
        self.linear = self.linear_class(**own) if (own := description["linear"]) else None
        if description["feature_width"]:
            self.build(description["feature_width"])
            self.grow(description["label_count"])

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        """Become the head that was saved."""
        self.rebuild(description)
        self.load_state_dict(weights)

    def read(self, features: Tensor, layout: RaggedLayout) -> Design | None:
        """What the linear scores and their prior make of the features, if there are any."""
        return None if self.linear is None else self.linear.read(features, layout)
