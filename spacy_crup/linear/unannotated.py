"""Unannotated text, which shows a new label what it is not, and a known one what to keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from spacy_crup.linear.design import DesignBuilder, Texts
from spacy_crup.linear.readings import Readings
from spacy_crup.linear.solver import LossTerm
from spacy_crup.nn.tags import OUTSIDE, begin_tag
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.prevalence import Prevalence

#: What an unannotated text counts for, against 1 for an annotated one.
UNANNOTATED_WEIGHT = 0.15
# The most that ordinary text's likely mentions count for, as a share of the annotated ones.
_ORDINARY_SHARE = 0.75
# The probability below which a word of the user's raw text is taken not to be a new label.
_RAW_THRESHOLD = 0.05
_LOOKALIKES = 200


@dataclass(frozen=True)
class Unannotated:
    """Texts that are read once for all labels of a fit."""

    builder: DesignBuilder
    #: The text that ships, and after it any that is known to hold few mentions.
    ordinary: Sequence[Gold]
    #: The user's own.
    raw: Sequence[Gold]
    readings: Readings

    @cached_property
    def texts(self) -> list[Texts]:
        return [self.readings.read(self.builder, one) for one in (self.ordinary, self.raw) if one]

    def negatives(
        self, terms: Sequence[LossTerm], change: Tensor, label: str, golds: Sequence[Gold]
    ) -> list[LossTerm]:
        """The `terms` of `texts` for a new label, whose examples `golds` alone give `change`."""
        negatives = [self._of_raw(terms[-1], change)] if self.raw else []
        if self.ordinary:
            negatives.append(self._of_ordinary(terms[0], change, label, golds))
        return negatives

    def lookalikes(self, index: int) -> Tensor | None:
        """The ordinary words that a known label is least sure of, for `Posterior.curvature`."""
        if not self.ordinary:
            return None
        outside = self.builder.own(self.texts[0], [index]).chain.marginals[:, OUTSIDE]
        weights, words = (outside * (1 - outside)).topk(min(_LOOKALIKES, len(outside)))
        return self.texts[0].matrix[words] * normalize(weights, p=1, dim=0).sqrt().float()[:, None]

    def _of_ordinary(
        self, term: LossTerm, change: Tensor, label: str, golds: Sequence[Gold]
    ) -> LossTerm:
        """Ordinary text says that a new label is rare, but may never outweigh its examples.

        The more mentions the examples alone would find in it, the more of them are likely right.
        """
        likely = self._prevalence.likely_mentions(label, golds)
        found = term.after(change).marginals[~likely, begin_tag(0)].sum().item()
        mentions = sum(len(gold.entities) for gold in golds)
        scale = min(1, _ORDINARY_SHARE * mentions / max(found, 1) / UNANNOTATED_WEIGHT)
        return replace(term, weights=scale * term.weights, allowed=_outside_unless(likely))

    def _of_raw(self, term: LossTerm, change: Tensor) -> LossTerm:
        """The user's text holds the label, so only its unlikely words are negative examples."""
        likely = 1 - term.after(change).marginals[:, OUTSIDE] > _RAW_THRESHOLD
        return replace(term, allowed=_outside_unless(likely))

    @cached_property
    def _prevalence(self) -> Prevalence:
        builder, design = self.builder, self.texts[0].design
        return Prevalence(builder.encoder, builder.head.posterior, self.ordinary, design)


def _outside_unless(likely: Tensor) -> Tensor:
    """The allowed tags of one label's chain (words, 3): O, and at the `likely` words any."""
    return torch.stack([torch.ones_like(likely), likely, likely], dim=1)
