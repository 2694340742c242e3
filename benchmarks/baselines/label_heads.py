"""Between one set of tags for all labels, and a head of O, B and I for each label."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.nn.tags import OUTSIDE


def allowed_by_head(allowed: Tensor) -> Tensor:
    """To a head, another label's entity is O: (words, tags) to (words, labels, 3)."""
    inner = allowed[:, 1:].unflatten(1, (-1, 2))
    outside = allowed[:, OUTSIDE, None] | ~inner.any(dim=2)
    return torch.cat([outside[..., None], inner], dim=2)


def merge_heads(scores: Tensor) -> Tensor:
    """Log odds against each head's own O: (..., labels, 3) to (..., tags).

    O wins if every head says so, and otherwise the surest head does.
    """
    return pad((scores[..., 1:] - scores[..., :1]).flatten(-2), (1, 0))
