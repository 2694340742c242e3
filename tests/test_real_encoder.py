"""With pretrained MiniLM, a few examples carry over to names that were never seen."""

from pathlib import Path

import pytest
import spacy
from spacy.training import Example

import spacy_crup
from spacy_crup.corpus import read_corpus
from spacy_crup.encoding.hub import PINNED
from spacy_crup.encoding.settings import MULTILINGUAL_ENCODER
from spacy_crup.pipeline import model
from tests.support.tiny import entities
from tests.support.training import marked

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

NAMES = ["Maria_Lopez", "John_Smith", "Anna", "David_Chen", "Peter", "Sarah_Miller"]
DRUGS = ["aspirin", "ibuprofen", "metformin", "codeine", "warfarin", "amoxicillin"]
SENTENCES = [
    "{name} takes {drug} every morning with breakfast .",
    "The doctor prescribed {drug} to {name} after the operation .",
    "After a week on {drug} , the headache and the fever were gone .",
    "Yesterday {name} bought some bread and tea at the market in London .",
]


def annotated(vocab, label):
    return [
        marked(
            vocab,
            sentence.format(
                name=name + "/PER" * (label == "PER"), drug=drug + "/DRUG" * (label == "DRUG")
            ),
        )
        for name, drug in zip(NAMES, DRUGS, strict=True)
        for sentence in SENTENCES
    ]


@pytest.fixture(scope="module")
def encoder():
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(ENCODER, "config.json")
    except OSError as error:
        pytest.skip(f"{ENCODER} is neither cached nor reachable: {error}")
    return ENCODER


def test_two_labels_in_turn_find_unseen_mentions(component, encoder, tmp_path):
    nlp = spacy_crup.load("blank:en")
    for label in ("PER", "DRUG"):
        docs = annotated(nlp.vocab, label)
        spacy_crup.learn(nlp, docs, component=component, measure=False)
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("The doctor prescribed naproxen to Laura Wilson after the accident.")
    assert entities(doc) == [("naproxen", "DRUG"), ("Laura Wilson", "PER")]


def typed(name):
    return Path(__file__).parents[1] / "assets" / "typed" / name


def test_a_dozen_typed_sentences_teach_each_component_a_label(encoder, component):
    nlp = spacy_crup.load("blank:en")
    report = spacy_crup.learn(nlp, typed("disease.jsonl"), component=component, measure=False)
    assert report.from_prior == ["DISEASE"]
    assert spacy_crup.evaluate(nlp, typed("disease_test.jsonl")).micro.f1 > 0.7


def test_the_default_model_credits_its_pinned_encoder_and_the_prior(encoder, component, tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe(component, config={"model": {"encoder": {"name": encoder}}})
    doc = marked(nlp.vocab, "She has asthma/DISEASE .")
    nlp.update([Example(doc, doc)])
    nlp.to_disk(tmp_path)
    assert nlp.meta["license"] == "Apache-2.0 AND CC-BY-SA-4.0"
    assert nlp.meta["sources"][0]["revision"] == PINNED[ENCODER].revision
    text = (tmp_path / "LICENSES_SOURCES").read_text()
    for part in ("Few-NERD", "WNUT-17", "Copyright 2006 by Princeton", "Apache License"):
        assert part in text


def test_touching_mentions_come_apart_without_an_example_of_that(encoder):
    nlp = spacy_crup.load("blank:en")
    docs = read_corpus(typed("touching.jsonl"), nlp).docs
    spacy_crup.learn(nlp, [doc for doc in docs if len(doc.ents) < 2], measure=False)
    found = nlp("Give heparin naproxen sertraline now, and valproic acid later.").ents
    assert [span.text for span in found] == ["heparin", "naproxen", "sertraline", "valproic acid"]


def test_ordinary_text_keeps_a_new_label_off_other_names(encoder):
    lines, strays = typed("ordinary.txt").read_text().splitlines(), []
    for settings in ({}, {"ordinary_text": False}):
        nlp, config = spacy_crup.load("blank:en"), {"components": {"linear_ner": settings}}
        spacy_crup.learn(nlp, typed("tech.jsonl"), config=config, measure=False)
        assert entities(nlp("We keep the sessions in MongoDB.")) == [("MongoDB", "TECH")]
        strays.append(sum(bool(doc.ents) for doc in nlp.pipe(lines)))
    assert strays[0] <= 2 < strays[1]


@pytest.mark.parametrize(("lang", "name"), [("en", ENCODER), ("de", MULTILINGUAL_ENCODER)])
def test_the_default_encoder_follows_the_language(lang, name, monkeypatch):
    def refuse(name, *arguments, **options):
        raise spacy_crup.CrupError(name)

    monkeypatch.setattr(model, "Checkpoint", refuse)
    with pytest.raises(spacy_crup.CrupError, match=name):
        spacy_crup.learn(spacy.blank(lang), typed("krankheit.jsonl"), measure=False)


def test_a_term_list_leads_to_unlisted_names_and_to_one_sense_of_a_term(encoder):
    nlp = spacy.blank("en")
    texts = [one.format(name="Anna", drug=drug) for one in SENTENCES for drug in DRUGS]
    texts += [f"The {vehicle} reached its top speed on the hill ." for vehicle in ("car", "train")]
    texts += ["He was addicted to speed and took it every night ."]
    terms = ["aspirin", "codeine", "warfarin", "speed"]
    report = spacy_crup.learn(nlp, terms=terms, labels="DRUG", text=list(map(nlp.make_doc, texts)))
    found = {find.text for find in report.comparison.terms.new}
    assert len(found & {"ibuprofen", "metformin", "amoxicillin"}) >= max(2, len(found) - 1)
    drug, other = nlp("She got hooked on speed and heroin."), nlp("Mind the speed limit.")
    assert ("speed", "DRUG") in entities(drug) and not other.ents
