"""The settings of the two heads."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from spacy_crup.settings import FIXED, Settings, Share


class HeadSettings(Settings):
    hidden_width: Annotated[NonNegativeInt, FIXED]
    dropout: Share = 0.2
    """Dropout on the context network's hidden layers."""
    feature_dropout: Share = 0.3
    """Dropout on the encoder's features, with one mask for a whole batch."""
    standardizer_words: PositiveInt = 5000
    """How many of the first task's words give each feature its mean and deviation."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        if not self.hidden_width:
            for name in HeadSettings.model_fields:
                yield name, "a hidden_width above 0"


class PrototypeHeadSettings(HeadSettings):
    hidden_width: Annotated[NonNegativeInt, FIXED] = 192
    """The context network's width; 0 puts the prototypes in the encoder's own space."""
    projection: Annotated[Literal["gaussian", "point"], FIXED] = "gaussian"
    """What the contrastive loss compares: Gaussians (Eq. 1), or unit vectors."""
    projection_width: Annotated[PositiveInt, FIXED] = 64
    """The width of the projection."""
    scheme: Annotated[Literal["IOB", "IO"], FIXED] = "IOB"
    """Two prototypes for each label, or one."""
    corrected: Annotated[bool, FIXED] = True
    """Add a linear classifier's score to each tag's distance, if there is a hidden layer."""
    prior_gain: Annotated[NonNegativeFloat, FIXED] = 4.0
    """The scale at which the network reads the prior's hidden layer, beside the features."""


class CrfHeadSettings(HeadSettings):
    """A few examples cannot teach that entities are rare, tend to go on, and seldom touch.

    A new label therefore starts with these three priors, which more examples are free to overrule.
    """

    hidden_width: Annotated[NonNegativeInt, FIXED] = 64
    """The width of a task's context network for each of its labels; 0 makes emissions linear."""
    max_width_factor: PositiveInt = 4
    """The most labels that a task's context network is widened for."""
    new_label_score: float = -4.5
    """A new label's first emission score, against 0 for O."""
    extend_score: float = 1.0
    """The first transition score for continuing an entity."""
    touch_score: float = -3.0
    """The first transition score for starting an entity right after another."""
    few_shot_score: float = -6.5
    """What replaces new_label_score in a few-shot task."""
    few_shot_width: NonNegativeInt = 1024
    """A few-shot block's input is scaled so that it learns as fast as one of this width."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        yield from super()._unmet_needs()
        if not self.hidden_width:
            for name in ("max_width_factor", "few_shot_score", "few_shot_width"):
                yield name, "a hidden_width above 0"
