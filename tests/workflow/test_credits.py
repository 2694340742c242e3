"""However a pipeline is made, it credits its base and its encoder, and does not pass for them."""

import shutil
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.cli.train import train
from spacy.tokens import DocBin

import spacy_crup
from tests.support.tiny import toy_docs
from tests.support.training import teach, update

ADD_LABEL = Path(__file__).parents[2] / "configs" / "add_label.cfg"
BASE = {"name": "core", "version": "3.8.0", "author": "Its makers", "license": "MIT"}
CREDIT = {"name": "xx_core-3.8.0", "author": "Its makers", "license": "MIT"}
FILES = {"LICENSE": "The base's licence.", "LICENSES_SOURCES": "The base's sources."}


@pytest.fixture
def base(tmp_path):
    nlp = spacy.blank("xx")
    nlp.meta |= BASE | {"sources": [{"name": "A treebank"}], "performance": {"ents_f": 0.9}}
    nlp.to_disk(folder := tmp_path / "base")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def encoder(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    return str(folder)


def learned(base, encoder):
    teach(nlp := spacy_crup.load(base), "PER", encoder=encoder)
    return nlp


def updated(base, encoder):
    nlp = spacy.load(base)
    nlp.add_pipe("linear_ner", config={"model": {"encoder": {"name": encoder}}})
    update(nlp, "PER", None, texts=8)
    return nlp


def learned_again(base, encoder):
    learned(base, encoder).to_disk(first := base.with_name("first"))
    shutil.rmtree(base)
    teach(nlp := spacy.load(first), "LOC")
    return nlp


def optimized(base, encoder):
    spacy_crup.optimize(nlp := learned(base, encoder))
    return nlp


def distilled(base, encoder):
    nlp, config = learned(base, encoder), {"distill": {"epochs": 1, "min_steps": 1}}
    return spacy_crup.distill(nlp, toy_docs(nlp.vocab, 20, []), config=config, measure=False).nlp


def check(folder, license):
    meta = srsly.read_json(folder / "meta.json")
    assert [meta[key] for key in BASE] == ["pipeline", "0.0.0", "", license]
    encoder = {"name": "encoder", "license": "Apache-2.0"}
    assert meta["sources"] == [{"name": "A treebank"}, CREDIT, encoder]
    assert license in (folder / "LICENSE").read_text()
    text = (folder / "LICENSES_SOURCES").read_text()
    assert [text.count(one) for one in (*FILES.values(), "END OF TERMS")] == [1, 1, 1]
    return meta


@pytest.mark.parametrize("make", [learned, updated, learned_again, optimized, distilled])
def test_the_result_credits_its_parts(make, base, encoder, tmp_path):
    make(base, encoder).to_disk(tmp_path / "out")
    meta = check(tmp_path / "out", "MIT" if make is distilled else "MIT AND Apache-2.0")
    assert not meta["performance"]


def test_so_does_that_of_spacy_train(base, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_crup.pipeline.model.default_encoder", lambda lang: encoder)
    DocBin(docs=toy_docs(spacy.vocab.Vocab(), 8, ["PER"])).to_disk(data := tmp_path / "data.spacy")
    paths = {"paths.base": str(base), "paths.train": str(data), "paths.dev": str(data)}
    overrides = paths | {"nlp.lang": "xx", "training.max_steps": 1}
    train(ADD_LABEL, tmp_path / "out", overrides=overrides)
    check(tmp_path / "out" / "model-best", "MIT AND Apache-2.0")


def test_the_user_s_own_name_and_licence_stay(base, encoder, tmp_path):
    own = {"name": "drugs", "author": "The user"}
    (nlp := spacy.load(base)).meta.update(own)
    teach(nlp, "PER", encoder=encoder)
    (first := tmp_path / "first").mkdir()
    (first / "LICENSE").write_text("The user's terms.")
    nlp.to_disk(first)
    assert (first / "LICENSE").read_text() == "The user's terms."
    teach(nlp := spacy.load(first), "LOC")
    nlp.to_disk(tmp_path / "second")
    assert own.items() <= nlp.meta.items() and CREDIT in nlp.meta["sources"]
    assert "The user's terms." in (tmp_path / "second" / "LICENSES_SOURCES").read_text()


def test_a_package_of_ours_is_a_base_like_any_other(base, encoder, tmp_path):
    (nlp := learned(base, encoder)).meta.update(name="drugs", version="1.0.0", author="The user")
    nlp.to_disk(package := tmp_path / "xx_drugs-1.0.0")
    teach(nlp := spacy.load(package), "LOC")
    assert (nlp.meta["name"], nlp.meta["author"]) == ("pipeline", "")
    assert nlp.meta["sources"][-1]["author"] == "The user"


def test_a_link_among_the_licence_files_is_not_copied(base, encoder, tmp_path):
    (private := tmp_path / "private").write_text("Zyxqwvut")
    (base / "NOTICE").symlink_to(private)
    assert b"Zyxqwvut" not in updated(base, encoder).to_bytes()
