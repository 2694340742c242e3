"""With pretrained MiniLM, a few examples carry over to names that were never seen."""

import pytest
import spacy

import spacy_crup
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
    config = {"learn": {"epochs": 8, "batch_texts": 8}}
    for label in ("PER", "DRUG"):
        docs = annotated(nlp.vocab, label)
        spacy_crup.learn(
            nlp, docs, component=component, encoder=encoder, config=config, measure=False
        )
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("The doctor prescribed naproxen to Laura Wilson after the accident.")
    assert entities(doc) == [("naproxen", "DRUG"), ("Laura Wilson", "PER")]
