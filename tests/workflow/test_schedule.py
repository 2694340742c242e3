import pytest

from spacy_crup.pipeline.targets import Gold
from spacy_crup.workflow.learning.schedule import Overrides, plan


def weight_for(*, texts, length, labels="A"):
    """Each text has one word of each label."""
    entities = [(start, start + 1, label) for start, label in enumerate(labels)]
    golds = [Gold(["word"] * length, entities, missing=[], rejected=[])] * texts
    return plan(golds, len(labels), Overrides()).mention_weight


def test_scarce_mentions_weigh_more_only_as_far_as_other_words_balance_them():
    assert weight_for(texts=40, length=100) == pytest.approx(5)
    assert weight_for(texts=40, length=10) == pytest.approx(2)
    assert weight_for(texts=40, length=2) == 1


def test_ample_mentions_weigh_less_only_if_one_label_is_unusually_dense():
    assert weight_for(texts=2000, length=25) == 1
    assert weight_for(texts=2000, length=25, labels="ABCD") == 1
    assert 0 < weight_for(texts=2000, length=5) < weight_for(texts=2000, length=15) < 1
