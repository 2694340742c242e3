"""A linear score for each label, which starts at the prior's weights for its mentions' mean."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, pad

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.standardizer import Standardizer
from spacy_crup.prior.network import EntityPrior

# The variances, in squared logits, of the score that a word gets from the encoder's features and
# from the prior's embedding, before any example has been fitted.
FEATURE_VARIANCE = 16.0
EMBEDDING_VARIANCE = 4.0
#: The variance of the difference between a word's B and I scores, as a share of those.
BOUNDARY_SHARE = 0.3
#: Where a label's score starts if there is no prior.
RARE_LABEL_SCORE = -4.5
ALL = slice(None)


class Design(NamedTuple):
    """What the linear scores read, a row for each word."""

    #: The standardized features: (words, feature width).
    features: Tensor
    #: The prior's embeddings (words, embedding width) and its B and I scores (words, 2).
    embeddings: Tensor
    boundaries: Tensor
    #: The layer that those come from, for a head whose network reads it: (words, hidden width).
    hidden: Tensor | None = None

    def matrix(self) -> Tensor:
        """The columns that have weights: the constant, the features and the embeddings."""
        return torch.cat([torch.ones_like(self.features[:, :1]), *self[:2]], dim=1)

    def times(self, weights: Tensor) -> Tensor:
        """The scores (words, labels, 2) of weights (labels, 2, columns)."""
        widths = [1, self.features.shape[1], self.embeddings.shape[1]]
        bias, of_features, of_embeddings = weights.flatten(0, 1).split(widths, dim=1)
        scores = linear(self.features, of_features, bias[:, 0])
        return (scores + linear(self.embeddings, of_embeddings)).unflatten(1, (-1, 2))

    def pool(self, mentions: Sequence[Sequence[Any]]) -> "Design":
        """A row for each mention, which begins with its start and end: the mean of its words."""
        bounds = torch.tensor([one[:2] for one in mentions], device=self.features.device)
        return self.pool_between(*bounds.T)

    def pool_between(self, starts: Tensor, ends: Tensor) -> "Design":
        """The mean of the words from each of `starts` to its end."""
        offsets = (lengths := ends - starts).cumsum(0) - lengths
        words = (starts - offsets).repeat_interleave(lengths)
        words += torch.arange(len(words), device=words.device)
        # The extent is given, so each word counts with the better of its B and I scores.
        boundaries = self.boundaries.amax(dim=1, keepdim=True).expand(-1, 2)
        columns = [part[words] for part in (self.features, self.embeddings, boundaries)]
        rows = torch.arange(len(words), device=words.device)
        means = embedding_bag(rows, torch.cat(columns, dim=1), offsets)
        return Design(*means.split([part.shape[1] for part in columns], dim=1))


class LinearScores(nn.Module):
    """Holds its own copy of the prior. All of it is buffers, which gradient steps leave alone."""

    #: Each label's B and I weights: (labels, 2, columns).
    weights: Tensor
    #: The count (labels,) and summed embeddings (labels, width) of each label's mentions.
    mention_counts: Tensor
    mention_sums: Tensor

    def __init__(
        self, *, feature_width: int, variance_floor: float, prior: dict[str, Any] | None = None
    ) -> None:
        super().__init__()
        self.standardizer = Standardizer(feature_width, variance_floor=variance_floor)
        self.prior = None if prior is None else EntityPrior(**prior).requires_grad_(False)
        embedding_width = 0 if prior is None else prior["embedding_width"]
        self.register_buffer("weights", torch.zeros(0, 2, 1 + feature_width + embedding_width))
        self.register_buffer("mention_counts", torch.zeros(0))
        self.register_buffer("mention_sums", torch.zeros(0, embedding_width))

    @classmethod
    def around(cls, prior: EntityPrior) -> Self:
        """Scores for no label yet, on a copy of `prior`."""
        width, floor = prior.arguments["feature_width"], prior.arguments["variance_floor"]
        with torch.random.fork_rng(devices=[]):
            scores = cls(feature_width=width, variance_floor=floor, prior=prior.arguments)
        scores.get_submodule("prior").load_state_dict(prior.state_dict())
        scores.standardizer.load_state_dict(prior.standardizer.state_dict())
        return scores

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "feature_width": len(self.standardizer.mean),
            "variance_floor": self.standardizer.variance_floor,
            "prior": None if self.prior is None else self.prior.arguments,
        }

    @property
    def started(self) -> Tensor:
        """Which labels have been started from their mentions: (labels,)."""
        return self.mention_counts > 0

    @property
    def boundary_weights(self) -> Tensor:
        """What the prior's B and I scores count for in each label: (labels,)."""
        return self.started

    def grow(self, label_count: int) -> None:
        missing = label_count - len(self.weights)
        self.weights = pad(self.weights, (0, 0, 0, 0, 0, missing))
        self.mention_sums = pad(self.mention_sums, (0, 0, 0, missing))
        self.mention_counts = pad(self.mention_counts, (0, missing))

    def read(self, features: Tensor, layout: RaggedLayout) -> Design:
        features = self.standardizer(features)
        if self.prior is None:
            return Design(features, features[:, :0], features.new_zeros(len(features), 2))
        hidden = self.prior.hidden(features, layout)
        return Design(features, *self.prior.outputs(hidden), hidden)

    def forward(self, design: Design, labels: list[int] | slice = ALL) -> Tensor:
        """The labels' B and I scores: (words, labels, 2)."""
        boundaries = design.boundaries[:, None] * self.boundary_weights[labels, None]
        return design.times(self.weights[labels]) + boundaries

    def add_mentions(self, label: int, embeddings: Tensor) -> Tensor:
        """Count mentions (mentions, width). Return how far the label's start moves: (columns,)."""
        before = self._start(label)
        self.mention_counts[label] += len(embeddings)
        self.mention_sums[label] += embeddings.sum(dim=0)
        return self._start(label) - before

    def erase_examples(self, labels: list[int]) -> None:
        """Drop what only the labels' further learning would read."""
        self.mention_sums[labels] = 0.0

    def deviations(self, label: int) -> Tensor:
        """How far each weight is expected to move from its start: (columns,)."""
        width = len(self.standardizer.mean)
        variances = torch.zeros_like(self.weights[label, 0])
        variances[1 : 1 + width] = FEATURE_VARIANCE / width
        variances[1 + width :] = EMBEDDING_VARIANCE * self.started[label]
        return variances.sqrt()

    def _start(self, label: int) -> Tensor:
        start, count = torch.zeros_like(self.weights[label, 0]), self.mention_counts[label]
        if count and self.prior is None:
            start[0] = RARE_LABEL_SCORE
        elif count and self.prior is not None:
            weights, start[0] = self.prior.classifier(self.mention_sums[label] / count)
            start[-len(weights) :] = weights
        return start


def weight_change(units: Tensor, deviations: Tensor) -> Tensor:
    """The change to B and I weights (labels, 2, columns) that standard normal `units` stand for.

    Shapes: units (labels, 2, columns), deviations (labels, columns).
    """
    return boundary_mix(units) @ units * deviations[:, None]


def boundary_mix(like: Tensor) -> Tensor:
    """(B or I, unit). A label's first unit moves B and I together, and its second apart."""
    apart = BOUNDARY_SHARE**0.5
    return like.new_tensor([[1.0, apart], [1.0, -apart]])
