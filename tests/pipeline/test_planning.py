import pytest

from spacy_crup.papers.training.schedule import Planner
from spacy_crup.pipeline.gold import Gold


def plan_for(*, texts, length, labels="A", caution=None, **limits):
    """Each text has one word of each label."""
    entities = [(start, start + 1, label) for start, label in enumerate(labels)]
    golds = [Gold(["word"] * length, entities, missing=[], rejected=[])] * texts
    return Planner(caution=caution).plan(labels, golds, max_caution=2, **limits)


def test_scarce_mentions_weigh_more_only_as_far_as_other_words_balance_them():
    assert plan_for(texts=40, length=100).mention_weight == pytest.approx(5)
    assert plan_for(texts=40, length=100, max_mention_weight=3).mention_weight == 3
    assert plan_for(texts=40, length=10).mention_weight == pytest.approx(2)
    assert plan_for(texts=40, length=2).mention_weight == 1


def test_labels_of_a_usual_density_and_few_shot_labels_get_no_caution():
    assert plan_for(texts=2000, length=30).caution == 0
    assert plan_for(texts=2000, length=30, labels="ABCD").caution == 0
    assert plan_for(texts=5, length=5).caution == 0


def test_caution_grows_with_density_and_evidence_up_to_a_limit():
    slight, firm, utmost = (plan_for(texts=2000, length=n).caution for n in (20, 5, 1))
    assert 0 < slight < firm == utmost == 2
    assert 0 < plan_for(texts=100, length=5).caution < firm
    assert plan_for(texts=2000, length=5, caution=0).caution == 0
