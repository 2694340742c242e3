"""CRUP's two views of a text, as orders of its words, so that tags stay with their words."""

import torch
from torch import Tensor


def random_deletion(movable: Tensor, rate: float) -> Tensor:
    """Drop each movable word at this rate, but never all words: (words,) to (kept,)."""
    kept = ~movable | (torch.rand(len(movable)) >= rate)
    return kept.nonzero().flatten() if kept.any() else torch.arange(len(movable))


def random_swap(movable: Tensor, rate: float) -> Tensor:
    """Swap `rate` pairs for each movable word, and at least one pair: (words,)."""
    candidates = movable.nonzero().flatten()
    pair_count = min(max(round(rate * len(candidates)), 1), len(candidates) // 2)
    chosen = candidates[torch.randperm(len(candidates))[: 2 * pair_count]]
    order = torch.arange(len(movable))
    order[chosen] = chosen.flip(0)
    return order
