"""A Gaussian posterior over the weights of each label's linear score.

Its precision sums up all the examples that a label has seen. Later examples are fitted against
it, so they add to the earlier ones and the model stays the same size.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.prior.scores import Design, LinearScores


class Posterior(LinearScores):
    """`weights` is its mean."""

    #: What prediction, but not fitting, adds to each label's B score: (labels,).
    recall_offsets: Tensor
    #: The score by which an earlier recognizer's decision wins until it is corrected: (labels,).
    decision_margins: Tensor
    #: Rows R, and the label of each. A label's RᵀR is the curvature of its examples' loss.
    curvature: Tensor
    curvature_labels: Tensor

    def __init__(self, *, curvature_rows: int = 0, **arguments: Any) -> None:
        super().__init__(**arguments)
        columns = self.weights.shape[2]
        self.register_buffer("recall_offsets", torch.zeros(0))
        self.register_buffer("decision_margins", torch.zeros(0))
        self.register_buffer("curvature", torch.zeros(curvature_rows, columns, dtype=torch.half))
        self.register_buffer("curvature_labels", torch.zeros(curvature_rows, dtype=torch.long))

    @property
    def arguments(self) -> dict[str, Any]:
        return super().arguments | {"curvature_rows": len(self.curvature)}

    def grow(self, label_count: int) -> None:
        missing = label_count - len(self.weights)
        self.recall_offsets = pad(self.recall_offsets, (0, missing))
        self.decision_margins = pad(self.decision_margins, (0, missing))
        super().grow(label_count)

    def forward(self, design: Design) -> Tensor:
        return super().forward(design) + pad(self.recall_offsets[:, None], (0, 1))

    def curvature_of(self, label: int) -> Tensor:
        return self.curvature[self.curvature_labels == label].float()

    def add_curvature(self, label: int, rows: Tensor, *, rank: int) -> None:
        """Add RᵀR, and keep the `rank` directions that matter most for the label's weights."""
        scales = self.deviations(label)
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
