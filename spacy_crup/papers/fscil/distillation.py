"""Losses that keep a student true to its teacher wherever the gold annotation is silent.

`allowed` (words, tags) is the set of tags that the annotation leaves each word. The teacher's
tags are a prefix of the student's, and a tag that it was never taught has probability zero.
"""

import torch
from torch import Tensor

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, repair

_TINY = 1e-12
# A smaller share of the allowed paths' probability may be a long text's rounding error.
_LEAST_REST = 1e-9


def sequence_distillation(
    student: LinearChain, teacher: LinearChain, allowed: Tensor, *, count: int
) -> Tensor:
    """Eq. 1-3: cross-entropy over the teacher's corrected best paths and the rest: (texts,).

    The rest are the other allowed paths or, if there is none, all that are allowed.
    """
    paths, scores = teacher.topk(count)
    weights = (scores - teacher.log_partition).exp()
    # Ranks beyond a short text's last legal path repeat its best, and then merge into it.
    paths = torch.where(scores.isfinite()[:, teacher.layout.texts], paths, paths[:1])
    paths = correct_paths(paths, allowed, student.layout)
    weights, distinct = _merge_duplicates(paths, weights, student.layout)

    # A small rest has a gradient of large terms that cancel, which single precision would not.
    student = LinearChain(student.emissions.double(), student.transitions.double(), student.layout)
    log_probabilities = student.log_probability(paths)
    # The rest is corrected too. Otherwise an unsure teacher's weight would reward any mistake.
    log_allowed = student.log_likelihood(allowed)
    left = 1 - ((log_probabilities - log_allowed).exp() * distinct).sum(dim=0)
    log_rest = log_allowed + left.where(left > _LEAST_REST, 1.0).log()
    rest_weight = (1 - weights.sum(dim=0)).clamp(min=0)
    return -(weights * log_probabilities).sum(dim=0) - rest_weight * log_rest


def correct_paths(paths: Tensor, allowed: Tensor, layout: RaggedLayout) -> Tensor:
    """Write the gold annotation over paths (count, words), and keep them legal."""
    words = torch.arange(len(allowed), device=allowed.device)
    stands = allowed[words, paths] & allowed[:, OUTSIDE]
    return repair(torch.where(stands, paths, allowed.byte().argmax(dim=1)), layout.starts)


def collapsed_divergence(student: Tensor, teacher: Tensor, new_tags: Tensor) -> Tensor:
    """Eq. 4: KL(student || teacher) a word, the student's new tags counted as O.

    Shapes: student and teacher marginals (words, tags), new_tags (tags,).
    """
    outside = student[:, OUTSIDE] + student[:, new_tags].sum(dim=1)
    collapsed = torch.cat([outside[:, None], (student * ~new_tags)[:, 1:]], dim=1)
    ratio = collapsed.clamp(min=_TINY).log() - teacher.clamp(min=_TINY).log()
    return (collapsed * ratio).sum(dim=1)


def _merge_duplicates(
    paths: Tensor, weights: Tensor, layout: RaggedLayout
) -> tuple[Tensor, Tensor]:
    """Give the weight of identical paths to the first, and mark those firsts: (count, texts)."""
    same = layout.sum((paths[:, None] != paths[None, :]).long()) == 0
    first = same.byte().argmax(dim=1)
    ranks = torch.arange(len(paths), device=paths.device)[:, None]
    return torch.zeros_like(weights).scatter_add(0, first, weights), first == ranks
