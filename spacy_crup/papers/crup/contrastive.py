"""CRUP's supervised contrastive loss and its prototype regularizer.

Both are the paper's sums over the number of words, which keeps its balance between them. As a mean
over the few prototypes, the regularizer would weigh so much that a trained encoder collapses.
"""

import torch
from torch import Tensor


def contrastive_loss(distances: Tensor, classes: Tensor, *, temperature: float) -> Tensor:
    """Eq. 4-5. Shapes: distances (words, words), classes (words,)."""
    itself = torch.eye(len(classes), dtype=torch.bool, device=classes.device)
    positives = (classes[:, None] == classes[None, :]) & ~itself
    return _surprise((-distances / temperature).masked_fill(itself, -torch.inf), positives)


def prototype_regularizer(
    distances: Tensor, prototype_classes: Tensor, classes: Tensor, *, temperature: float
) -> Tensor:
    """Eq. 6-7: each prototype should pick out its own class's words from the batch.

    Shapes: distances (prototypes, words), prototype_classes (prototypes,), classes (words,).
    """
    return _surprise(-distances / temperature, prototype_classes[:, None] == classes[None, :])


def balanced_sample(classes: Tensor, limit: int) -> Tensor:
    """Indices of at most `limit` words, rare classes first, to bound the pairwise loss."""
    if len(classes) <= limit:
        return torch.arange(len(classes), device=classes.device)
    return torch.multinomial(1 / classes.bincount()[classes], limit)


def _surprise(logits: Tensor, positives: Tensor) -> Tensor:
    """Each row's mean negative log-softmax of its positives, summed, over the number of columns."""
    anchors = positives.any(dim=1)
    surprise = -logits[anchors].log_softmax(dim=1).masked_fill(~positives[anchors], 0.0)
    per_anchor = surprise.sum(dim=1) / positives[anchors].sum(dim=1)
    return per_anchor.sum() / max(logits.shape[1], 1)
