"""With pretrained MiniLM, a few examples carry over to names that were never seen."""

from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import minibatch

import spacy_crup
from benchmarks.cache import sharing_features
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


@pytest.fixture(scope="module", autouse=True)
def _ordinary_text_is_encoded_once():
    with sharing_features(None):
        yield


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


def test_two_labels_in_turn_find_unseen_mentions(component, real_encoder, tmp_path):
    nlp = spacy_crup.load("blank:en")
    for label in ("PER", "DRUG"):
        docs = annotated(nlp.vocab, label)
        spacy_crup.learn(nlp, docs, component=component, measure=False)
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("The doctor prescribed naproxen to Laura Wilson after the accident.")
    assert entities(doc) == [("naproxen", "DRUG"), ("Laura Wilson", "PER")]


def typed(name):
    return Path(__file__).parents[1] / "assets" / "typed" / name


def test_a_dozen_typed_sentences_teach_each_component_a_label(real_encoder, component):
    nlp = spacy_crup.load("blank:en")
    report = spacy_crup.learn(nlp, typed("disease.jsonl"), component=component, measure=False)
    assert report.from_prior == ["DISEASE"]
    assert spacy_crup.evaluate(nlp, typed("disease_test.jsonl")).micro.f1 > 0.7


def test_the_default_model_credits_its_pinned_encoder_and_the_prior(
    real_encoder, component, tmp_path
):
    nlp = spacy.blank("xx")
    nlp.add_pipe(component, config={"model": {"encoder": {"name": ENCODER}}})
    doc = marked(nlp.vocab, "She has asthma/DISEASE .")
    nlp.update([Example(doc, doc)])
    nlp.to_disk(tmp_path)
    assert nlp.meta["license"] == "Apache-2.0 AND CC-BY-SA-4.0"
    assert nlp.meta["sources"][0]["revision"] == PINNED[ENCODER].revision
    text = (tmp_path / "LICENSES_SOURCES").read_text()
    for part in (
        "Few-NERD",
        "WNUT-17",
        "MultiCoNER",
        "Dialogue",
        "Copyright 2006 by Princeton",
        "Apache License",
    ):
        assert part in text


def test_touching_mentions_come_apart_without_an_example_of_that(real_encoder):
    nlp = spacy_crup.load("blank:en")
    docs = read_corpus(typed("touching.jsonl"), nlp).docs
    spacy_crup.learn(nlp, [doc for doc in docs if len(doc.ents) < 2], measure=False)
    found = nlp("Give heparin naproxen sertraline now, and valproic acid later.").ents
    assert [span.text for span in found] == ["heparin", "naproxen", "sertraline", "valproic acid"]


def test_ordinary_text_keeps_a_new_label_off_other_names(real_encoder):
    lines, strays = typed("ordinary.txt").read_text().splitlines(), []
    # No ordinary text ships for the second.
    for lang in ("en", "xx"):
        nlp = spacy.blank(lang)
        spacy_crup.learn(nlp, typed("tech.jsonl"), encoder=ENCODER, measure=False)
        assert entities(nlp("We keep the sessions in MongoDB.")) == [("MongoDB", "TECH")]
        strays.append(sum(bool(doc.ents) for doc in nlp.pipe(lines)))
    assert strays[0] <= 2 < strays[1]


def persons_found(nlp):
    texts = {
        "Lindqvist": "The board asked Lindqvist to resign.",
        "Tom Becker": "Tom Becker, a spokesman for the council, declined to comment.",
        "Rita Moreno": "Thanks to Rita Moreno for sending the invoice.",
        "Oduya": "Oduya said that the talks would go on.",
        "Helen Park": "The meeting was chaired by Helen Park.",
        "Marco": "I had lunch with Marco on Friday.",
    }
    return sum(entities(nlp(text)) == [(name, "PERSON")] for name, text in texts.items())


