import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, Span, SpanGroup

from spacy_crup.annotations import REJECTED_KEY, UNALIGNED_KEY, set_confidences, set_gold_spans
from spacy_crup.workflow.distill import targets
from spacy_crup.workflow.distill.targets import OUTSIDE, Run, in_passages
from spacy_crup.workflow.unused import unused_nested

VOCAB = spacy.blank("xx").vocab


class Corrections(targets.Corrections):
    """For a student that has the tokens of the text."""

    def gold_runs(self, predicted, gold):
        return super().gold_runs(predicted, gold, gold)

    def raw_runs(self, predicted, tokens=None):
        return super().raw_runs(predicted, tokens or predicted)


def doc_of(text, *entities, default="outside", ours=False):
    doc = Doc(VOCAB, words=text.split())
    doc.set_ents([Span(doc, *entity) for entity in entities], default=default)
    set_confidences(doc, [(entity, 0.9) for entity in doc.ents if ours and entity.label_ != "OLD"])
    return doc


def shown(runs):
    marks = {None: "?", OUTSIDE: ""}
    return " ".join("_".join(words) + marks.get(label, f"/{label}") for words, label in runs)


def test_gold_decides_its_labels_and_the_teacher_fills_in_the_others():
    corrections = Corrections(VOCAB, annotated=["A"], labels=["A", "B"])
    text = "a b c d e f"
    predicted = doc_of(text, (0, 1, "A"), (1, 2, "B"), (3, 4, "B"), (5, 6, "OLD"), ours=True)
    assert shown(corrections.gold_runs(predicted, doc_of(text, (3, 5, "A")))) == "a b/B c d_e/A f"
    raw = doc_of("A D e b x", (0, 1, "A"), (3, 4, "B"), (4, 5, "A"), ours=True)
    assert shown(corrections.raw_runs(raw)) == "A? D? e? b/B x/A"


def test_a_token_that_a_mention_cuts_is_neither_outside_nor_an_entity():
    corrections = Corrections(VOCAB, annotated=["A"], labels=["A"])
    gold = doc_of("a b+c d")
    predicted = Doc(VOCAB, words=["a", "b", "+c", "d"], spaces=[True, False, True, True])
    predicted.set_ents([Span(predicted, 1, 2, "A"), Span(predicted, 3, 4, "A")])
    set_confidences(predicted, [(entity, 0.9) for entity in predicted.ents])
    assert shown(corrections.raw_runs(predicted, gold)) == "a b+c? d/A"
    gold.spans[UNALIGNED_KEY] = SpanGroup(gold, attrs={"entities": [[4, 5, "A"]]})
    assert shown(corrections.gold_runs(predicted, gold)) == "a b+c? d"
    assert corrections.inside_tokens == {"A": 2}


def test_where_gold_is_silent_the_teacher_stands_unless_rejected():
    corrections = Corrections(VOCAB, annotated=["A"], labels=["A"])
    predicted = doc_of("a b c d", (1, 2, "A"), (2, 3, "A"), ours=True)
    gold = doc_of("a b c d", (0, 1, "A"), default="missing")
    gold.spans[REJECTED_KEY] = [Span(gold, 2, 3, "A")]
    assert shown(corrections.gold_runs(predicted, gold)) == "a/A b/A c d?"


def test_of_nested_gold_the_longest_that_can_be_taught_is_learned():
    gold = Doc(VOCAB, words=["a", "b", "c"])
    set_gold_spans(gold, [Span(gold, 0, 3, "OUTER"), Span(gold, 0, 1, "A")])
    predicted = doc_of("a b c", (0, 1, "A"), ours=True)
    for labels, expected in ((["A"], "a/A b c"), (["A", "OUTER"], "a_b_c/OUTER")):
        corrections = Corrections(VOCAB, annotated=["A", "OUTER"], labels=labels)
        assert shown(corrections.gold_runs(predicted, gold)) == expected
        assert shown(corrections.raw_runs(predicted)).startswith("a/A")
        assert len(unused_nested([gold], labels, "It")) == len(labels) - 1


def test_gold_for_an_outer_label_does_not_deny_the_words_inside():
    corrections = Corrections(VOCAB, annotated=["OUTER"], labels=["A", "OUTER"])
    predicted = doc_of("a b", (0, 1, "A"), ours=True)
    assert shown(corrections.gold_runs(predicted, doc_of("a b", (0, 2, "OUTER")))) == "a_b/OUTER"
    assert shown(corrections.raw_runs(doc_of("a c", (0, 1, "A"), ours=True))) == "a/A c"


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([Run(("a", "b"), "A"), Run((".",), ""), *[Run(("x",), "")] * 9])))
def test_passages_are_short_and_hold_every_run_in_order(runs):
    passages = list(in_passages(runs * 3))
    assert [run for passage in passages for run in passage] == runs * 3
    assert all(0 < len(passage) <= 32 for passage in passages)
