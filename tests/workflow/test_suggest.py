"""Which raw texts to annotate next."""

import json

import pytest
import spacy

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.corpus import read_corpus
from spacy_crup.pipeline.decoding import Found
from tests.support.tiny import entities
from tests.support.training import toy_texts


@pytest.fixture(scope="module")
def component():
    """Suggesting sees only a component's confidences, so one of the two will do."""
    return "fscil_crf_ner"


@pytest.fixture(scope="module")
def trained_folder(trained_folders, component):
    return trained_folders[component]


@pytest.fixture(scope="module")
def shared(trained_folder):
    return spacy.load(trained_folder)


@pytest.fixture
def doubting(shared, component, monkeypatch):
    """A pipeline that takes the word `p30` for PER, and `l30` for LOC, with confidence 0.3."""

    def predict(docs):
        guessed = ([token for token in doc if token.text[1:].isdigit()] for doc in docs)
        return [
            [Found(t.i, t.i + 1, "pl".index(t.text[0]), int(t.text[1:]) / 100) for t in tokens]
            for tokens in guessed
        ]

    monkeypatch.setattr(shared.get_pipe(component), "predict", predict)
    return shared


def suggested(nlp, texts, **options):
    return [record["text"] for record in spacy_crup.suggest(nlp, texts, **options)]


def test_the_most_doubtful_texts_come_first_and_each_mention_is_asked_once(doubting):
    texts = ["nothing", "p90", "p10 again", "l50", "p10"]
    assert suggested(doubting, texts, count=3) == ["p10", "l50", "p90"]
    assert suggested(doubting, texts, count=1, labels=["LOC"]) == ["l50"]


def test_repeats_crowd_nothing_out(doubting):
    assert suggested(doubting, ["p10"] * 100 + ["p80"], count=2) == ["p10", "p80"]


def test_a_guess_under_its_threshold_is_still_worth_asking_about(doubting, component, monkeypatch):
    monkeypatch.setitem(doubting.get_pipe(component).thresholds, "PER", 0.5)
    assert suggested(doubting, ["p90", "p20"], count=1) == ["p20"]


def test_bad_requests_are_refused(shared):
    with pytest.raises(CrupError, match="Cannot suggest texts for ORG"):
        spacy_crup.suggest(shared, ["text"], labels=["ORG"])
    with pytest.raises(CrupError, match="none here"):
        spacy_crup.suggest(spacy.blank("xx"), ["text"])
    with pytest.raises(CrupError, match="list or stream"):
        spacy_crup.suggest(shared, "text")


@pytest.mark.parametrize(("flags", "key"), [([], "spans"), (["--doccano"], "label")])
def test_the_command_writes_annotations_that_can_be_read_back(
    cli, trained_folder, shared, tmp_path, flags, key
):
    (tmp_path / "raw.txt").write_text("\n".join(toy_texts(30)))
    output = tmp_path / "next.jsonl"
    assert (
        cli("suggest", trained_folder, tmp_path / "raw.txt", "--count", 4, "-o", output, *flags)[0]
        == 0
    )
    records = list(map(json.loads, output.read_text().splitlines()))
    assert [list(record) for record in records] == [["text", key]] * 4
    docs = read_corpus(output, shared).docs
    assert list(map(entities, docs)) == [entities(shared(record["text"])) for record in records]
