"""Label edits without training, and the history in the meta."""

import json

import pytest
import spacy

import spacy_crup
from spacy_crup import CrupError
from tests.support.tiny import toy_docs
from tests.support.training import TOKEN, contents, predictions, roughly, teach, worst_f1


def relabelled(found, **names):
    """`predictions` with labels renamed, or left out where the new name is None."""
    renamed = [[(*e[:2], names.get(e[2], e[2]), e[3]) for e in entities] for entities in found]
    return [[entity for entity in entities if entity[2]] for entities in renamed]


def listed(nlp):
    return {info.label: (info.step, info.mentions) for info in spacy_crup.list_labels(nlp)}


def test_the_meta_records_each_label_s_step_and_mentions_through_edits(trained):
    (_, people), (_, places) = listed(trained).values()
    assert listed(trained) == {"PER": (1, people), "LOC": (2, places)}
    docs = toy_docs(trained.vocab, 10, ["PER", "DRUG"])
    more = teach(trained, docs, schedule=TOKEN).mentions
    spacy_crup.merge_labels(trained, ["LOC", "PER"], into="NAME")
    spacy_crup.rename_label(trained, "DRUG", "PER")
    assert listed(trained) == {"NAME": (1, people + places + more["PER"]), "PER": (3, more["DRUG"])}


@pytest.mark.parametrize(
    ("edit", "names"),
    [
        ("rename PER NAME", {"PER": "NAME"}),
        ("merge PER LOC --into NAME", {"PER": "NAME", "LOC": "NAME"}),
        ("remove PER", {"PER": None}),
        ("threshold LOC 1", {"LOC": None}),
    ],
)
def test_an_edit_moves_no_other_entity_and_leaves_the_model_as_it_is(
    cli, trained_folder, shared, edit, names, tmp_path
):
    command, *arguments = edit.split()
    before = contents(trained_folder)
    assert cli("labels", command, trained_folder, *arguments, "--output", tmp_path)[0] == 0
    assert predictions(spacy.load(tmp_path)) == roughly(relabelled(predictions(shared), **names))
    assert contents(trained_folder) == before


def test_a_merged_label_goes_on_learning(trained):
    spacy_crup.merge_labels(trained, ["LOC"], into="PER")
    docs = toy_docs(trained.vocab, 50, ["PER", "LOC", "DRUG"])
    for doc in docs:
        labels = {"LOC": "PER"}
        doc.ents = [(labels.get(e.label_, e.label_), e.start, e.end) for e in doc.ents]
    teach(trained, docs)
    scores = spacy_crup.evaluate(trained, docs).per_label
    assert set(scores) == {"PER", "DRUG"}
    assert min(counts.f1 for counts in scores.values()) > 0.85


def test_a_removed_label_stays_away_until_it_is_taught_again(trained):
    spacy_crup.remove_labels(trained, "LOC")
    teach(trained, "DRUG")
    assert {entity[2] for found in predictions(trained) for entity in found} == {"PER", "DRUG"}
    teach(trained, "LOC")
    assert worst_f1(trained, "PER LOC DRUG") > 0.85
    assert listed(trained)["LOC"][0] == 5


def test_thresholds_follow_a_new_name_and_never_spread_to_a_known_label(trained, component):
    thresholds = trained.get_pipe(component).thresholds
    spacy_crup.set_threshold(trained, "LOC", 0.9)
    spacy_crup.rename_label(trained, "LOC", "PLACE")
    assert thresholds == {"PLACE": 0.9}
    spacy_crup.merge_labels(trained, ["PLACE"], into="PER")
    assert thresholds == {}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda nlp: spacy_crup.rename_label(nlp, "PER", "LOC"), "merge them"),
        (lambda nlp: spacy_crup.rename_label(nlp, "PER", "O"), "cannot be a label"),
        (lambda nlp: spacy_crup.remove_labels(nlp, ["PER", "ORG"]), "ORG cannot be edited"),
        (lambda nlp: spacy_crup.merge_labels(nlp, [], into="X"), "No label was given"),
        (lambda nlp: spacy_crup.set_threshold(nlp, "PER", 2), "less than or equal to 1"),
        (lambda nlp: spacy_crup.list_labels(spacy.blank("xx")), "has no ner and no component"),
    ],
)
def test_a_bad_edit_changes_nothing(shared, edit, message):
    before = spacy_crup.list_labels(shared)
    with pytest.raises(CrupError, match=message):
        edit(shared)
    assert spacy_crup.list_labels(shared) == before


def test_the_list_is_a_table_or_json(cli, trained_folder, component):
    status, table, _ = cli("labels", "list", trained_folder)
    rows = json.loads(cli("labels", "list", trained_folder, "--json")[1])
    assert status == 0
    assert [(row["label"], row["component"], row["step"]) for row in rows] == [
        ("PER", component, 1),
        ("LOC", component, 2),
    ]
    assert all(row["label"] in table and str(row["mentions"]) in table for row in rows)