@pytest.mark.parametrize("case", [str, str.lower], ids=["cased", "lower-case"])
def test_ordinary_text_does_not_count_against_a_label_that_it_is_full_of(real_encoder, case):
    nlp, docs = spacy.blank("en"), []
    for gold in read_corpus(typed("person.jsonl"), nlp).docs:
        docs.append(doc := Doc(nlp.vocab, [case(token.text) for token in gold]))
        doc.set_ents([Span(doc, span.start, span.end, span.label) for span in gold.ents])
    spacy_crup.learn(nlp, docs, measure=False)
    assert persons_found(nlp) >= 5


def test_a_paper_s_component_learns_a_common_label_batch_by_batch(real_encoder, paper):
    nlp = spacy.blank("en")
    nlp.add_pipe(paper).add_label("PERSON")
    docs, optimizer = read_corpus(typed("person.jsonl"), nlp).docs, nlp.resume_training()
    for batch in minibatch([Example(nlp.make_doc(doc.text), doc) for doc in docs] * 10, 4):
        nlp.update(batch, sgd=optimizer)
    assert persons_found(nlp) >= 5


@pytest.mark.parametrize(("lang", "name"), [("en", ENCODER), ("de", MULTILINGUAL_ENCODER)])
def test_the_default_encoder_follows_the_language(lang, name, monkeypatch):
    def refuse(name, *arguments, **options):
        raise spacy_crup.CrupError(name)

    monkeypatch.setattr(model, "Checkpoint", refuse)
    with pytest.raises(spacy_crup.CrupError, match=name):
        spacy_crup.learn(spacy.blank(lang), typed("krankheit.jsonl"), measure=False)


def test_a_term_list_leads_to_unlisted_names_and_to_one_sense_of_a_term(real_encoder):
    nlp = spacy.blank("en")
    texts = [one.format(name="Anna", drug=drug) for one in SENTENCES for drug in DRUGS]
    texts += [f"The {vehicle} reached its top speed on the hill ." for vehicle in ("car", "train")]
    texts += ["He was addicted to speed and took it every night ."]
    terms = ["aspirin", "codeine", "warfarin", "speed"]
    report = spacy_crup.learn(nlp, terms=terms, labels="DRUG", text=list(map(nlp.make_doc, texts)))
    found = {find.text for find in report.comparison.terms.new}
    assert len(found & {"ibuprofen", "metformin", "amoxicillin"}) >= max(2, len(found) - 1)
    drug, other = nlp("She got hooked on speed and heroin."), nlp("We need to speed up.")
    assert ("speed", "DRUG") in entities(drug) and not other.ents


def test_labels_that_touch_and_nest_cost_the_earlier_ones_nothing(real_encoder):
    nlp, folder = spacy.blank("en"), Path(__file__).parents[1] / "assets" / "schema"
    scores = []
    for file, label in (("clinical", "DRUG"), ("dose", "DOSE"), ("prescription", "PRESCRIPTION")):
        spacy_crup.learn(nlp, folder / f"{file}.jsonl", labels=[label], measure=False)
        scores.append(spacy_crup.evaluate(nlp, folder / "clinical_test.jsonl", labels=["DRUG"]))
    assert scores[0].micro.f1 > 0.75
    assert [one.micro.f1 for one in scores] == pytest.approx([scores[0].micro.f1] * 3, abs=0.02)


@pytest.mark.parametrize(
    ("lesson", "kinds", "least"),
    [
        ("typed/disease", ["footnote", "hyphenation"], 0.85),
        ("surface/tickets_train", ["tickets"], 0.78),
    ],
)
def test_labels_are_found_in_markup_and_by_their_form(real_encoder, lesson, kinds, least):
    nlp, assets = spacy.blank("en"), Path(__file__).parents[1] / "assets"
    spacy_crup.learn(nlp, assets / f"{lesson}.jsonl", measure=False)
    for kind in kinds:
        assert spacy_crup.evaluate(nlp, assets / "surface" / f"{kind}_test.jsonl").micro.f1 > least
