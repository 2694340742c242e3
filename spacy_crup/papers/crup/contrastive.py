"""CRUP's supervised contrastive loss and its prototype regularizer.

Both are means over their anchors, where the paper sums, so their scale is free of batch size.
"""

import torch
from torch import Tensor


def contrastive_loss(distances: Tensor, classes: Tensor, *, temperature: float) -> Tensor:
    """Eq. 4-5. Shapes: distances (words, words), classes (words,)."""
    itself = torch.eye(len(classes), dtype=torch.bool, device=classes.device)
    positives = (classes[:, None] == classes[None, :]) & ~itself
    return _mean_surprise((-distances / temperature).masked_fill(itself, -torch.inf), positives)


def prototype_regularizer(
    distances: Tensor, prototype_classes: Tensor, classes: Tensor, *, temperature: float
) -> Tensor:
    """Eq. 6-7: each prototype should pick out its own class's words from the batch.

    Shapes: distances (prototypes, words), prototype_classes (prototypes,), classes (words,).
    """
    return _mean_surprise(-distances / temperature, prototype_classes[:, None] == classes[None, :])


def balanced_sample(classes: Tensor, limit: int) -> Tensor:
    """Indices of at most `limit` words, rare classes first, to bound the pairwise loss."""
    if len(classes) <= limit:
        return torch.arange(len(classes), device=classes.device)
    return torch.multinomial(1 / classes.bincount()[classes], limit)


def _mean_surprise(logits: Tensor, positives: Tensor) -> Tensor:
    """The mean, over rows that have positives, of the positives' mean negative log-softmax."""
    anchors = positives.any(dim=1)
    surprise = -logits[anchors].log_softmax(dim=1).masked_fill(~positives[anchors], 0.0)
    per_anchor = surprise.sum(dim=1) / positives[anchors].sum(dim=1)
    return per_anchor.sum() / max(len(per_anchor), 1)
