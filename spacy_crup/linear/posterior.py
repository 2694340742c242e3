"""A Gaussian posterior over the weights of each label's linear score.

Later examples are fitted against its precision, so they add to the earlier ones and the model stays
the same size. The exact curvature Σ p(1 - p) zzᵀ would hold every word z that the label has seen.
So it is taken from a model of those words: the marked ones' mean, the words of ordinary text that
the label is least sure of, and equal spread in all directions.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, pad

from spacy_crup.linear.form import BUCKETS, FEATURES
from spacy_crup.prior.scores import ALL, Design, LinearScores

# What the three count for. All are above 1, since the loss of well-fitted examples rises faster
# than their curvature says. Without ordinary text, the spread has to do its work too.
_MEAN_WEIGHT = 2.0
_LOOKALIKE_WEIGHT = 2.0
_SPREAD_WEIGHT = 3.0
_LONE_SPREAD_WEIGHT = 8.0
# Few mentions leave a label short of recall, and more so among many other words. The offset for
# that is 1 at this many mentions, or with this many words to a mention, whichever gives less.
_RECALL_MENTIONS = 25
USUAL_WORDS = 20
_SPARSITY_RANGE = (0.5, 3.0)
_SPARSITY_POWER = 0.3


class Curvature(NamedTuple):
    """For each label, RᵀR + diag(d). Shapes: R (labels, rows, columns), d (labels, columns)."""

    rows: Tensor
    diagonal: Tensor


class Posterior(LinearScores):
    """`weights` is its mean."""

    #: What prediction, but not fitting, adds to each label's B score: (labels,).
    recall_offsets: Tensor
    #: How many words each label's examples had: (labels,).
    word_counts: Tensor
    #: The score by which an earlier recognizer's decision wins until it is corrected: (labels,).
    decision_margins: Tensor
    #: The sum of p(1 - p) over the words that each label was fitted to: (labels,).
    information: Tensor
    #: The sum of each label's marked words, whose constant column counts them: (labels, columns).
    marked_sums: Tensor
    #: The mean of the words of raw text that are most like each label, or zeros: (labels, columns).
    rival_means: Tensor
    #: How many of each label's mentions had each form: (labels, features, buckets).
    form_counts: Tensor

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        for name in ("recall_offsets", "word_counts", "decision_margins", "information"):
            self.register_buffer(name, torch.zeros(0))
        for name in ("marked_sums", "rival_means"):
            self.register_buffer(name, torch.zeros(0, self.weights.shape[2]))
        self.register_buffer("form_counts", torch.zeros(0, FEATURES, BUCKETS))

    def grow(self, label_count: int) -> None:
        missing = label_count - len(self.weights)
        self.recall_offsets = pad(self.recall_offsets, (0, missing))
        self.word_counts = pad(self.word_counts, (0, missing))
        self.decision_margins = pad(self.decision_margins, (0, missing))
        self.information = pad(self.information, (0, missing))
        self.marked_sums = pad(self.marked_sums, (0, 0, 0, missing))
        self.rival_means = pad(self.rival_means, (0, 0, 0, missing))
        self.form_counts = pad(self.form_counts, (0, 0, 0, 0, 0, missing))
        super().grow(label_count)

    def forward(self, design: Design, labels: list[int] | slice = ALL) -> Tensor:
        return super().forward(design, labels) + pad(self.recall_offsets[labels, None], (0, 1))

    def add_words(self, label: int, count: int) -> None:
        """Count the words of some examples, whose mentions have been added already."""
        self.word_counts[label] += count
        mentions = self.mention_counts[label]
        sparsity = (self.word_counts[label] / mentions / USUAL_WORDS).clamp(*_SPARSITY_RANGE)
        scarcity = _RECALL_MENTIONS / mentions
        self.recall_offsets[label] = torch.minimum(scarcity.sqrt(), sparsity**_SPARSITY_POWER)

    def likeness(self, rows: Design, labels: Tensor) -> Tensor:
        """Each row's cosine to the mean of its label's marked words: (rows,).

        It is taken in the prior's embedding, or without a prior in the features.
        """
        vectors = rows.features if self.prior is None else rows.embeddings
        return cosine_similarity(vectors, self.marked_sums[labels, -vectors.shape[1] :])

    def curvature(self, labels: list[int], lookalikes: Tensor | None = None) -> Curvature:
        """That of the loss of the labels' earlier examples.

        `lookalikes` (rows, columns) are words, each scaled by the root of its share.
        """
        sums, information = self.marked_sums[labels], self.information[labels, None]
        # Each feature has a variance of 1, and the embedding a length of 1.
        spread, embedding_width = torch.ones_like(sums), self.mention_sums.shape[1]
        spread[:, spread.shape[1] - embedding_width :] /= embedding_width
        means = sums / sums[:, :1].clamp(min=1)
        rows, weight = _MEAN_WEIGHT**0.5 * means[:, None], _LONE_SPREAD_WEIGHT
        if lookalikes is not None:
            others = _LOOKALIKE_WEIGHT**0.5 * lookalikes.expand(len(labels), -1, -1)
            rows, weight = torch.cat([rows, others], dim=1), _SPREAD_WEIGHT
        return Curvature(information[:, None].sqrt() * rows, weight * information * spread)

    def erase_examples(self, labels: list[int]) -> None:
        super().erase_examples(labels)
        self.information[labels], self.marked_sums[labels], self.rival_means[labels] = 0.0, 0.0, 0.0
