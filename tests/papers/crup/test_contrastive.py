"""CRUP's equations against the formulas as printed, one term at a time."""

import pytest
import torch
from torch.distributions import Independent, Normal, kl_divergence
from torch.testing import assert_close

from spacy_crup.papers.crup.augmentation import random_deletion, random_swap
from spacy_crup.papers.crup.contrastive import (
    balanced_sample,
    contrastive_loss,
    prototype_regularizer,
)
from spacy_crup.papers.crup.gaussian import GaussianProjection, PointProjection

CLASSES = [0, 0, 1, 0, 1, 3, 0]


def test_gaussian_distances_are_the_symmetric_kl_divergence():
    projection = GaussianProjection(6, 4).double()
    left, right = (projection(3 * torch.randn(count, 6).double()) for count in (5, 3))

    def distribution(rows):
        mean, variance = rows.chunk(2, dim=-1)
        return Independent(Normal(mean, variance.sqrt()), 1)

    one, other = distribution(left[:, None]), distribution(right[None, :])
    expected = (kl_divergence(one, other) + kl_divergence(other, one)) / 2
    assert_close(projection.distances(left, right), expected)


def test_a_variance_never_reaches_zero():
    projection = GaussianProjection(2, 3)
    torch.nn.init.constant_(projection.variance.bias, -1000)
    gaussians = projection(torch.randn(4, 2))
    assert (gaussians[:, 3:] > 0).all()
    assert projection.distances(gaussians, gaussians).isfinite().all()


def test_point_distances_are_squared_distances_of_unit_vectors():
    projection = PointProjection(6, 4)
    points = projection(torch.randn(5, 6))
    assert_close(points.norm(dim=1), torch.ones(5))
    assert_close(projection.distances(points, points), torch.cdist(points, points).square())


def test_the_contrastive_loss_is_equations_4_and_5():
    distances = torch.rand(7, 7)
    similarity = (-distances / 0.5).exp()
    per_anchor = []
    for anchor, own in enumerate(CLASSES):
        others = [word for word in range(7) if word != anchor]
        if positives := [word for word in others if CLASSES[word] == own]:
            shares = similarity[anchor, positives] / similarity[anchor, others].sum()
            per_anchor.append(-shares.log().mean())
    loss = contrastive_loss(distances, torch.tensor(CLASSES), temperature=0.5)
    assert_close(loss, sum(per_anchor) / len(CLASSES))


def test_the_regularizer_is_equations_6_and_7():
    distances, prototypes = torch.rand(3, 7), [0, 1, 2]
    per_prototype = []
    for similarity, own in zip((-distances / 0.5).exp(), prototypes, strict=True):
        if members := [word for word in range(7) if CLASSES[word] == own]:
            per_prototype.append(-(similarity[members] / similarity.sum()).log().mean())
    loss = prototype_regularizer(
        distances, torch.tensor(prototypes), torch.tensor(CLASSES), temperature=0.5
    )
    assert_close(loss, sum(per_prototype) / len(CLASSES))


@pytest.mark.parametrize("classes", [[], [0], [0, 1]])
def test_a_batch_without_positives_costs_nothing(classes):
    distances = torch.rand(len(classes), len(classes), requires_grad=True)
    loss = contrastive_loss(distances, torch.tensor(classes), temperature=0.1)
    loss.backward()
    assert loss == 0
    assert (distances.grad == 0).all()


def test_the_sample_favours_rare_classes_and_repeats_no_word():
    classes = torch.tensor([0] * 1000 + [3] * 10)
    sample = balanced_sample(classes, 50)
    assert len(sample.unique()) == 50
    assert (classes[sample] == 3).sum() >= 7
    assert balanced_sample(classes[:5], 50).tolist() == [0, 1, 2, 3, 4]


def test_deletion_drops_some_movable_words_and_keeps_the_order():
    movable = torch.rand(500) < 0.8
    kept = random_deletion(movable, 0.1).tolist()
    assert kept == sorted(set(kept))
    assert set(kept) >= set((~movable).nonzero().flatten().tolist())
    assert 10 < 500 - len(kept) < 100


def test_deletion_never_empties_a_text():
    assert all(random_deletion(torch.tensor([True]), 0.1).tolist() == [0] for _ in range(100))


@pytest.mark.parametrize("movable_count", [0, 1, 2, 3, 40])
def test_swapping_permutes_movable_words_only(movable_count):
    movable = torch.randperm(50) < movable_count
    order = random_swap(movable, 0.1)
    moved = order != torch.arange(50)
    assert sorted(order.tolist()) == list(range(50))
    assert not moved[~movable].any()
    assert moved.any() == (movable_count >= 2)
