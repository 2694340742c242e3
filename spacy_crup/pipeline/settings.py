"""The settings of the two components. Equation numbers are those of each one's paper."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from spacy_crup.settings import Settings, Share


class FitSettings(Settings):
    """How the linear scores are fitted. Variances are those of the prior, in squared logits."""

    feature_variance: PositiveFloat = 8.0
    """The variance of the score that a word gets from the encoder's features."""
    embedding_variance: NonNegativeFloat = 4.0
    """The variance of the score that it gets from the prior's embedding."""
    boundary_share: NonNegativeFloat = 0.3
    """The variance of the difference between its B and I scores, as a share of those."""
    recall_offset: float = 1.0
    """What prediction adds to the score of a mention, for a label that starts from the prior."""
    recall_mentions: PositiveInt = 200
    """Beyond this many mentions, that offset falls with the square root of their number."""
    ordinary_text: bool = True
    """Use the ordinary text that ships for the pipeline's language as unannotated text."""
    unannotated_weight: NonNegativeFloat = 0.15
    """What an unannotated text counts for, against 1 for an annotated one."""
    ordinary_share: NonNegativeFloat = 0.75
    """The most that ordinary text's likely mentions count for, as a share of the annotated ones."""
    raw_threshold: Share = 0.05
    """The probability below which a word of the user's raw text is taken not to be a new label."""
    teacher_margin: PositiveFloat = 5.0
    """The score by which a stock recognizer's decision wins until it is corrected."""
    correction_weight: NonNegativeFloat = 128.0
    """The most weight, in texts, that is added to corrections that the model still gets wrong."""
    correction_margin: Share = 0.1
    """A correction must still hold with this share of its change taken back."""
    stiffness: NonNegativeFloat = 0.02
    """What one correction pays for moving the scores of unannotated words. More texts share it."""
    curvature_rank: NonNegativeInt = 256
    """The number of directions in which a label remembers its earlier examples."""
    curvature_weight: NonNegativeFloat = 4.0
    """What that memory counts for. The loss of well-fitted examples is steeper than a quadratic."""
    solver_steps: PositiveInt = 100
    """The most steps of L-BFGS in one fit."""
    sitting_words: PositiveInt = 100_000
    """The most words that are fitted at once. More are fitted part by part."""


class ComponentSettings(FitSettings):
    prior: str | None = "shipped"
    """The prior that new labels are learned with: "shipped", a file from `train-prior`, or null."""
    thresholds: dict[str, Share] = {}
    """The least confidence at which each label's entities are shown."""
    overwrite_labels: list[str] = []
    """The labels of earlier components' entities that ours may replace, unless a ruler set them."""
    overwrite_threshold: Share = 0.7
    """The confidence that is needed to replace one."""
    encoder_rate: NonNegativeFloat = 0.05
    """The learning rate of trained encoder layers, as a share of the optimizer's."""
    outside_margin: NonNegativeFloat = 2.5
    """The logit margin on words outside mentions, for each nat of a task's caution."""


class CrupSettings(ComponentSettings):
    objective: Literal["contrastive", "cross_entropy"] = "contrastive"
    """The first term of Eq. 8: the contrastive loss, or cross-entropy on the distances."""
    temperature: Annotated[float, Field(ge=1e-4)] = 0.1
    """Tau of Eq. 4 and 6."""
    regularizer_weight: Share = 0.2
    """Alpha of Eq. 8, from the second task on."""
    distance_weight: Share = 0.98
    """The share of the distance loss; Eq. 8 has the rest."""
    sequence_loss: bool = True
    """The distance loss and the teacher go by whole paths, not by each word alone."""
    contrastive_words: Annotated[int, Field(ge=2)] = 96
    """The most words in the pairwise losses, sampled evenly over classes."""
    prototype_update: Literal["bsdc", "replace", "mean"] = "bsdc"
    """How prototypes follow a step: by drift compensation, or by one of the paper's ablations."""
    prototype_memory: NonNegativeInt = 200
    """With BSDC, also follow a running mean over about this many words; 0 is off."""
    augment: bool = False
    """Train on two views of each text: random deletion and random swap."""
    augment_rate: Share = 0.1
    """The share of the words outside gold entities that a view deletes or swaps."""
    relabel: bool = True
    """Let the teacher label what the annotation is silent on; otherwise that is O."""
    relabel_threshold: Share = 0.7
    """The probability at which a relabelled word joins a class."""
    replay_share: Share = 0.1
    """The largest share of words that are moved toward old classes."""
    replay_pull: Annotated[list[float], Field(min_length=2, max_length=2)] = [0.4, 1.3]
    """The least and the most that a word moves, as shares of the way from O's mean to a class's."""
    replay_memory: NonNegativeInt = 10_000
    """About how many words those means run over."""
    replay_halving: PositiveInt = 200
    """The number of an old label's mentions in a task's own texts that halves its replay."""
    solved_mentions: NonNegativeInt = 100
    """A new label with this many mentions takes half its score from the prior's solution."""
    max_later_mention_weight: Annotated[float, Field(ge=1)] = 3.0
    """The most mention weight that is planned once there are old labels, which it wears down."""
    max_caution: NonNegativeFloat = 2.0
    """The most caution that is planned, in nats."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        if self.distance_weight == 1:
            for name in ("objective", "temperature", "regularizer_weight", "contrastive_words"):
                yield name, "a distance_weight below 1"
        if self.prototype_update != "bsdc":
            yield "prototype_memory", 'prototype_update = "bsdc"'
        if not self.augment:
            yield "augment_rate", "augment = true"
        if not (self.relabel and self.replay_share):
            for name in ("replay_share", "replay_pull", "replay_halving"):
                yield name, "relabel = true and a replay_share above 0"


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


class FscilSettings(ComponentSettings, InversionSettings):
    protect_old_labels: bool = True
    """Freeze all that scores the other labels; needs a frozen encoder."""
    real_loss: Literal["sequence", "marginal", "likelihood"] = "likelihood"
    """On real data: top-S distillation, marginal distillation, or the annotation's likelihood."""
    path_count: PositiveInt = 10
    """S of Eq. 1."""
    replay_weight: NonNegativeFloat = 1.0
    """Alpha of Eq. 5; 0 turns synthetic replay off."""
    replay_batch: PositiveInt = 5
    """How many of each label's synthetic texts a step replays."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        if self.real_loss != "sequence":
            yield "path_count", 'real_loss = "sequence"'
        if not self.replay_weight:
            for name in ("replay_batch", *InversionSettings.model_fields):
                yield name, "a replay_weight above 0"
        if self.inversion_start != "noise":
            yield "inversion_noise", 'inversion_start = "noise"'
        if not self.adversarial_weight:
            for name in ("discriminator_rate", "discriminator_steps", "match_all_tokens"):
                yield name, "an adversarial_weight above 0"
