"""The heads of formats 1 to 3, as today's heads with the scores that those had solved."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.form import BUCKETS, FEATURES
from spacy_crup.linear.posterior import USUAL_WORDS, Posterior
from spacy_crup.nn.tags import OUTSIDE, per_tag
from spacy_crup.papers.crup.head import PrototypeHead, Representations
from spacy_crup.papers.fscil.head import CrfHead
from spacy_crup.papers.training.head import TrainedHead

# What formats 1 and 2 predicted by without saving it. These must never change.
_UNSAVED: dict[str, Any] = {"variance_floor": 0.05, "posterior": None, "corrected": False}
_UNSAVED_SCORING = {
    "radius": 1.0,
    "uncorrected_radius": 3.0,
    "touch_score": -2.0,
    "new_tag_score": -4.0,
    "gain": 3.0,
    "tie_break": 1e-3,
}
_UNSAVED_IMPORTED = {"missing_class_gap": 3.0, "tie_break": 1e-3}
_RENAMED = {"posterior": "linear", "teacher_margins": "decision_margins", "corrections": "residual"}


class SavedPosterior(Posterior):
    #: What the prior's B and I scores count for in each label, less than 1 in a blend: (labels,).
    prior_shares: Tensor

    def __init__(self, *, prior_shares: Sequence[float] = (), **arguments: Any) -> None:
        super().__init__(**arguments)
        self.register_buffer("prior_shares", torch.tensor(prior_shares), persistent=False)

    @property
    def arguments(self) -> dict[str, Any]:
        return super().arguments | {"prior_shares": self.prior_shares.tolist()}

    @property
    def boundary_weights(self) -> Tensor:
        return self.started * self.prior_shares

    def grow(self, label_count: int) -> None:
        super().grow(label_count)
        self.prior_shares = _ones_up_to(self.prior_shares, label_count)


class _SavedHead(TrainedHead):
    linear_class = SavedPosterior

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        if "linear" not in description:
            description = _UNSAVED | description | {"change": {"labels": [], "number": 0}}
            description["linear"] = description["posterior"]
            weights = {
                ".".join(_RENAMED.get(part, part) for part in name.split(".")): tensor
                for name, tensor in weights.items()
            }
            if description["linear"]:
                _summarize_curvature(description["linear"], weights)
            self._upgrade(description, weights)
        super().restore(description, weights)

    def _upgrade(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        """Change, in place, what this kind of head saved into what it saves today."""
        raise NotImplementedError


class SavedCrfHead(_SavedHead, CrfHead):
    def _upgrade(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        if imported := description.get("imported"):
            description["imported"] = _UNSAVED_IMPORTED | imported
        for number, block in enumerate(description.get("blocks", ())):
            # A few-shot block is a linear one with scaled inputs, and one score for B and I.
            if block.pop("ignored", None) is not None:
                block["hidden_width"], prefix = 0, f"blocks.{number}."
                weights[prefix + "output.weight"] *= weights.pop(prefix + "scales")
                for name in (prefix + "output.weight", prefix + "output.bias"):
                    weights[name] = weights[name].repeat_interleave(2, dim=0)


class SavedPrototypeHead(_SavedHead, PrototypeHead):
    """A label may be a blend of the network's score and a solved one, or be solved alone."""

    #: The share of each label's score that is the network's: (labels,).
    network_shares: Tensor

    def build(self, feature_width: int) -> None:
        super().build(feature_width)
        self.register_buffer("network_shares", torch.ones(0), persistent=False)

    def grow(self, label_count: int) -> None:
        super().grow(label_count)
        self.network_shares = _ones_up_to(self.network_shares, label_count)

    def end_blend(self, label: int) -> None:
        """Let the network's score count in full, so that further training can move the label.

        Both parts of a blend are near zero where a mention is uncertain, so little else changes.
        """
        if not self.network_shares[label]:
            self.start_label(label)
        self.network_shares[label] = 1.0

    def score(self, embedded: Representations, prototypes: Tensor, known: Tensor) -> Tensor:
        is_solved = per_tag(self.network_shares == 0, outside=False)
        return super().score(embedded, prototypes, known | is_solved)

    def class_scores(self, embedded: Representations, prototypes: Tensor) -> Tensor:
        # Scores count against O's, so a label's share is one of its lead over O.
        scores = super().class_scores(embedded, prototypes)
        return scores[:, :1].lerp(scores, per_tag(self.network_shares, outside=1.0))

    def describe(self) -> dict[str, Any]:
        shares = self.network_shares.tolist() if self.feature_width else []
        return super().describe() | {"network_shares": shares}

    def rebuild(self, description: dict[str, Any]) -> None:
        super().rebuild(description)
        if shares := description.get("network_shares"):
            self.network_shares = torch.tensor(shares)

    def _upgrade(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        scoring = dict(description.get("scoring", _UNSAVED_SCORING))
        scoring["radius_without_residual"] = scoring.pop("uncorrected_radius")
        description |= {"scoring": scoring, "has_residual": description["corrected"]}
        # The unmarked words could be read from their mean.
        for name in weights.keys() & {"feature_means.vectors", "feature_means.counts"}:
            weights[name][OUTSIDE] = 0


def _summarize_curvature(arguments: dict[str, Any], weights: dict[str, Tensor]) -> None:
    """Format 3 kept rows that span the training words. Only their size is carried over."""
    del arguments["curvature_rows"]
    width, counts = arguments["feature_width"], weights["linear.mention_counts"]
    sizes = weights.pop("linear.curvature")[:, 1 : 1 + width].float().square().mean(dim=1)
    labels = weights.pop("linear.curvature_labels")
    weights["linear.information"] = torch.zeros_like(counts).index_add(0, labels, sizes)
    weights["linear.word_counts"] = USUAL_WORDS * counts
    parts = [counts[:, None], pad(weights["linear.mention_sums"], (width, 0))]
    weights["linear.marked_sums"] = torch.cat(parts, dim=1)
    weights["linear.rival_means"] = torch.zeros_like(weights["linear.marked_sums"])
    weights["linear.form_counts"] = counts.new_zeros(len(counts), FEATURES, BUCKETS)


def _ones_up_to(shares: Tensor, count: int) -> Tensor:
    return pad(shares, (0, count - len(shares)), value=1.0)
