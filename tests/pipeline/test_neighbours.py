"""Our components among others."""

import pytest
import spacy
from spacy.tokens import Span

import spacy_crup
from tests.support.tiny import entities
from tests.support.training import OLD_ENTITIES, SENTENCE, predictions, roughly

PATTERNS = [{"label": "SURNAME", "pattern": "Okafor"}, {"label": "DRUG", "pattern": "aspirin"}]


def test_a_ruler_that_comes_before_keeps_its_entities_and_nothing_else(trained):
    trained.add_pipe("entity_ruler", first=True).add_patterns(PATTERNS)
    doc = trained(SENTENCE)
    assert entities(doc) == [("Okafor", "SURNAME"), ("aspirin", "DRUG"), ("Oslo", "LOC")]
    assert [spacy_crup.confidence(entity) is None for entity in doc.ents] == [True, True, False]


def test_a_ruler_that_comes_after_fills_the_gaps(trained):
    trained.add_pipe("entity_ruler").add_patterns(PATTERNS)
    doc = trained(SENTENCE)
    assert entities(doc) == [("Dara Okafor", "PER"), ("aspirin", "DRUG"), ("Oslo", "LOC")]
    assert [spacy_crup.confidence(entity) is None for entity in doc.ents] == [False, True, False]


def test_preset_entities_keep_their_ids_and_blocked_tokens_stay_blocked(shared):
    doc = shared.make_doc(SENTENCE)
    doc.set_ents([Span(doc, 3, 4, "DRUG", kb_id="Q1", span_id="a")], blocked=[doc[5:6]])
    doc = shared(doc)
    assert entities(doc) == [("Dara Okafor", "PER"), ("aspirin", "DRUG")]
    assert (doc.ents[1].kb_id_, doc.ents[1].id_) == ("Q1", "a")
    assert (doc[5].ent_iob_, doc[5].ent_type_) == ("B", "")


def test_a_second_pass_changes_nothing(shared):
    doc = shared(SENTENCE)
    scores = list(map(spacy_crup.confidence, doc.ents))
    assert entities(shared(doc)) == OLD_ENTITIES
    assert list(map(spacy_crup.confidence, doc.ents)) == scores


@pytest.mark.parametrize("ruler", ["entity_ruler", "future_entity_ruler"])
def test_only_a_confident_span_replaces_a_guess_and_never_a_ruler_s(
    trained_folder, component, ruler
):
    def run(threshold):
        settings = {"overwrite_labels": ["GUESS"], "overwrite_threshold": threshold}
        nlp = spacy.load(trained_folder, config={"components": {component: settings}})
        patterns = [{"label": "GUESS", "pattern": "Oslo", "id": "city"}]
        nlp.add_pipe(ruler, first=True).add_patterns(patterns)
        doc = nlp.make_doc(SENTENCE)
        doc.set_ents([Span(doc, 1, 3, "GUESS")])
        return entities(nlp(doc))

    assert run(0.5) == [("Dara Okafor", "PER"), ("Oslo", "GUESS")]
    assert run(1.0) == [("Okafor took", "GUESS"), ("Oslo", "GUESS")]


def test_two_sourced_instances_keep_their_own_labels_through_a_save(
    trained, trained_folder, component, tmp_path
):
    other = spacy.load(trained_folder)
    expected = predictions(other)
    spacy_crup.remove_labels(trained, ["LOC"])
    spacy_crup.remove_labels(other, ["PER"])
    nlp = spacy.blank("xx")
    nlp.add_pipe(component, name="people", source=trained)
    nlp.add_pipe(component, name="places", source=other)
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.pipe_labels == {"people": ["PER"], "places": ["LOC"]}
    assert predictions(loaded) == roughly(expected)
