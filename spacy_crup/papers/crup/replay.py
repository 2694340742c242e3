"""Replay for CRUP without stored examples: real words are moved toward old class means."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import begin_tag
from spacy_crup.papers.crup.prototypes import Prototypes


def replay_shifts(
    features: Tensor,
    layout: RaggedLayout,
    *,
    movable: Tensor,
    means: Prototypes,
    shares: Tensor,
    pulls: Sequence[float],
) -> Tensor:
    """What to add to `features` (words, width) to make some of them resemble old entities.

    `shares` (labels,) is the share of the words that start a mention of each label, and `pulls`
    are the least and the most of a class's mean that a word gains.
    A moved word keeps a random part of its own variation and gains a random amount of a class's,
    so moved words straddle the teacher's decision boundary. The teacher says which side they are.
    """
    chosen = movable & (torch.rand_like(movable, dtype=torch.float32) < shares.sum())
    drawn = begin_tag(shares.multinomial(len(movable), replacement=True))
    tags = drawn * chosen
    # Go on into a second word about as often as the label's real mentions did.
    lengthens = torch.rand_like(means.counts[drawn]) * means.counts[drawn] < means.counts[drawn + 1]
    second = (chosen & lengthens).roll(1) & movable & ~layout.starts
    tags = torch.where(second, drawn.roll(1) + 1, tags)

    moved = tags.nonzero().flatten()
    background = features[movable].mean(dim=0)
    fade, pull = torch.rand(2, len(moved), 1, device=features.device)
    pull = pulls[0] + pull * (pulls[1] - pulls[0])
    shifts = torch.zeros_like(features)
    shifts[moved] = pull * (means.vectors[tags[moved]] - background)
    shifts[moved] -= fade * (features[moved] - background)
    return shifts
