"""Which raw texts to annotate next."""

import json

import pytest
import spacy
import torch

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.corpus import read_corpus, read_texts
from spacy_crup.nn.tags import begin_tag
from spacy_crup.pipeline.decoding import Decoder
from tests.support.tiny import entities
from tests.support.training import toy_texts


@pytest.fixture(scope="module")
def component():
    """Suggesting sees only a component's confidences, so one will do."""
    return "linear_ner"


@pytest.fixture(scope="module")
def trained_folder(trained_folders, component):
    return trained_folders[component]


@pytest.fixture(scope="module")
def shared(trained_folder):
    return spacy.load(trained_folder)


@pytest.fixture
def doubting(shared, monkeypatch):
    """A pipeline that is 30% in doubt whether the word `p30` is PER, and `l30` LOC."""

    def decode(decoder, docs, *, use_cache, on_marginals):
        for index, doc in enumerate(docs):
            marginals = torch.zeros(len(doc), 5)
            for token in doc:
                if token.text[1:].isdigit():
                    marginals[token.i, begin_tag("pl".index(token.text[0]))] = (
                        int(token.text[1:]) / 100
                    )
            on_marginals(index, [token.text for token in doc], marginals)
        return [[] for _ in docs]

    monkeypatch.setattr(Decoder, "__call__", decode)
    return shared


def suggested(nlp, texts, **options):
    return [record["text"] for record in spacy_crup.suggest(nlp, texts, **options)]


def test_the_most_doubtful_texts_come_first_and_each_word_is_asked_once(doubting):
    texts = ["nothing", "p90", "p45 again", "l30", "p45"]
    assert suggested(doubting, texts, count=3) == ["p45", "l30", "p90"]
    assert suggested(doubting, texts, count=1, labels=["LOC"]) == ["l30"]


def test_repeats_crowd_nothing_out(doubting):
    assert suggested(doubting, ["p50"] * 100 + ["p80"], count=2) == ["p50", "p80"]


def test_annotated_texts_and_their_near_duplicates_are_left_out(doubting):
    texts = ["we saw p50 there", "We saw p50 there!", "p90"]
    assert suggested(doubting, texts, exclude=texts[:1]) == ["p90"]


def test_a_guess_under_its_threshold_is_still_marked(shared, component, monkeypatch):
    monkeypatch.setitem(shared.get_pipe(component).thresholds, "LOC", 1.0)
    (record,) = spacy_crup.suggest(shared, ["yesterday Chen flew to Oslo ."])
    assert [span["label"] for span in record["spans"]] == ["PER", "LOC"]


def test_the_command_leaves_out_what_it_suggested_before(cli, trained_folder, tmp_path):
    (raw := tmp_path / "raw.txt").write_text("\n".join(toy_texts(30)))
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    assert cli("suggest", trained_folder, raw, "--count", 4, "-o", first)[0] == 0
    assert cli("suggest", trained_folder, raw, "--exclude", first, "-o", second)[0] == 0
    before, after = (set(read_texts(path)) for path in (first, second))
    assert len(before) == 4 and after and before.isdisjoint(after)


def test_bad_requests_are_refused(shared):
    with pytest.raises(CrupError, match="Cannot suggest texts for ORG"):
        spacy_crup.suggest(shared, ["text"], labels=["ORG"])
    with pytest.raises(CrupError, match="none here"):
        spacy_crup.suggest(spacy.blank("xx"), ["text"])
    with pytest.raises(CrupError, match="list or stream"):
        spacy_crup.suggest(shared, "text")


@pytest.mark.parametrize(("flags", "key"), [([], "spans"), (["--doccano"], "label")])
def test_what_the_command_writes_counts_only_once_it_is_reviewed(
    cli, trained_folder, shared, tmp_path, flags, key
):
    (raw := tmp_path / "raw.txt").write_text("\n".join(toy_texts(30)))
    output = tmp_path / "next.jsonl"
    assert cli("suggest", trained_folder, raw, "--count", 6, "-o", output, *flags)[0] == 0
    records = list(map(json.loads, output.read_text().splitlines()))
    assert [list(record) for record in records] == [["text", key, "unreviewed"]] * 6
    with pytest.raises(CrupError, match=r"6 left out.*nobody has reviewed"):
        spacy_crup.learn(shared, output)

    def read(rows):
        output.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return read_corpus(output, shared)

    with pytest.raises(CrupError, match=r"6 left out"):  # Through doccano, and never opened.
        read(record | {"id": number} for number, record in enumerate(records))

    corrected, accepted, confirmed = [record for record in records if record[key]][:3]
    corrected[key], accepted["answer"] = [], "accept"
    del confirmed["unreviewed"]
    corpus = read(records)
    guesses = [entities(shared(record["text"])) for record in (accepted, confirmed)]
    assert list(map(entities, corpus.docs)) == [[], *guesses]
    assert all(token.ent_iob for doc in corpus.docs for token in doc)
    assert [problem.kind for problem in corpus.problems].count("left-out") == 3
