"""Unannotated text, which shows a new label what it is not, and a known one what to keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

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
# The rest of it has hardly any gradient, and would take most of the solver's time.
_HARDEST_WORDS = 4000
# The share of the raw words that are a label's rivals. The mean of a few could give them away.
_RIVAL_SHARE = 0.08
_FEWEST_RIVALS = 100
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
    def ordinary_texts(self) -> Texts | None:
        return self.readings.read(self.builder, self.ordinary) if self.ordinary else None

    @cached_property
    def raw_texts(self) -> Texts | None:
        return self.readings.read(self.builder, self.raw) if self.raw else None

    @property
    def texts(self) -> list[Texts]:
        return [one for one in (self.ordinary_texts, self.raw_texts) if one is not None]

    def negatives(
        self, term: LossTerm, change: Tensor, label: str, golds: Sequence[Gold]
    ) -> LossTerm:
        """Ordinary text says that a new label is rare, but may never outweigh its examples.

        The examples `golds` alone give `change`. The more mentions that would find in the text of
        the `term`, the more of them are likely right.
        """
        likely = self._prevalence.likely_mentions(label, golds)
        found = term.after(change).marginals[~likely, begin_tag(0)].sum().item()
        mentions = sum(len(gold.entities) for gold in golds)
        scale = min(1, _ORDINARY_SHARE * mentions / max(found, 1) / UNANNOTATED_WEIGHT)
        allowed = torch.stack([torch.ones_like(likely), likely, likely], dim=1)
        term = replace(term, weights=scale * term.weights, allowed=allowed)
        return term.hardest(change, _HARDEST_WORDS)

    def rival_mean(self, index: int) -> Tensor:
        """The mean of the raw words that are most like a label, or zeros: (columns,).

        They are the names of the user's field, so it shows what the label merely shares with them.
        """
        if (texts := self.raw_texts) is not None:
            outside = self.builder.own(texts, [index]).chain.marginals[:, OUTSIDE]
            rivals = outside.argsort(stable=True)[: int(_RIVAL_SHARE * len(outside))]
            words = texts.words
            # Each word counts once, since one that was repeated could be read from the mean.
            distinct = {words[rival].lower(): rival for rival in rivals.flip(0).tolist()}
            if len(distinct) >= _FEWEST_RIVALS:
                return texts.matrix[list(distinct.values())].mean(dim=0)
        return torch.zeros_like(self.builder.head.posterior.rival_means[index])

    def lookalikes(self, index: int) -> Tensor | None:
        """The ordinary words that a known label is least sure of, for `Posterior.curvature`."""
        if (texts := self.ordinary_texts) is None:
            return None
        outside = self.builder.own(texts, [index]).chain.marginals[:, OUTSIDE]
        weights, words = (outside * (1 - outside)).topk(min(_LOOKALIKES, len(outside)))
        return texts.matrix[words] * normalize(weights, p=1, dim=0).sqrt().float()[:, None]

    @cached_property
    def _prevalence(self) -> Prevalence:
        builder, design = self.builder, cast(Texts, self.ordinary_texts).design
        return Prevalence(builder.encoder, builder.head.posterior, self.ordinary, design)
