import json

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.scoring import Counts, Scores
from spacy_crup.workflow.compare import compare, compare_snapshots
from spacy_crup.workflow.compare.changes import MAX_CHANGES
from spacy_crup.workflow.compare.intended import IntendedChanges
from spacy_crup.workflow.compare.snapshot import Texts, take_snapshot
from tests.support.reports import rows_of

OLD = {"Ann": "PERSON", "Bob": "PERSON", "Xanax": "PERSON", "Paris": "GPE", "Acme": "ORG"}
NEW = {**OLD, "Xanax": "DRUG", "aspirin": "DRUG"}
TEXTS = ["Ann took Xanax in Paris.", "Bob took aspirin.", "Nothing happened."]


@pytest.fixture(scope="module")
def old(ruler):
    return ruler(OLD)


@pytest.fixture(scope="module")
def new(ruler):
    return ruler(NEW)


def raw(nlp, texts):
    return [nlp.make_doc(text) for text in texts]


def compared(old, new, docs, gold_labels=(), **options):
    texts = Texts(docs, gold_labels)
    before, after = take_snapshot(old, texts), take_snapshot(new, texts)
    return compare_snapshots(before, after, texts, IntendedChanges(), **options)


def test_a_taken_span_counts_as_lost(old, new):
    result = compare(old, new, raw(new, TEXTS))
    person = rows_of(result)["PERSON"]
    assert (person.measure, person.lost, person.taken_by) == ("agreement", 1, {"DRUG": 1})
    assert result.largest_loss == 20
    assert "ORG" not in rows_of(result)
    drug = result.new_labels["DRUG"]
    assert (drug.scores, drug.predictions, drug.flood) == (None, 2, False)
    assert drug.per_thousand_words == pytest.approx(2000 / 13)
    assert "DRUG was not measured" in result.warnings[0]


def test_lost_and_invented_entities_lower_agreement(ruler, old):
    worse = ruler({"Ann": "PERSON", "Xanax": "DRUG", "Paris": "GPE", "Nothing": "ORG"})
    result = compared(old, worse, raw(old, TEXTS))
    losses = {label: row.loss for label, row in rows_of(result).items()}
    assert losses == {"GPE": 0, "ORG": 100, "PERSON": 50}
    assert result.largest_loss == 100


def test_gold_for_the_new_label_only_leaves_old_labels_to_agreement(ruler, old):
    gold = list(ruler({"Xanax": "DRUG", "aspirin": "DRUG"}).pipe(TEXTS))
    misses_xanax = ruler({"Ann": "PERSON", "Bob": "PERSON", "Paris": "GPE", "aspirin": "DRUG"})
    result = compare(old, misses_xanax, gold)
    assert result.new_labels["DRUG"].scores == Counts(1, 0, 1)
    assert rows_of(result)["PERSON"].measure == "agreement"
    assert result.largest_loss == 0  # Xanax never was a person.
    assert "likely between 13 and 96" in result.verdict.reason


def test_gold_for_old_labels_gives_f1_before_and_after(old, new):
    result = compare(old, new, list(new.pipe(TEXTS)))
    person = rows_of(result)["PERSON"]
    assert (person.measure, person.before.f1, person.after.f1) == ("f1", 0.8, 1)
    assert (person.loss, result.largest_loss) == (-20, 0)


@pytest.mark.parametrize("gold_labels", [["GPE"], ["GPE", "CITY"]])
def test_a_taken_span_that_gold_confirms_is_lost(ruler, gold_labels):
    old, new = ruler({"Paris": "GPE", "Peru": "GPE"}), ruler({"Paris": "CITY", "Peru": "GPE"})
    result = compared(old, new, [old("Paris is far from Peru")], gold_labels)
    assert rows_of(result)["GPE"].taken_by == {"CITY": 1}
    assert result.largest_loss == pytest.approx(100 / 3)


def test_a_flood_is_flagged_and_not_excused(ruler, old):
    flooding = ruler({"Ann": "DRUG", "took": "DRUG", "Paris": "GPE"})
    result = compared(old, flooding, raw(old, ["Ann took it in Paris."] * 10))
    assert result.new_labels["DRUG"].flood
    assert rows_of(result)["PERSON"].loss == 100
    assert "DRUG floods the text: 333 predictions" in result.warnings[1]
    assert result.verdict.reason.startswith("DRUG took 10 of 10 PERSON entities")


def test_dense_gold_is_no_flood_but_dense_raw_text_beside_it_is(old, new):
    gold = list(new.pipe(["Take aspirin.", "Take it."] * 50))
    result = compared(old, new, [*gold, *raw(new, ["Bob"])], ["DRUG"])
    assert result.warnings == []
    result = compared(old, new, gold + raw(new, ["aspirin"] * 20), ["DRUG"])
    assert result.new_labels["DRUG"].flood
    assert result.new_labels["DRUG"].scores == Counts(50, 0, 0)


def test_a_blank_pipeline_can_be_compared_and_then_changed_in_place(new):
    nlp, gold = spacy.blank("xx"), Texts(list(new.pipe(TEXTS)), ["DRUG"])
    before = take_snapshot(nlp, gold)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DRUG", "pattern": "Xanax"}])
    result = compare_snapshots(before, take_snapshot(nlp, gold), gold, IntendedChanges())
    assert (list(result.new_labels), result.retention) == (["DRUG"], ())
    assert result.after.size_bytes > result.before.size_bytes
    assert result.before.words_per_second > 0


