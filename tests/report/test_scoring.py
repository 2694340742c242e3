import random

import pytest
from spacy.tokens import Doc, Span, SpanGroup
from spacy.vocab import Vocab

from spacy_crup.annotations import REJECTED_KEY, UNALIGNED_KEY, Entity, entities_of
from spacy_crup.report.mistakes import find_mistakes
from spacy_crup.scoring import Annotation, Counts, Region, score_agreement, score_entities


def tagged(tags):
    """A doc whose token `i` covers characters `2 * i` to `2 * i + 1`."""
    return Doc(Vocab(), words=["x"] * len(tags), ents=tags)


def random_tags(generator, length):
    tags = []
    while len(tags) < length:
        label = generator.choice(["A", "B", "C", None, None])
        tags += [f"B-{label}", *[f"I-{label}"] * generator.randrange(2)] if label else ["O"]
    return tags[:length]


def test_scores_equal_seqeval_in_strict_mode():
    metrics = pytest.importorskip("seqeval.metrics")
    from seqeval.scheme import IOB2

    generator = random.Random(0)
    gold, predicted = ([random_tags(generator, 6) for _ in range(200)] for _ in range(2))
    scores = score_entities(
        map(tagged, gold), [entities_of(tagged(tags)) for tags in predicted], "ABC"
    )
    expected = metrics.classification_report(
        gold, predicted, mode="strict", scheme=IOB2, output_dict=True
    )
    for name, counts in {**scores.per_label, "micro avg": scores.micro}.items():
        ours = [counts.precision, counts.recall, counts.f1, counts.support]
        assert ours == pytest.approx(list(expected[name].values()))
    assert scores.macro_f1 == pytest.approx(expected["macro avg"]["f1-score"])


def test_only_the_given_labels_count():
    predicted = [Entity(0, 1, "A"), Entity(2, 3, "B")]
    scores = score_entities([tagged(["B-A", "O", "B-C"])], [predicted], ["A", "ABSENT"])
    assert scores.per_label == {"A": Counts(1, 0, 0), "ABSENT": Counts()}
    assert scores.macro_f1 == 1


def test_a_prediction_on_missing_tokens_is_wrong_only_if_it_was_rejected():
    doc = tagged(["O", None, None, None, "O"])
    doc.spans[REJECTED_KEY] = [Span(doc, 2, 3, "A"), Span(doc, 3, 4, "B")]
    partly_missing, rejected = Entity(0, 3, "A"), Entity(4, 5, "A")
    rejected_as_another_label, outside = Entity(6, 7, "A"), Entity(8, 9, "A")
    predicted = [partly_missing, rejected, rejected_as_another_label, outside]
    assert score_entities([doc], [predicted], ["A"]).micro == Counts(0, 2, 0)


def test_a_gold_entity_that_cuts_a_token_counts():
    doc = Doc(Vocab(), words=["Vitamin", "C."])
    doc.spans[UNALIGNED_KEY] = SpanGroup(doc, attrs={"entities": [[0, 9, "A"]]})
    assert score_entities([doc], [[Entity(0, 10, "A")]], ["A"]).micro == Counts(0, 1, 1)
    assert score_entities([doc], [[Entity(0, 9, "A")]], ["A"]).micro == Counts(1, 0, 0)


def test_agreement_leaves_out_both_sides_near_the_given_spans():
    reference = [[Entity(0, 4, "A"), Entity(10, 14, "A")]]
    predicted = [[Entity(0, 4, "A"), Entity(12, 20, "A")]]
    assert score_agreement(reference, predicted, ["A"], away_from=[[]]).micro == Counts(1, 1, 1)
    away_from = [[Entity(4, 13, "NEW")]]
    assert score_agreement(reference, predicted, ["A"], away_from=away_from).micro == Counts(1)


def test_a_region_agrees_with_brute_force():
    generator = random.Random(0)
    for _ in range(300):
        starts = generator.choices(range(20), k=4)
        probe, *spans = [Entity(start, start + generator.randint(1, 8), "") for start in starts]
        touching = [span for span in spans if span.start < probe.end and probe.start < span.end]
        assert list(Region(spans).touching(probe)) == sorted(touching)
        assert Region(spans).touches(probe) == bool(touching)


def test_the_listed_mistakes_are_those_that_are_counted():
    generator = random.Random(0)
    gold = [tagged([*random_tags(generator, 5), None]) for _ in range(100)]
    predicted = [entities_of(tagged(random_tags(generator, 6))) for _ in gold]
    mistakes = find_mistakes((Annotation(doc, "AB") for doc in gold), predicted)
    kinds = [mistake.kind for mistake in mistakes]
    counts = score_entities(gold, predicted, "AB").micro
    assert kinds.count("false_alarm") == counts.false_positives > 0
    assert kinds.count("miss") == counts.false_negatives > 0


def test_the_context_of_a_mistake_is_whole_words_on_one_line():
    doc = Doc(Vocab(), words=["alpha", "\n"] * 20 + ["X"] + ["omega"] * 20)
    doc.set_ents([Span(doc, 40, 41, "A")])
    (miss,) = find_mistakes([Annotation(doc, "A")], [[]])
    assert (miss.left, miss.right) == ("..." + "alpha " * 6, " omega" * 8 + "...")
