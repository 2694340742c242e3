"""Linear scores for each label, with a Gaussian posterior over their weights.

The posterior's precision sums up all the examples that a label has seen, and holds no text. Later
examples are fitted against it, so they add to the earlier ones and the model stays the same size.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from spacy_crup.nn.layers import Standardizer
from spacy_crup.nn.prior import EntityPrior
from spacy_crup.nn.ragged import RaggedLayout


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


class Posterior(nn.Module):
    """All of it is buffers, which gradient steps leave alone."""

    #: The posterior mean of each label's B and I weights: (labels, 2, columns).
    weights: Tensor
    #: What prediction, but not fitting, adds to each label's B score: (labels,).
    recall_offsets: Tensor
    #: The score that another component's decision for a label starts with: (labels,).
    teacher_margins: Tensor
    #: For labels that start from the prior: their mentions' count and summed embeddings.
    mention_counts: Tensor
    mention_sums: Tensor
    #: What the prior's B and I scores count for in a label that started from it: (labels,).
    prior_shares: Tensor
    #: Rows R, and the label of each. A label's RᵀR is the curvature of its examples' loss.
    curvature: Tensor
    curvature_labels: Tensor

    def __init__(
        self,
        *,
        feature_width: int,
        variance_floor: float,
        prior: dict[str, Any] | None = None,
        curvature_rows: int = 0,
        prior_shares: Sequence[float] = (),
    ) -> None:
        super().__init__()
        self.standardizer = Standardizer(feature_width, words=1, variance_floor=variance_floor)
        self.prior = None if prior is None else EntityPrior(**prior).requires_grad_(False)
        embedding_width = 0 if prior is None else prior["embedding_width"]
        columns = 1 + feature_width + embedding_width
        self.register_buffer("weights", torch.zeros(0, 2, columns))
        for name in ("recall_offsets", "teacher_margins", "mention_counts"):
            self.register_buffer(name, torch.zeros(0))
        self.register_buffer("prior_shares", torch.tensor(prior_shares), persistent=False)
        self.register_buffer("mention_sums", torch.zeros(0, embedding_width))
        self.register_buffer("curvature", torch.zeros(curvature_rows, columns, dtype=torch.half))
        self.register_buffer("curvature_labels", torch.zeros(curvature_rows, dtype=torch.long))

    @classmethod
    def around(cls, prior: EntityPrior) -> "Posterior":
        """An empty posterior that holds its own copy of `prior`."""
        width, floor = prior.arguments["feature_width"], prior.arguments["variance_floor"]
        posterior = cls(feature_width=width, variance_floor=floor, prior=prior.arguments)
        posterior.get_submodule("prior").load_state_dict(prior.state_dict())
        posterior.standardizer.load_state_dict(prior.standardizer.state_dict())
        return posterior

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "feature_width": len(self.standardizer.mean),
            "variance_floor": self.standardizer.variance_floor,
            "prior": None if self.prior is None else self.prior.arguments,
            "curvature_rows": len(self.curvature),
            "prior_shares": self.prior_shares.tolist(),
        }

    @property
    def from_prior(self) -> Tensor:
        """Which labels started from the prior: (labels,)."""
        return self.mention_counts > 0

    def grow(self, label_count: int) -> None:
        missing = label_count - len(self.weights)
        self.weights = pad(self.weights, (0, 0, 0, 0, 0, missing))
        self.mention_sums = pad(self.mention_sums, (0, 0, 0, missing))
        self.prior_shares = pad(
            self.prior_shares, (0, label_count - len(self.prior_shares)), value=1
        )
        for name in ("recall_offsets", "teacher_margins", "mention_counts"):
            setattr(self, name, pad(getattr(self, name), (0, missing)))

    def read(self, features: Tensor, layout: RaggedLayout) -> Design:
        features = self.standardizer(features)
        if self.prior is None:
            return Design(features, features[:, :0], features.new_zeros(len(features), 2))
        hidden = self.prior.hidden(features, layout)
        return Design(features, *self.prior.outputs(hidden), hidden)

    def forward(self, design: Design) -> Tensor:
        """Each label's B and I scores: (words, labels, 2)."""
        widths = [1, design.features.shape[1], design.embeddings.shape[1]]
        bias, of_features, of_embeddings = self.weights.flatten(0, 1).split(widths, dim=1)
        scores = linear(design.features, of_features, bias[:, 0])
        scores = (scores + linear(design.embeddings, of_embeddings)).unflatten(1, (-1, 2))
        scores = (
            scores + design.boundaries[:, None] * (self.from_prior * self.prior_shares)[:, None]
        )
        return scores + pad(self.recall_offsets[:, None], (0, 1))

    def add_mentions(self, label: int, embeddings: Tensor) -> Tensor:
        """Count mentions (mentions, width). Return how far the prior's mean moves: (columns,)."""
        before = self._prior_mean(label)
        self.mention_counts[label] += len(embeddings)
        self.mention_sums[label] += embeddings.sum(dim=0)
        return self.prior_shares[label] * (self._prior_mean(label) - before)

    def curvature_of(self, label: int) -> Tensor:
        return self.curvature[self.curvature_labels == label].float()

    def add_curvature(self, label: int, rows: Tensor, *, rank: int, scales: Tensor) -> None:
        """Add RᵀR, and keep the `rank` directions that matter most under the prior's `scales`."""
        read = scales > 0
        rows = (torch.cat([self.curvature_of(label), rows]) * scales)[:, read]
        # Principal directions, from the smaller Gram matrix. No row stays any one word's features.
        if len(rows) < rows.shape[1]:
            rows = torch.linalg.eigh(rows @ rows.T).eigenvectors.flip(1)[:, :rank].T @ rows
        else:
            values, vectors = torch.linalg.eigh(rows.T @ rows)
            rows = (vectors * values.clamp(min=0).sqrt()).flip(1)[:, :rank].T
        kept = self.curvature.new_zeros(len(rows), len(scales))
        kept[:, read] = (rows / scales[read]).half()
        others = self.curvature_labels != label
        self.curvature = torch.cat([self.curvature[others], kept])
        self.curvature_labels = pad(self.curvature_labels[others], (0, len(kept)), value=label)

    def _prior_mean(self, label: int) -> Tensor:
        mean = torch.zeros_like(self.weights[label, 0])
        if self.prior is not None and (count := self.mention_counts[label]):
            weights, mean[0] = self.prior.classifier(self.mention_sums[label] / count)
            mean[-len(weights) :] = weights
        return mean
