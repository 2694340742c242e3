"""Soft targets: the gold annotation, and the teacher's probabilities wherever that is silent.

`allowed` (words, tags) is the set of tags that the annotation leaves each word. The teacher's
tags are a prefix of the student's, and a tag that it was never taught has probability zero.
"""

import torch
from torch import Tensor

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.tags import OUTSIDE

_TINY = 1e-12


def marginals_around(teacher: LinearChain, taken: Tensor) -> Tensor:
    """The teacher's marginals (words, tags), given that no entity holds a `taken` word (words,)."""
    emissions = teacher.emissions.clone()
    emissions[taken, OUTSIDE + 1 :] = -torch.inf
    return LinearChain(emissions, teacher.transitions, teacher.layout).marginals.float()


def relabel(teacher: Tensor, allowed: Tensor, new_tags: Tensor) -> tuple[Tensor, Tensor]:
    """The teacher's marginals, given the annotation, and the tags that share O's weight.

    The teacher says O for whatever it does not know, so that weight goes to O and the new tags
    together, as far as they are allowed. Both results are (words, tags).
    """
    shared = allowed & new_tags
    shared[:, OUTSIDE] = allowed[:, OUTSIDE]
    weights = (teacher + _TINY) * (allowed & ~shared)
    weights[:, OUTSIDE] = (teacher[:, OUTSIDE] + _TINY) * shared.any(dim=1)
    return weights / weights.sum(dim=1, keepdim=True), shared


def relabelled_cross_entropy(log_student: Tensor, weights: Tensor, shared: Tensor) -> Tensor:
    """Cross-entropy a word of log-probabilities (words, tags) against `relabel`'s targets."""
    possible = log_student.isfinite()
    # A finite stand-in for -inf keeps NaN out of the gradients.
    log_shared = log_student.masked_fill(~(shared & possible), -1e4).logsumexp(dim=1)
    log_single = log_student.masked_fill(~possible, 0.0)
    return -weights[:, OUTSIDE] * log_shared - (weights * log_single)[:, 1:].sum(dim=1)
