import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_crup.report.estimate import estimate
from spacy_crup.scoring import Counts


@given(st.builds(Counts, *[st.integers(0, 500)] * 3))
def test_each_interval_holds_its_score(counts):
    likely = estimate(counts)
    for name in ("precision", "recall", "f1"):
        low, high = getattr(likely, name)
        assert 0 <= low <= getattr(counts, name) + 1e-12
        assert getattr(counts, name) - 1e-12 <= high <= 1


@pytest.fixture
def independent(monkeypatch):
    monkeypatch.setattr("spacy_crup.report.estimate.DESIGN_EFFECT", 1)


def test_the_interval_is_wilsons(independent):
    """Newcombe (1998), table I: 81 of 263."""
    assert estimate(Counts(81, 0, 182)).recall == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_one_right_mention_proves_little():
    assert estimate(Counts(1)).f1.low < 0.4


@pytest.mark.parametrize("shares", [(5, 2, 3), (8, 1, 1), (2, 1, 7)])
def test_the_interval_of_f1_covers_the_truth_on_independent_mentions(independent, shares):
    generator, truth, covered = random.Random(0), Counts(*shares).f1, 0
    for _ in range(1000):
        drawn = generator.choices(range(3), shares, k=60)
        low, high = estimate(Counts(*map(drawn.count, range(3)))).f1
        covered += low <= truth <= high
    assert 930 <= covered <= 975


@pytest.mark.parametrize(
    ("counts", "finds"),
    [(Counts(20, 2, 12), "too little"), (Counts(20, 12, 2), "too much"), (Counts(20, 6, 8), None)],
)
def test_it_leans_only_if_the_errors_do(counts, finds):
    assert estimate(counts).finds == finds
