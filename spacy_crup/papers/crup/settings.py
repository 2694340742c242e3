"""The settings of `crup_ner` and of its model. Equation numbers are the paper's."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from spacy_crup.papers.training.settings import GradientSettings, HeadSettings
from spacy_crup.settings import FIXED, Share


class CrupSettings(GradientSettings):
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
    """The least and most of the way that a word moves from the batch's mean to a class's."""
    replay_memory: NonNegativeInt = 10_000
    """About how many words those means run over."""
    max_caution: NonNegativeFloat = 2.0
    """The most caution that is chosen from the data, in nats."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        if self.distance_weight == 1:
            for name in ("objective", "temperature", "regularizer_weight", "contrastive_words"):
                yield name, "a distance_weight below 1"
        if self.prototype_update != "bsdc":
            yield "prototype_memory", 'prototype_update = "bsdc"'
        if not self.augment:
            yield "augment_rate", "augment = true"
        if not (self.relabel and self.replay_share):
            for name in ("replay_share", "replay_pull"):
                yield name, "relabel = true and a replay_share above 0"


class PrototypeHeadSettings(HeadSettings):
    hidden_width: Annotated[NonNegativeInt, FIXED] = 192
    """The context network's width; 0 puts the prototypes in the encoder's own space."""
    projection: Annotated[Literal["gaussian", "point"], FIXED] = "gaussian"
    """What the contrastive loss compares: Gaussians (Eq. 1), or unit vectors."""
    projection_width: Annotated[PositiveInt, FIXED] = 64
    """The width of the projection."""
    deep_projection: Annotated[bool, FIXED] = False
    """Give the projection a hidden layer, which a trained encoder needs."""
    scheme: Annotated[Literal["IOB", "IO"], FIXED] = "IOB"
    """Two prototypes for each label, or one."""
    residual: Annotated[bool, FIXED] = True
    """Add a linear classifier's score to each tag's distance, if there is a hidden layer."""
    prior_gain: Annotated[NonNegativeFloat, FIXED] = 4.0
    """The scale at which the network reads the prior's hidden layer, beside the features."""
