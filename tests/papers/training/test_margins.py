import torch

from spacy_crup.papers.training.margins import choose_caution, logit_margins
from spacy_crup.pipeline.task import TaskPlan


def test_only_new_tags_get_a_margin_and_a_mention_pays_it_once():
    # Tags: O, an old B and I, a new B and I. Words: a mention of two, a free one, a missing one.
    allowed = torch.tensor([[0, 0, 0, 1, 0], [0, 0, 0, 0, 1], [1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    margins = logit_margins(allowed.bool(), torch.arange(5) >= 3, outside=2.5)
    assert not margins[:, :3].any()
    assert margins[:, 3:].tolist() == [[1, 0], [1, 0], [3.5, 2.5], [1, 0]]


def caution_for(*, texts, length, labels="A"):
    """Each text has one word of each label."""
    counts = {"word_count": texts * length, "mention_count": texts * len(labels)}
    return choose_caution(TaskPlan(labels=tuple(labels), **counts), limit=2)


def test_labels_of_a_usual_density_and_few_shot_labels_get_no_caution():
    assert caution_for(texts=2000, length=30) == 0
    assert caution_for(texts=2000, length=30, labels="ABCD") == 0
    assert caution_for(texts=5, length=5) == 0


def test_caution_grows_with_density_and_evidence_up_to_a_limit():
    slight, firm, utmost = (caution_for(texts=2000, length=n) for n in (20, 5, 1))
    assert 0 < slight < firm == utmost == 2
    assert 0 < caution_for(texts=100, length=5) < firm
