import pytest
import torch

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.crup.prototypes import Prototypes
from spacy_crup.papers.crup.replay import replay_shifts


def test_each_label_gets_its_share_of_the_movable_words():
    # Each tag's mean lies on an axis of its own, so a shift shows which tag it was for.
    means = Prototypes(7)
    means.grow(7)
    means.vectors[1:], means.counts[1::2] = torch.eye(7)[1:], 1
    movable = torch.arange(20_000) % 2 == 0
    shares = torch.tensor([0.3, 0.0, 0.1])
    shifts = replay_shifts(
        torch.zeros(20_000, 7),
        RaggedLayout([20_000]),
        movable=movable,
        means=means,
        shares=shares,
        pulls=[0.4, 1.3],
    )
    assert not shifts[~movable].any()
    moved = (shifts[movable] > 0).float().mean(dim=0)
    assert moved.tolist() == pytest.approx([0, 0.3, 0, 0, 0, 0.1, 0], abs=0.015)
