"""The settings of `fscil_crf_ner` and of its model. Equation numbers are the paper's."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from spacy_crup.papers.training.settings import GradientSettings, HeadSettings
from spacy_crup.settings import FIXED, Settings, Share


class InversionSettings(Settings):
    replay_samples: PositiveInt = 50
    """Synthetic texts for each old label."""
    replay_labels: PositiveInt = 8
    """With more old labels than this, each gets fewer texts, so that the total stays the same."""
    inversion_start: Literal["real", "noise"] = "real"
    """Start from stretches of the task's own texts, or from Gaussian noise."""
    inversion_noise: NonNegativeFloat = 0.35
    """The deviation of that noise."""
    inversion_steps: NonNegativeInt = 30
    """The most steps of inversion."""
    inversion_rate: NonNegativeFloat = 0.1
    """Their learning rate."""
    inversion_target: Share = 0.9
    """A text is left alone once the teacher gives its tags more than this probability; 1 is off."""
    inversion_length: Annotated[int, Field(ge=1, le=40)] = 8
    """The most words in a synthetic text."""
    inversion_entity_length: PositiveInt = 4
    """The most words in its entity."""
    adversarial_weight: NonNegativeFloat = 10.0
    """Beta of Eq. 8."""
    discriminator_rate: PositiveFloat = 0.001
    """The learning rate of the discriminators of Eq. 7."""
    discriminator_steps: PositiveInt = 1
    """Their steps for each one of inversion. Many come near the minimum that Eq. 7 asks for."""
    match_all_tokens: bool = False
    """Match entity words adversarially too, not only O."""


class FscilSettings(GradientSettings, InversionSettings):
    protect_old_labels: bool = True
    """Freeze all that scores the other labels; needs a frozen encoder."""
    path_count: PositiveInt = 10
    """S of Eq. 1."""
    replay_weight: NonNegativeFloat = 1.0
    """Alpha of Eq. 5; 0 turns synthetic replay off."""
    replay_batch: PositiveInt = 5
    """How many of each label's synthetic texts a step replays."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        if not self.replay_weight:
            for name in ("replay_batch", *InversionSettings.model_fields):
                yield name, "a replay_weight above 0"
        if self.inversion_start != "noise":
            yield "inversion_noise", 'inversion_start = "noise"'
        if not self.adversarial_weight:
            for name in ("discriminator_rate", "discriminator_steps", "match_all_tokens"):
                yield name, "an adversarial_weight above 0"


class CrfHeadSettings(HeadSettings):
    """A few examples cannot teach that entities are rare, tend to go on, and seldom touch.

    A new label therefore starts with three scores that say so, unless the prior has its own.
    """

    hidden_width: Annotated[NonNegativeInt, FIXED] = 64
    """The width of a task's context network for each of its labels; 0 makes emissions linear."""
    new_label_score: float = -4.5
    """A new label's first emission score, against 0 for O."""
    extend_score: float = 1.0
    """The first transition score for continuing an entity."""
    touch_score: float = -3.0
    """The first transition score for starting an entity right after another."""
