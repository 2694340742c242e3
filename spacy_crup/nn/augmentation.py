"""CRUP's two views of a text, as orders of its words, so that tags stay with their words."""

import torch
from torch import Tensor

_RATE = 0.1


def random_deletion(movable: Tensor) -> Tensor:
    """Drop about a tenth of the movable words, but never all words: (words,) to (kept,)."""
    kept = ~movable | (torch.rand(len(movable)) >= _RATE)
    return kept.nonzero().flatten() if kept.any() else torch.arange(len(movable))


def random_swap(movable: Tensor) -> Tensor:
    """Swap a pair of movable words for each ten of them, and at least one: (words,)."""
    candidates = movable.nonzero().flatten()
    pair_count = min(max(round(_RATE * len(candidates)), 1), len(candidates) // 2)
    chosen = candidates[torch.randperm(len(candidates))[: 2 * pair_count]]
    order = torch.arange(len(movable))
    order[chosen] = chosen.flip(0)
    return order
