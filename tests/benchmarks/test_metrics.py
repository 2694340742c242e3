import numpy
import pytest
import spacy

from benchmarks import metrics
from benchmarks.dataset import masked
from benchmarks.methods import make_method, teach
from benchmarks.protocols.confidence import auroc, calibration_bins
from spacy_crup.annotations import Entity, entities_of
from spacy_crup.scoring import score_entities
from tests.support.tiny import MENTIONS, toy_docs


def iob(doc, entities):
    tags = ["O"] * len(doc)
    for start, end, label in entities:
        span = doc.char_span(start, end)
        tags[span.start : span.end] = [f"B-{label}"] + [f"I-{label}"] * (len(span) - 1)
    return tags


def test_scores_agree_with_seqeval(experiment):
    seqeval = pytest.importorskip("seqeval.metrics")
    from seqeval.scheme import IOB2

    setup, labels = experiment("learn.epochs=3"), list(MENTIONS)
    method, docs = make_method("bert-tagger", setup), setup.scored_docs()
    teach(method, setup.training_docs()[:30], labels)
    predicted = method.predict(docs)
    figures = metrics.figures_of(score_entities(docs, predicted, labels))
    tags = [iob(doc, entities_of(doc)) for doc in docs], list(map(iob, docs, predicted))
    assert 0 < figures["f1"] < 1
    for key, average in (("f1", "micro"), ("macro_f1", "macro")):
        expected = seqeval.f1_score(*tags, average=average, mode="strict", scheme=IOB2)
        assert figures[key] == pytest.approx(expected)


def test_forgetting_is_the_fall_from_the_best_earlier_step():
    earlier = [{"A": 0.8}, {"A": 0.9, "B": 0.5}]
    assert metrics.forgetting(earlier, {"A": 0.6, "B": 0.6, "C": 0.1}) == pytest.approx(0.1)
    assert metrics.forgetting([], {"A": 0.6}) is None


def test_mistakes_in_docs_without_a_type_do_not_count_where_it_is_held():
    docs = toy_docs(spacy.blank("en").vocab, 40, ["PER", "LOC"])
    people = map(entities_of, masked(docs, ["PER"]))
    predicted = [
        own or [Entity(0, len(doc[0]), "PER")] for doc, own in zip(docs, people, strict=True)
    ]
    assert score_entities(docs, predicted, ["PER"]).micro.f1 < 1
    assert metrics.f1_where_held(docs, predicted, "PER") == 1


def test_af1_scores_each_tasks_slice_for_the_types_known_at_that_task():
    docs = toy_docs(spacy.blank("en").vocab, 40, ["PER", "LOC"])
    predicted = list(map(entities_of, masked(docs, ["PER"])))
    second = score_entities(docs[1::2], predicted[1::2], ["PER", "LOC"]).micro.f1
    assert second < 1
    assert metrics.average_f1(docs, predicted, ["PER", "LOC"], 2) == pytest.approx((1 + second) / 2)


def test_auroc_counts_pairs_and_halves_ties():
    scores, right = numpy.array([1.0, 0.5, 0.5, 0.2]), numpy.array([True, True, False, False])
    assert auroc(scores, right) == 3.5 / 4
    assert auroc(scores, numpy.ones(4, dtype=bool)) is None
    bins = [(one["entities"], one["precision"]) for one in calibration_bins(scores, right)]
    assert bins == [(1, 0.0), (2, 0.5), (1, 1.0)]
