"""Replay for CRUP without stored examples: real words are moved toward old class means."""

import torch
from torch import Tensor

from spacy_crup.nn.prototypes import Prototypes
from spacy_crup.nn.ragged import Layout
from spacy_crup.nn.tags import OUTSIDE

_WEAKEST_PULL, _STRONGEST_PULL = 0.4, 1.3


def replay_shifts(
    features: Tensor,
    layout: Layout,
    *,
    movable: Tensor,
    means: Prototypes,
    begin_tags: Tensor,
    share: float,
) -> Tensor:
    """What to add to `features` (words, width) to make a `share` of them resemble old entities.

    A moved word keeps a random part of its own variation and gains a random amount of a class's,
    so moved words straddle the teacher's decision boundary. The teacher says which side they are.
    """
    chosen = movable & (torch.rand_like(movable, dtype=torch.float32) < share)
    drawn = begin_tags[torch.randint(len(begin_tags), movable.shape, device=movable.device)]
    tags = drawn * chosen
    # Go on into a second word about as often as the label's real mentions did.
    lengthens = torch.rand_like(means.counts[drawn]) * means.counts[drawn] < means.counts[drawn + 1]
    second = (chosen & lengthens).roll(1) & movable & ~layout.starts
    tags = torch.where(second, drawn.roll(1) + 1, tags)

    moved = tags.nonzero().flatten()
    background = means.vectors[OUTSIDE]
    fade, pull = torch.rand(2, len(moved), 1, device=features.device)
    pull = _WEAKEST_PULL + pull * (_STRONGEST_PULL - _WEAKEST_PULL)
    shifts = torch.zeros_like(features)
    shifts[moved] = pull * (means.vectors[tags[moved]] - background)
    shifts[moved] -= fade * (features[moved] - background)
    return shifts
