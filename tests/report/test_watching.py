"""What the verdict says of a learned label that no text at hand mentions."""

import pytest
import spacy
from spacy.tokens import Span

from tests.support.tiny import toy_docs
from tests.support.training import teach, worst_f1


@pytest.fixture
def nlp(trained_folders):
    return spacy.load(trained_folders["linear_ner"])


def marked_as(nlp, label, name):
    """Only the mentions themselves and the word before each, so that no other label shows."""
    mentions = (one for doc in toy_docs(nlp.vocab, 80, [label], seed=5) for one in doc.ents)
    docs = [one.doc[max(one.start - 1, 0) : one.end].as_doc() for one in mentions]
    for doc in docs:
        doc.ents = [Span(doc, one.start, one.end, name) for one in doc.ents]
    return docs


def test_a_label_that_is_nothing_like_the_new_one_is_cleared_without_text(nlp):
    report = teach(nlp, marked_as(nlp, "DRUG", "DRUG"), measure=True).comparison
    assert not any(row.before.support >= 5 for row in report.retention if row.label == "LOC")
    assert (report.watched["LOC"].status, report.unwatched) == ("held", [])
    assert worst_f1(nlp, "LOC") > 0.9


def test_the_same_words_under_another_name_are_damage(nlp):
    report = teach(nlp, marked_as(nlp, "LOC", "TOWN"), measure=True).comparison
    assert report.watched["LOC"] == ("harmed", "TOWN")
    assert report.verdict.status == "damaged"


def test_other_words_under_the_same_name_are_damage(nlp):
    report = teach(nlp, marked_as(nlp, "DRUG", "LOC"), measure=True).comparison
    assert report.verdict.reason.startswith("The new examples of LOC contradict its earlier ones")


def test_a_label_around_the_same_words_is_no_rival(nlp, monkeypatch):
    monkeypatch.setattr("spacy_crup.workflow.compare.watching._APART", float("inf"))
    docs = toy_docs(nlp.vocab, 60, ["LOC"], seed=5)
    for doc in docs:
        doc.ents = [Span(doc, one.start - 1, one.end, "PLACE") for one in doc.ents if one.start]
    watched = teach(nlp, docs, measure=True).comparison.watched
    assert (watched["LOC"].rival, watched["PER"].rival) == (None, "PLACE")


def test_more_of_the_same_is_none(nlp):
    assert teach(nlp, "LOC", measure=True).comparison.watched["LOC"].status == "held"


def test_a_label_that_keeps_no_record_is_named_as_unwatched(trained_paper):
    docs = marked_as(trained_paper, "DRUG", "DRUG")
    report = teach(trained_paper, docs, measure=True).comparison
    assert "LOC" in report.unwatched
    assert report.verdict.status != "safe"
