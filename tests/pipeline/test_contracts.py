"""What spaCy's users expect of any entity recognizer."""

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

import spacy_crup
from tests.support.tiny import entities
from tests.support.training import OLD_ENTITIES, SENTENCE, scored


def confidences(doc):
    return list(map(spacy_crup.confidence, doc.ents))


def covering(doc, *words):
    return [entity.text for entity in doc.ents if all(word in entity.text for word in words)]


@pytest.mark.parametrize("gap", ["\n\n", "\n\n\n", " \r\n\r\n", "\n \u200b\n", "\u2029", "\r\r"])
def test_no_entity_crosses_a_paragraph_break(shared, gap):
    doc = shared(SENTENCE.replace(" ", gap, 1))
    assert covering(doc, "Dara", "Okafor") == []
    assert entities(doc)[-1] == ("Oslo", "LOC")


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\n    "])
def test_an_entity_may_wrap_onto_the_next_line(shared, gap):
    assert covering(shared(f"yesterday Dara{gap}Okafor flew to Oslo ."), "Dara", "Okafor")


@pytest.mark.parametrize(("text", "start"), [(SENTENCE, 1), (SENTENCE.replace(" ", "  ", 1), 1)])
def test_no_entity_crosses_a_sentence_boundary_that_is_set(shared, text, start):
    doc = shared.make_doc(text)
    doc[start].is_sent_start = True
    assert covering(shared(doc), "Dara", "Okafor") == []


def test_breaks_outside_entities_change_no_confidence(shared):
    doc = shared.make_doc(SENTENCE)
    doc[2].is_sent_start = True
    assert confidences(shared(doc)) == pytest.approx(confidences(shared(SENTENCE)), abs=1e-4)


def test_an_earlier_entity_across_a_boundary_stays(shared):
    doc = shared.make_doc(SENTENCE)
    doc[1].is_sent_start = True
    doc.set_ents([Span(doc, 0, 2, "NAME")])
    assert entities(shared(doc))[0] == ("Dara Okafor", "NAME")


def test_a_replaced_entity_leaves_no_id_behind(trained_folder, component):
    settings = {"overwrite_labels": ["GUESS"], "overwrite_threshold": 0.5}
    nlp = spacy.load(trained_folder, config={"components": {component: settings}})
    doc = nlp.make_doc(SENTENCE)
    doc.set_ents([Span(doc, 0, 3, "GUESS", kb_id="Q1", span_id="a")])
    assert entities(nlp(doc)) == OLD_ENTITIES
    assert {(token.ent_id_, token.ent_kb_id_) for token in doc} == {("", "")}


@pytest.mark.filterwarnings("error")
def test_confidence_survives_joining_and_splitting_docs(shared):
    docs = list(
        shared.pipe(
            [SENTENCE, "nothing happened at the shop today .", "yesterday Chen flew to Peru ."]
        )
    )
    expected = [score for doc in docs for score in confidences(doc)]
    joined = Doc.from_docs([spacy.pipeline.merge_entities(doc.copy()) for doc in docs])
    assert len(expected) == 4
    assert confidences(joined) == expected
    assert confidences(joined[-5:].as_doc(copy_user_data=True)) == expected[-2:]
    assert confidences(joined[-5:].as_doc()) == [None, None]
    stored = DocBin(docs=[joined], store_user_data=True).to_bytes()
    (restored,) = DocBin(store_user_data=True).from_bytes(stored).get_docs(shared.vocab)
    assert confidences(restored) == expected
    assert confidences(shared(joined)) == expected


@pytest.mark.parametrize("text", [SENTENCE, "nothing happened ."])
def test_confidence_goes_through_json_when_it_is_asked_for(shared, text):
    doc = shared(text)
    kept = Doc(shared.vocab).from_json(doc.to_json(underscore=["crup_confidence"]))
    assert scored(kept) == scored(doc)
    assert confidences(Doc(shared.vocab).from_json(doc.to_json())) == [None] * len(doc.ents)
