"""The blocks whose summed scores are the CRF's emissions. O always scores zero."""

from typing import Any

import torch
from torch import Tensor, nn

from spacy_crup.nn.layers import ContextNetwork
from spacy_crup.nn.ragged import Layout
from spacy_crup.nn.tags import TIE_BREAK

_MISSING_CLASS_GAP = 3.0
_AMPLE_WIDTH = 1024


class TaskBlock(nn.Module):
    """What one task learned: B and I scores for its labels. It starts as all zeros.

    If `tied`, a label has one score for both, and the transitions alone tell B from I.
    """

    def __init__(
        self, feature_width: int, *, labels: list[int], hidden_width: int, tied: bool
    ) -> None:
        super().__init__()
        self.labels = labels
        self.arguments: dict[str, Any] = {
            "labels": labels,
            "hidden_width": hidden_width,
            "tied": tied,
        }
        self.network = ContextNetwork(feature_width, hidden_width) if hidden_width else None
        self.output = nn.Linear(hidden_width or feature_width, (1 if tied else 2) * len(labels))
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, features: Tensor, layout: Layout) -> Tensor:
        """(words, feature_width) to (words, 2 * labels)."""
        scores = self.output(features if self.network is None else self.network(features, layout))
        if not self.arguments["tied"]:
            return scores
        # Adam moves a linear score in proportion to its input's width. A narrow encoder would
        # not get there in the few steps that so few examples allow.
        return scores.repeat_interleave(2, dim=1) * max(_AMPLE_WIDTH / features.shape[1], 1.0)


class ImportedBlock(nn.Module):
    """A token classifier's output layer, which reads the first `width` features.

    `roles` gives each of its classes as a tag of ours. `norm_epsilon`, if set, puts a dense
    layer, GELU and a layer norm first, as ModernBERT has.
    """

    def __init__(self, *, width: int, roles: list[int], norm_epsilon: float | None) -> None:
        super().__init__()
        self.labels = list(range((max(roles) + 1) // 2))
        self.arguments: dict[str, Any] = {
            "width": width,
            "roles": roles,
            "norm_epsilon": norm_epsilon,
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
        # A label without an I class gets one that loses to its B, so that training can raise it.
        inside = torch.where(inside.isneginf(), begin - _MISSING_CLASS_GAP, inside)
        return torch.stack([torch.maximum(begin, inside - TIE_BREAK), inside], dim=2).flatten(1)
