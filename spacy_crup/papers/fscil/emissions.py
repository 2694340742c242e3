"""The blocks whose summed scores are the CRF's emissions. O always scores zero."""

from typing import Any

import torch
from torch import Tensor, nn

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import TIE_BREAK
from spacy_crup.papers.fscil.settings import CrfHeadSettings
from spacy_crup.papers.training.context import ContextNetwork


class TaskBlock(nn.Module):
    """What one task learned: B and I scores for its labels."""

    def __init__(
        self, feature_width: int, settings: CrfHeadSettings, *, labels: list[int], hidden_width: int
    ) -> None:
        super().__init__()
        self.labels = labels
        self.arguments: dict[str, Any] = {"labels": labels, "hidden_width": hidden_width}
        self.network = None
        if hidden_width:
            self.network = ContextNetwork(feature_width, hidden_width, dropout=settings.dropout)
        self.output = _zeroed(nn.Linear(hidden_width or feature_width, 2 * len(labels)))

    def forward(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        """(words, feature_width) to (words, 2 * labels)."""
        return self.output(features if self.network is None else self.network(features, layout))

    @torch.no_grad()
    def silence(self, labels: set[int]) -> None:
        """Add nothing to the scores of these labels."""
        rows = [label in labels for label in self.labels for _ in "BI"]
        self.output.weight[rows] = self.output.bias[rows] = 0.0


class ImportedBlock(nn.Module):
    """A token classifier's output layer, which reads the first `width` features.

    `roles` gives each of its classes as a tag of ours. `norm_epsilon`, if set, puts a dense
    layer, GELU and a layer norm first, as ModernBERT has. A label without an I class gets one
    that loses to its B by `missing_class_gap`, so that training can raise it.
    """

    def __init__(
        self,
        *,
        width: int,
        roles: list[int],
        norm_epsilon: float | None,
        missing_class_gap: float = 3.0,
        tie_break: float = TIE_BREAK,
    ) -> None:
        super().__init__()
        self.labels = list(range((max(roles) + 1) // 2))
        self.arguments: dict[str, Any] = {
            "width": width,
            "roles": roles,
            "norm_epsilon": norm_epsilon,
            "missing_class_gap": missing_class_gap,
            "tie_break": tie_break,
        }
        self.transform = nn.Sequential()
        if norm_epsilon is not None:
            self.transform.extend(
                [nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width, eps=norm_epsilon)]
            )
        self.classifier = nn.Linear(width, len(roles))

    def logits(self, features: Tensor) -> Tensor:
        return self.classifier(self.transform(features[:, : self.arguments["width"]]))

    def forward(self, features: Tensor) -> Tensor:
        """(words, feature_width) to (words, 2 * labels)."""
        logits = self.logits(features)
        roles = torch.tensor(self.arguments["roles"], device=logits.device).expand_as(logits)
        # Taking the best of the classes that share a tag (B and S, I and E) keeps the argmax.
        scores = logits.new_full((len(logits), 2 * len(self.labels) + 1), -torch.inf)
        scores = scores.scatter_reduce(1, roles, logits, reduce="amax")
        scores = scores[:, 1:] - scores[:, :1]
        # An I may open an entity, as it does in IO and IOB1 and as `transformers` reads IOB2.
        begin, inside = scores[:, 0::2], scores[:, 1::2]
        gap, tie_break = self.arguments["missing_class_gap"], self.arguments["tie_break"]
        inside = torch.where(inside.isneginf(), begin - gap, inside)
        return torch.stack([torch.maximum(begin, inside - tie_break), inside], dim=2).flatten(1)


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
