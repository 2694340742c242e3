"""Viterbi and forward-backward in a logarithmic number of steps, by a parallel prefix scan.

Both recursions are chains of matrix products in a semiring, and products can be taken in pairs.
That costs a factor of the tag count in arithmetic, and saves a Python step for every word.

The matrices (from tag, to tag, words) stand for entering each word. That of the first word is the
same from every tag. Words come last, since the arithmetic is vectorized along that axis.
"""

from collections.abc import Callable

import torch
from torch import Tensor

#: The semiring's products of two stacks of matrices.
Product = Callable[[Tensor, Tensor], Tensor]


def best_path(scores: Tensor) -> Tensor:
    """The tags with the highest total score: (words,)."""
    prefixes = _prefixes(scores, _best_product, start=0.0)
    pointers = (prefixes[:, None, :-1] + scores).argmax(dim=0).T
    path = [int(prefixes[:, -1].argmax())]
    for sources in reversed(pointers[1:].tolist()):
        path.append(sources[path[-1]])
    return torch.tensor(path[::-1], device=scores.device)


def forward(weights: Tensor) -> Tensor:
    """The weight of the paths to each word and tag, if those before it weigh 1: (words, tags)."""
    before = _prefixes(weights, _rescaled_product, start=1 / len(weights))[:, None, :-1]
    return (before * weights).sum(dim=0).T


def backward(weights: Tensor) -> Tensor:
    """In proportion to the weight of the paths after each word and tag: (words, tags)."""
    return _prefixes(weights.flip(2).transpose(0, 1), _rescaled_product, start=1.0).T.flip(0)[1:]


def _prefixes(matrices: Tensor, product: Product, *, start: float) -> Tensor:
    """Column `i` is a vector of `start` times the first `i` matrices: (tags, matrices + 1)."""
    vectors = matrices.new_full((len(matrices), matrices.shape[2] + 1), start)
    firsts, seconds = matrices[..., 0::2], matrices[..., 1::2]
    if count := seconds.shape[2]:
        vectors[:, 0::2] = _prefixes(product(firsts[..., :count], seconds), product, start=start)
    vectors[:, 1::2] = product(vectors[None, :, 0:-1:2], firsts)[0]
    return vectors


def _best_product(left: Tensor, right: Tensor) -> Tensor:
    return (left[:, :, None] + right).amax(dim=1)


def _rescaled_product(left: Tensor, right: Tensor) -> Tensor:
    product = (left[:, :, None] * right).sum(dim=1)
    return product / product.sum(dim=(0, 1))