def test_a_snapshot_has_the_labels_of_active_entity_components_only(ruler):
    nlp = ruler({"Ann": "PERSON"})
    nlp.add_pipe("entity_ruler", name="off").add_patterns([{"label": "OFF", "pattern": "x"}])
    nlp.disable_pipe("off")
    nlp.add_pipe("span_ruler").add_patterns([{"label": "SPAN", "pattern": "x"}])
    assert take_snapshot(nlp, Texts(raw(nlp, ["x"]))).labels == {"PERSON"}


def test_a_taught_label_that_was_known_is_compared_with_its_earlier_f1(ruler, new):
    gold = list(new.pipe(TEXTS))
    result = compared(new, ruler({**OLD, "Xanax": "DRUG"}), gold, ["DRUG"], new_labels=["DRUG"])
    assert result.new_labels["DRUG"].f1_before == 1
    assert result.largest_loss == result.new_labels["DRUG"].drop == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("counts", "warning"),
    [(Counts(45, 5, 5), None), (Counts(0, 2, 0), "not measured")],
)
def test_scores_from_elsewhere_bring_their_source_and_their_caveat(old, new, counts, warning):
    original = compare(old, new, list(new.pipe(TEXTS)))
    result = original.with_scores(Scores({"DRUG": counts}), "held-out examples", {"DRUG": ()})
    assert result.new_labels["DRUG"].scores == (counts if counts.support else None)
    assert [warning in message for message in result.warnings] == [True] * bool(warning)
    assert ("Scored on held-out examples" in result.to_html()) == bool(counts.support)
    assert original.new_labels["DRUG"].scores == Counts(2)


def test_a_text_without_old_entities_says_that_it_shows_nothing(old, new):
    result = compared(old, new, raw(new, ["Take aspirin.", ""]))
    assert result.unwatched == ["GPE", "ORG", "PERSON"]


def test_changes_are_sentences_with_their_own_offsets(old, new):
    result = compared(old, new, raw(new, ["Ann left. She took aspirin\n\nBob took Xanax. Fine."]))
    assert [change.text for change in result.changes] == ["Bob took Xanax.", "She took aspirin"]
    assert result.changes[0].before == (Entity(0, 3, "PERSON"), Entity(9, 14, "PERSON"))
    assert result.changes[0].after == (Entity(0, 3, "PERSON"), Entity(9, 14, "DRUG"))


def test_given_sentence_boundaries_are_used_but_never_cut_an_entity(ruler, old):
    words, starts = ["no", "take", "vitamin", "C", "now", "stop"], [1, 1, 0, 1, 0, 1]
    doc = Doc(old.vocab, words=words, sent_starts=[bool(start) for start in starts])
    result = compared(old, ruler({"vitamin C": "DRUG"}), [doc])
    assert [change.text for change in result.changes] == ["take vitamin C"]


def test_changes_are_capped_without_hiding_a_late_regression(ruler, old):
    docs = raw(old, ["Take aspirin."] * (MAX_CHANGES + 5) + ["Bob left."])
    result = compared(old, ruler({"aspirin": "DRUG"}), docs)
    assert (result.changed_sentences, len(result.changes)) == (MAX_CHANGES + 6, MAX_CHANGES)
    assert result.changes[0].text == "Bob left."


def test_the_json_fields_are_the_documented_ones(old, new):
    result = json.loads(json.dumps(compare(old, new, list(new.pipe(TEXTS))).to_dict()))
    assert " ".join(result) == (
        "verdict texts words retention moved changed_words changed_words_total changed_sentences "
        "changes new_labels scored_on largest_loss unwatched ordinary_text examples terms rules "
        "before after unused warnings"
    )
    assert " ".join(result["new_labels"]["DRUG"]) == (
        "scores f1_before predictions per_thousand_words flood caveats carved_from drop estimate"
    )
    assert " ".join(result["verdict"]) == "status headline reason advice next_command"
    assert " ".join(result["retention"][0]) == (
        "label measure before after loss support lost added explained taken_by"
    )
    assert result["changes"][1] == {
        "text": "Bob took aspirin.",
        "before": [{"start": 0, "end": 3, "label": "PERSON"}],
        "after": [
            {"start": 0, "end": 3, "label": "PERSON"},
            {"start": 9, "end": 16, "label": "DRUG"},
        ],
    }


def test_a_stock_pipeline_reads_the_ordinary_text_once_whatever_it_puts_into_a_doc():
    read = []

    @Language.component("keeping_spans")
    def keeping_spans(doc):
        read.append(doc.text)
        doc.user_data["first"] = doc[:1]  # A span cannot be copied.
        return doc

    nlp = spacy.blank("xx")
    nlp.add_pipe("keeping_spans")
    texts = Texts(raw(nlp, ["x"]), ordinary=raw(nlp, ["Take Xanax"]))
    found = [take_snapshot(nlp, texts).ordinary.entities]
    for label, word, is_first in (("DRUG", "Xanax", False), ("VERB", "Take", True)):
        ruler = nlp.add_pipe("entity_ruler", label, first=is_first or None)
        ruler.add_patterns([{"label": label, "pattern": word}])
        found.append(take_snapshot(nlp, texts).ordinary.entities)
        assert read.count("Take Xanax") == 1 + is_first
    assert [[one.label for one in own] for (own,) in found] == [[], ["DRUG"], ["VERB", "DRUG"]]
