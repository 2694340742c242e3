import shutil

import pytest
import spacy
from typer.testing import CliRunner

from benchmarks.commands.app import app
from benchmarks.experiment import Experiment
from benchmarks.recipe import Recipe
from tests.support.tiny import MENTIONS, toy_docs, write_columns


def benchmark(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(autouse=True)
def _ordinary_text_is_brief(brief_ordinary_text):
    """These tests are about the protocols, and each learns many times."""


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    folder, vocab = tmp_path_factory.mktemp("corpora") / "toy", spacy.blank("en").vocab
    folder.mkdir()
    for seed, (part, count) in enumerate({"train": 120, "dev": 60, "test": 45}.items()):
        write_columns(folder / f"{part}.txt", toy_docs(vocab, count, list(MENTIONS), seed))
    return folder


@pytest.fixture(scope="session")
def corpora(toy_corpus, tmp_path_factory):
    """A folder of corpora, in which the toy corpus stands for drugs and for OntoNotes."""
    folder = tmp_path_factory.mktemp("folder") / "corpora"
    for name in ("drugs", "ontonotes5"):
        shutil.copytree(toy_corpus, folder / name)
    return folder


@pytest.fixture
def experiment(toy_corpus, tiny_encoder, tmp_path):
    """Makes experiments on the toy corpus, with a short schedule, that share one work folder."""

    def make(*changes, component="crup_ner", corpus=toy_corpus, **fields):
        schedule = {"epochs": 15, "learn_rate": 0.005}
        return Experiment(
            corpus=corpus,
            configured=Recipe(component=component, encoder=tiny_encoder, learn=schedule),
            changes=changes,
            work=tmp_path / "work",
            **fields,
        )

    return make
