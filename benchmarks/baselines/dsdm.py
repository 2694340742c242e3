"""Dynamic sparse distributed memory (Pourcel et al. 2022), on the frozen features of words."""

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from spacy.util import minibatch
from torch import Tensor
from torch.nn.functional import normalize, pad

from benchmarks.baselines.fine_tuning import FineTuning
from benchmarks.baselines.label_heads import allowed_by_head, merge_heads
from benchmarks.baselines.tagger import TEXTS_AT_ONCE
from benchmarks.recipe import Recipe
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.tags import OUTSIDE
from spacy_crup.pipeline.gold import Gold
from spacy_crup.settings import Share

_WRITTEN_AT_ONCE = 32
#: The neurons that a word reads and writes, and that a neuron's density is compared with.
_NEIGHBOURS = 16
#: Pruning goes this far below a tag's share, so that it is not due again at once.
_PRUNED_TO = 0.8
#: Where no neighbour has heard of a label, this makes the word O.
_LEAST_OUTSIDE = 1e-3
_TINY = 1e-9


class Dsdm(FineTuning):
    """One pass and no gradients. A neuron has an address among the words, and tags as content.

    It holds O, B and I for each label apart, since a task's O is silent on the other labels.
    """

    class Options(FineTuning.Options):
        hidden_width: Literal[0] = 0
        neurons: Annotated[int, Field(ge=100)] = 12_000
        outside_share: Annotated[float, Field(ge=0.1, le=0.9)] = 0.7
        temperature: PositiveFloat = 0.1
        write_rate: Share = 0.05
        radius_words: PositiveInt = 2000

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.addresses = torch.zeros(0, self.encoder.width, device=self.encoder.device)
        #: (neurons, labels, 3), and zero for a label that a neuron has heard nothing of.
        self.contents = self.addresses.new_zeros(0, 0, 3)
        #: The paper's recursive temperature: the usual distance to the nearest neuron.
        self.radius = 0.0

    def add_labels(self, labels: Sequence[str]) -> None:
        super().add_labels(labels)
        self.contents = pad(self.contents, (0, 0, 0, len(self.labels) - self.contents.shape[1]))

    def train(self, golds: Sequence[Gold], labels: Sequence[str]) -> int:
        self.observe(golds[:TEXTS_AT_ONCE])
        for batch in minibatch(golds, _WRITTEN_AT_ONCE):
            self._write(batch, labels)
        return 0

    def step(self, golds: Sequence[Gold], rate: float, mention_weight: float) -> None:
        self._write(golds, self.labels)

    def scores(self, texts: Sequence[Words]) -> Tensor:
        _, neurons, weights = self._locate(self._keys(texts))
        return _log_odds(self._recall(neurons, weights))

    @torch.no_grad()
    def _write(self, golds: Sequence[Gold], labels: Sequence[str]) -> None:
        """A word beyond the radius becomes a neuron. Any other draws its neighbours toward it."""
        keys = self._keys([gold.words for gold in golds])
        distances, neurons, weights = self._locate(keys)
        tags = allowed_by_head(self.allowed(golds)).float()
        annotated = keys.new_tensor([label in labels for label in self.labels]).bool()[:, None]
        # On the other labels, a new neuron says what its neighbours say, and may outlive them.
        contents = tags.where(annotated, self._recall(neurons, weights))
        near = torch.zeros_like(keys[:, 0], dtype=torch.bool)
        if len(self.addresses):
            share = min(len(keys) / self.options.radius_words, 1) if self.radius else 1
            self.radius += share * (distances[:, 0].mean().item() - self.radius)
            near = distances[:, 0] <= self.radius
            self._blend(keys[near], tags[near], annotated, neurons[near], weights[near])
        self.addresses = torch.cat([self.addresses, keys[~near]])
        self.contents = torch.cat([self.contents, contents[~near]])
        if len(self.addresses) > self.options.neurons:
            self._prune()

    def _keys(self, texts: Sequence[Words]) -> Tensor:
        return normalize(self.network.standardizer(self.features(texts)))

    def _locate(self, keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The nearest neurons' distances, indices and softmin weights: (words, neighbours)."""
        count = min(_NEIGHBOURS, len(self.addresses))
        distances, neurons = torch.cdist(keys, self.addresses).topk(count, largest=False)
        return distances, neurons, (-distances / self.options.temperature).softmax(dim=1)

    def _recall(self, neurons: Tensor, weights: Tensor) -> Tensor:
        return (weights[..., None, None] * self.contents[neurons]).sum(dim=1)

    def _blend(
        self, keys: Tensor, tags: Tensor, annotated: Tensor, neurons: Tensor, weights: Tensor
    ) -> None:
        """Write a batch at once: a neuron goes as far to its words' mean as it would one by one."""
        touched, columns = neurons.unique(return_inverse=True)
        pulls = weights.new_zeros(len(keys), len(touched)).scatter(1, columns, weights).T
        shares = 1 - (1 - self.options.write_rate * pulls).prod(dim=1, keepdim=True)
        pulls = normalize(pulls, p=1)
        self.addresses[touched] = self.addresses[touched].lerp(pulls @ keys, shares)
        means = torch.tensordot(pulls, tags, dims=1)
        self.contents[touched] = self.contents[touched].lerp(means, shares[..., None] * annotated)

    def _prune(self) -> None:
        """Each tag that is over its share loses its outliers, since O's are unmarked names."""
        owners, options = _log_odds(self.contents).argmax(dim=1), self.options
        kept = []
        for tag in owners.unique().tolist():
            share = (1 - options.outside_share) / (2 * len(self.labels))
            room = options.neurons * (options.outside_share if tag == OUTSIDE else share)
            own = (owners == tag).nonzero().flatten()
            if len(own) > max(room, 1):
                factors = local_outlier_factors(self.addresses[own])
                own = own[factors.topk(max(int(_PRUNED_TO * room), 1), largest=False).indices]
            kept.append(own)
        order = torch.cat(kept)
        self.addresses, self.contents = self.addresses[order], self.contents[order]


def _log_odds(contents: Tensor) -> Tensor:
    """Each tag against its own label's O: (..., labels, 3) to (..., tags)."""
    return merge_heads((contents + contents.new_tensor([_LEAST_OUTSIDE, _TINY, _TINY])).log())


def local_outlier_factors(points: Tensor) -> Tensor:
    """Breunig et al. 2000: the density at a point's neighbours, over its own: (points,)."""
    apart = torch.cdist(points, points).fill_diagonal_(torch.inf)
    distances, neighbours = apart.topk(min(_NEIGHBOURS, len(points) - 1), largest=False)
    densities = 1 / (distances.maximum(distances[:, -1][neighbours]).mean(dim=1) + _TINY)
    return densities[neighbours].mean(dim=1) / densities
