"""Scores and reports where mentions nest, whichever level `doc.ents` holds."""

import re

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from spacy.training import Example

from spacy_crup.annotations import Entity, set_gold_spans
from spacy_crup.corpus import Corpus, read_corpus
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.scorer import score_examples
from spacy_crup.report.terminal import render_comparison
from spacy_crup.report.wording import pieces
from spacy_crup.scoring import Annotation, Counts
from spacy_crup.workflow.compare import compare
from spacy_crup.workflow.evaluate import evaluate, predict_entities
from spacy_crup.workflow.learn import measuring
from tests.support.nesting import DOSE, DRUG, INNER, OUTER, PRESCRIPTION, TEXT, nesting
from tests.support.reports import rows_of

BLANK = spacy.blank("xx")


@pytest.fixture(scope="module", params=[INNER | OUTER, OUTER | INNER], ids=["inner", "outer"])
def both(request):
    return nesting(request.param)


@pytest.fixture(scope="module")
def inner():
    return nesting(INNER)


@pytest.fixture(scope="module")
def outer_wins():
    return nesting(OUTER | INNER)


def gold(*entities, text=TEXT):
    doc = BLANK.make_doc(text)
    set_gold_spans(doc, [doc.char_span(*entity) for entity in entities])
    return doc


@pytest.mark.parametrize("marked", [[PRESCRIPTION], [DRUG, DOSE], [DRUG, DOSE, PRESCRIPTION]])
def test_gold_for_either_level_or_both_finds_its_mentions(both, marked):
    result = evaluate(both, [gold(*marked)])
    assert (result.micro, result.mistakes) == (Counts(len(marked)), ())
    scores = score_examples(
        [Example(both(TEXT), gold(*marked))],
        gold_labels=[label for *_, label in marked],
        old_labels=(),
        old_entities=[],
        is_learning=False,
    )
    assert scores["ents_annotated_f"] == 1


def test_labels_that_the_gold_keeps_apart_are_scored_on_doc_ents(outer_wins):
    other = gold((0, 7, "DRUG"), text="aspirin")
    assert evaluate(outer_wins, [gold(PRESCRIPTION), other]).per_label["DRUG"] == Counts(0, 0, 1)
    other = gold((0, 7, "PRESCRIPTION"), text="aspirin")
    assert evaluate(outer_wins, [gold(DRUG), other]).per_label["DRUG"] == Counts(0, 0, 1)
    assert predict_entities(outer_wins, [gold()]) == [[PRESCRIPTION]]


def test_a_nested_false_alarm_counts_where_the_corpus_nests_those_labels(outer_wins):
    result = evaluate(outer_wins, [gold(DRUG, PRESCRIPTION), gold(PRESCRIPTION)])
    assert result.per_label["DRUG"] == Counts(1, 1, 0)
    (mistake,) = result.mistakes
    assert (mistake.text, mistake.instead_label) == ("metformin", None)


def test_a_mention_that_lost_to_a_stock_entity_counts_only_if_the_gold_nests_them():
    nlp, cardinal = nesting(INNER, stock={"850": "CARDINAL"}), (15, 18, "CARDINAL")
    assert evaluate(nlp, [gold(DOSE)]).micro == Counts(0, 0, 1)
    assert evaluate(nlp, [gold(DOSE, cardinal)]).micro == Counts(2)


def test_an_inner_span_that_cuts_a_token_is_judged_by_its_characters(tmp_path):
    (path := tmp_path / "data").write_text("Take [met[formin](DRUG) 850 mg](PRESCRIPTION) now")
    (doc,) = read_corpus(path, BLANK).docs
    assert Annotation(doc, ["DRUG"]).count([Entity(*DRUG)], "DRUG") == Counts(0, 1, 1)


@pytest.mark.parametrize("marked", [None, [PRESCRIPTION], [DRUG, DOSE], [DRUG, DOSE, PRESCRIPTION]])
def test_a_mention_that_moved_to_the_group_is_no_loss(inner, outer_wins, marked):
    docs = [BLANK.make_doc(TEXT) if marked is None else gold(*marked)] * 6
    result = compare(inner, outer_wins, docs)
    assert (result.largest_loss, result.changed_words) == (0, ())
    assert result.verdict.status != "damaged"
    assert result.to_dict()["moved"] == {"DOSE": 6, "DRUG": 6}
    assert any("6 DOSE and 6 DRUG" in one and "crup_entities" in one for one in result.warnings)


def test_a_mention_that_left_the_group_is_lost_though_gold_covers_it(inner):
    result = compare(inner, nesting(OUTER), [gold(PRESCRIPTION)] * 6)
    assert (rows_of(result)["DRUG"].lost, result.moved) == (6, {})
    assert rows_of(result)["DRUG"].taken_by == {"PRESCRIPTION": 6}


def test_a_nested_mention_can_be_lost_too(outer_wins):
    result = compare(outer_wins, nesting(OUTER), [BLANK.make_doc(TEXT)])
    assert rows_of(result)["DOSE"].lost == 1


def test_a_mention_that_stays_out_of_doc_ents_has_not_changed(outer_wins):
    old = nesting(INNER, stock={"850": "CARDINAL"})
    for pair in ((old, outer_wins), (outer_wins, old)):
        assert "DOSE" not in rows_of(compare(*pair, [BLANK.make_doc(TEXT)]))


def test_nested_and_crossing_entities_are_drawn(inner):
    result = compare(inner, nesting(OUTER | INNER | {"mg now": "WHEN"}), [BLANK.make_doc(TEXT)])
    console = Console(width=200)
    with console.capture() as screen:
        console.print(render_comparison(result))
    drawn = "Take [[metformin | DRUG] [850 mg | DOSE] | PRESCRIPTION] now (also [mg now | WHEN])"
    assert drawn in screen.get()
    page = re.sub(r'<bdi class="tag">', "| ", result.to_html())
    page = re.sub("<mark.*?>", "[", page).replace("</mark>", "]")
    assert drawn in re.sub("<.*?>", "", page)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sets(st.tuples(st.integers(0, 6), st.integers(1, 4)), max_size=6))
def test_a_drawn_sentence_has_its_text_and_each_entity_once(spans):
    text = "0123456789"
    entities = [Entity(start, start + size, f"{start}+{size}") for start, size in spans]

    def marks(parts):
        for part in parts:
            assert not part.inner or "".join(one.text for one in part.inner) == part.text
            yield from [(part.text, part.label)] * bool(part.label) + [*marks(part.inner)]

    drawn = list(pieces(text, entities, ()))
    assert "".join(part.text for part in drawn).split(" (also ")[0] == text
    assert sorted(marks(drawn)) == sorted((text[a:b], label) for a, b, label in entities)


def test_learn_checks_its_long_examples_on_nested_gold(both, monkeypatch):
    monkeypatch.setattr(measuring, "_CHECKED_WORDS", 2)
    doc, labels = gold(DRUG, DOSE, PRESCRIPTION), ["DRUG", "DOSE", "PRESCRIPTION"]
    measurement = measuring.Measurement(
        both, [(doc, Gold.raw(doc))], labels, {}, dev=Corpus(), raw=[], seed=0
    )
    result = measurement.compare()
    assert (result.words, result.examples.right_after) == (4, 1)
