"""Few-shot lifelong learning (Mazumder et al. 2021): train only the weights that matter least."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import NonNegativeFloat
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from benchmarks.baselines.distillation import ExtendNer
from benchmarks.baselines.tagger import TEXTS_AT_ONCE
from benchmarks.recipe import Recipe
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.tags import label_of
from spacy_crup.papers.crup.prototypes import class_means
from spacy_crup.pipeline.gold import Gold
from spacy_crup.settings import Share


class Fsll(ExtendNer):
    """Those weights are pulled back by an L1 loss, and new prototypes pushed from the old."""

    class Options(ExtendNer.Options):
        trained_share: Share = 0.1
        strength: NonNegativeFloat = 1e-4
        separation_weight: NonNegativeFloat = 0.1

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        #: The summed hidden vectors of each old type's words.
        self.prototypes = torch.zeros(0, self.network.width, device=self.encoder.device)
        self._anchors: dict[str, Tensor] = {}
        self._trainable: dict[str, Tensor] = {}

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        if self.labels:
            self._anchors = {name: w.detach().clone() for name, w in self.weights().items()}
            share = self.options.trained_share
            self._trainable = {name: _smallest(w, share) for name, w in self._anchors.items()}
        notes = super().learn(docs, labels)
        self._add_prototypes(self.read(docs, labels))
        return notes

    def loss(self, texts: Sequence[Words], allowed: Tensor, word_weights: Tensor) -> Tensor:
        loss = super().loss(texts, allowed, word_weights)
        if not len(self.prototypes):
            return loss
        means, counts = self._new_means(texts, allowed)
        similarities = cosine_similarity(means[counts > 0, None], self.prototypes, dim=2)
        return loss + self.options.separation_weight * similarities.sum() / len(self.prototypes)

    def penalty(self) -> Tensor | float:
        weights = self.weights()
        moves = ((weights[name] - anchor).abs().sum() for name, anchor in self._anchors.items())
        return self.options.strength * sum(moves)

    def descend(self, optimizer: torch.optim.Optimizer) -> None:
        for name, weight in self.weights().items():
            if name in self._trainable and weight.grad is not None:
                weight.grad *= self._trainable[name]
        super().descend(optimizer)

    @torch.no_grad()
    def _add_prototypes(self, golds: Sequence[Gold]) -> None:
        chunks = minibatch((gold for gold in golds if gold.entities), TEXTS_AT_ONCE)
        parts = [self._new_means([g.words for g in part], self.allowed(part)) for part in chunks]
        means, counts = map(torch.stack, zip(*parts, strict=True))
        # A cosine does not see the scale, so sums will do.
        self.prototypes = torch.cat([self.prototypes, (means * counts[..., None]).sum(dim=0)])

    def _new_means(self, texts: Sequence[Words], allowed: Tensor) -> tuple[Tensor, Tensor]:
        """The mean hidden vector and the number of words, for each type that has no prototype."""
        hidden = self.network.embed(self.features(texts), self.layout(texts))
        means, counts = class_means(hidden, label_of(allowed.byte().argmax(1)), len(self.labels))
        return means[len(self.prototypes) :], counts[len(self.prototypes) :]


def _smallest(weight: Tensor, share: float) -> Tensor:
    """A mask of that share of a layer's weights which is nearest to zero."""
    ranks = weight.abs().flatten().argsort().argsort().view_as(weight)
    return ranks < round(share * weight.numel())
