"""Prototype initialization and drift compensation."""

import pytest
import torch
from torch.testing import assert_close

from spacy_crup.papers.crup.prototypes import (
    Prototypes,
    Step,
    class_means,
    estimate_drift,
    update_prototypes,
)


def test_class_means_leave_out_words_without_a_class():
    vectors = torch.randn(5, 3)
    means, counts = class_means(vectors, torch.tensor([2, -1, 0, 2, -1]), 3)
    assert counts.tolist() == [1, 0, 2]
    assert_close(means, torch.stack([vectors[2], torch.zeros(3), vectors[[0, 3]].mean(dim=0)]))


def test_drift_is_equations_11_to_13():
    prototypes, before, after = (torch.randn(rows, 4).double() for rows in (3, 9, 9))
    expected = []
    for prototype in prototypes:
        distances = (before - prototype).norm(dim=1)
        weights = (-(distances**2) / (2 * distances.std(correction=0) ** 2)).exp()
        expected.append((weights[:, None] * (after - before)).sum(dim=0) / weights.sum())
    assert_close(estimate_drift(prototypes, before, after), torch.stack(expected))


@pytest.mark.parametrize("words", [1, 2, 20])
def test_a_space_that_moves_as_one_takes_even_distant_prototypes_along(words):
    before, shift = torch.randn(words, 4), torch.randn(4)
    drift = estimate_drift(1000 * torch.randn(3, 4), before, before + shift)
    assert_close(drift, shift.expand(3, 4))


@pytest.mark.parametrize(
    ("rule", "seen", "absent"), [("bsdc", 1, 11), ("mean", 2.5, 10), ("replace", 5, 10)]
)
def test_each_rule_moves_old_prototypes_its_own_way_and_starts_new_ones_at_the_mean(
    rule, seen, absent
):
    prototypes = Prototypes(1)
    prototypes.grow(4)
    prototypes.absorb(torch.tensor([[0.0], [10.0]]), torch.tensor([0, 1]), memory=1)
    after = torch.tensor([[5.0], [20.0], [22.0]])
    step = Step(after - 1, after, torch.tensor([0, 2, 2]), new=~prototypes.known)
    update_prototypes(prototypes, step, rule=rule, memory=0)
    assert prototypes.known.tolist() == [True, True, True, False]
    assert_close(prototypes.vectors[:3, 0], torch.tensor([seen, absent, 21.0]))


@pytest.mark.parametrize(("memory", "expected"), [(1000, 1.0), (1, 5.0)])
def test_the_running_mean_weighs_the_past_up_to_its_memory(memory, expected):
    prototypes = Prototypes(1)
    prototypes.grow(1)
    prototypes.absorb(torch.zeros(9, 1), torch.zeros(9, dtype=torch.long), memory=memory)
    prototypes.absorb(torch.tensor([[10.0]]), torch.tensor([0]), memory=memory)
    assert prototypes.vectors.item() == pytest.approx(expected)


def test_under_bsdc_a_new_class_keeps_taking_the_batch_mean_and_an_old_one_only_drifts():
    prototypes = Prototypes(1)
    prototypes.grow(2)
    classes, start = torch.tensor([0, 1]), torch.tensor([[0.0], [1.0]])
    prototypes.absorb(start, classes, memory=1)
    before = torch.tensor([[5.0], [7.0]])
    new = torch.tensor([False, True])
    update_prototypes(prototypes, Step(before, before + 0.5, classes, new), rule="bsdc", memory=0)
    assert prototypes.vectors.flatten().tolist() == pytest.approx([0.5, 7.5])
