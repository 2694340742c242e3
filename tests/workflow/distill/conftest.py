import pytest
import spacy
from spacy.training import Example

import spacy_crup
from tests.support.tiny import toy_docs
from tests.support.training import teach

BRIEF = {"distill": {"min_steps": 60, "batch_size": 8, "epochs": 1, "ordinary_text": False}}


@pytest.fixture(scope="session")
def teacher_folder(stock, tiny_encoder, tmp_path_factory):
    """A tagger and a `ner` for PER and LOC, with inherited scores, that has learned DRUG."""
    nlp = spacy.load(stock)
    tagger = nlp.add_pipe("tagger", first=True, config={"model": {"tok2vec": {"depth": 1}}})
    tagger.initialize(lambda: [Example.from_dict(nlp.make_doc("a b"), {"tags": ["X", "Y"]})])
    nlp.meta["performance"] = {"tag_acc": 0.9, "ents_f": 0.8, "speed": 1000}
    teach(nlp, toy_docs(nlp.vocab, 80, ["DRUG"]), encoder=tiny_encoder)
    nlp.to_disk(folder := tmp_path_factory.mktemp("teacher"))
    return folder


@pytest.fixture(scope="session")
def teacher(teacher_folder):
    return spacy.load(teacher_folder)


@pytest.fixture(scope="session")
def raw_file(teacher, tmp_path_factory):
    lines = [doc.text for doc in toy_docs(teacher.vocab, 150, [], seed=3)]
    path = tmp_path_factory.mktemp("raw") / "raw.txt"
    path.write_text("\n".join([*lines, "the shop in Zyxwvu sells codeine ."]))
    return path


@pytest.fixture(scope="session")
def distilled(teacher, raw_file):
    return spacy_crup.distill(teacher, raw_file, config=BRIEF)
