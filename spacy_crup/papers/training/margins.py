"""Logit margins, with which training draws a new label's boundary closer to its mentions."""

import math

import torch
from torch import Tensor

from spacy_crup.nn.tags import is_inside
from spacy_crup.pipeline.task import FEW_SHOT_MENTIONS, TaskPlan

# A label gets caution for each doubling of its mentions for each word, beyond a usual density.
_USUAL_DENSITY = 0.04
_CAUTION_PER_DOUBLING = 2.5
#: With fewer mentions than this, a label gets less caution, and more weight.
AMPLE_MENTIONS = 1000


def choose_caution(plan: TaskPlan, limit: float) -> float:
    """The margin, in nats, for a task's labels: none unless they are unusually dense.

    That suggests texts that were picked for them. Those lack the other kinds of name, and a model
    that trusts their odds takes such names for its label.
    """
    if (mentions := plan.mentions_per_label) < FEW_SHOT_MENTIONS:
        return 0.0
    doublings = math.log2(max(mentions / plan.word_count / _USUAL_DENSITY, 1))
    return min(mentions / AMPLE_MENTIONS, 1) * min(_CAUTION_PER_DOUBLING * doublings, limit)


def logit_margins(allowed: Tensor, new_tags: Tensor, *, outside: float) -> Tensor:
    """Scores (words, tags) for one nat of caution. Added in training only, they are learned away.

    Starting a mention gets one nat, which raises the odds that a mention needs. A nat for each
    word would cut long mentions short. Words that cannot be in a mention get `outside` more: that
    moves a boundary which no example lies near, but hardly one that examples hold in place.
    """
    begins = ~is_inside(torch.arange(len(new_tags), device=new_tags.device))
    is_outside = ~(allowed & new_tags).any(dim=1, keepdim=True)
    return new_tags * (begins + outside * is_outside)
