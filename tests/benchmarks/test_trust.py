import json

import pytest
import spacy
from spacy.tokens import Doc

from benchmarks.ours import Ours
from benchmarks.protocols import trust
from spacy_crup import CrupError
from tests.benchmarks.conftest import benchmark
from tests.support.tiny import MENTIONS, toy_docs, write_columns


def ruler(**terms):
    nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": term} for label in terms for term in terms[label]]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


@pytest.fixture
def flawed(tmp_path):
    """A base that misses Chen and takes the shop for a place."""
    people = [name for name in MENTIONS["PER"] if name != "Chen"]
    ruler(PER=people, LOC=[*MENTIONS["LOC"], "shop"]).to_disk(tmp_path / "flawed")
    return str(tmp_path / "flawed")


def test_a_mistake_is_its_labels_only_one_in_the_text():
    nlp = ruler(A=["x"])
    cases = [("x x", "O O"), ("x y", "B-A I-A"), ("x", "B-A"), ("x", "O"), ("y", "B-A"), ("x", "O")]
    docs = [Doc(nlp.vocab, words=words.split(), ents=tags.split()) for words, tags in cases]
    found = trust.find_mistakes(nlp, docs, ["A"], 1)
    assert found == [("false alarm", "A", docs[3]), ("miss", "A", docs[4])]


@pytest.mark.parametrize("learning", ["mends", "forgets", "refuses"])
def test_corrections_tell_mending_from_damage(experiment, corpora, flawed, monkeypatch, learning):
    def learn(self, docs, labels):
        assert len(docs) == 1 and {e.label_ for e in docs[0].ents} <= set(labels)
        if learning == "refuses":
            raise CrupError("No.")
        known = {"PER": MENTIONS["PER"], "LOC": MENTIONS["LOC"]}
        self.nlp = ruler(**known) if learning == "mends" else ruler(PER=["nobody"])

    monkeypatch.setattr(Ours, "learn", learn)
    setup = experiment(corpus=corpora)
    rows = trust.run_trust(setup, flawed, ["stock-corrections"], corrections=1)["corrections"]
    rows = {row["kind"]: row for row in rows}
    assert (rows["false alarm"]["label"], rows["miss"]["label"]) == ("LOC", "PER")
    miss, before = rows["miss"], rows["miss"]["f1_before"]
    assert 0 < before < 1
    assert (miss["mended"], miss["refused"]) == (learning == "mends", learning == "refuses")
    lost = {"mends": before - 1, "forgets": before, "refuses": 0}[learning]
    assert miss["lost"] == pytest.approx(lost, abs=1e-5)


def test_sittings_share_out_the_same_texts(experiment, corpora, flawed, monkeypatch):
    lessons = []
    monkeypatch.setattr(trust, "_SITTING_MENTIONS", 5)
    monkeypatch.setattr(Ours, "learn", lambda self, docs, labels: lessons.append(docs) or {})
    trust.run_trust(experiment(corpus=corpora), flawed, ["sittings"], samples=1)
    whole, *parts = lessons
    assert [doc.text for part in parts for doc in part] == [doc.text for doc in whole]
    assert [sum(len(doc.ents) for doc in part) for part in parts] == [5] * 4


def test_the_command_runs_every_part_and_resumes(
    corpora, stock, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(trust, "_MENTIONS_BEFORE_CORRECTING", 2)
    monkeypatch.setattr(trust, "_SITTING_MENTIONS", 5)
    vocab = spacy.blank("en").vocab
    typed = write_columns(tmp_path / "own.conll", toy_docs(vocab, 30, ["DRUG"]))
    write_columns(tmp_path / "own_test.conll", toy_docs(vocab, 20, ["DRUG"], seed=1))
    (tmp_path / "lines.txt").write_text("we gave Chen some aspirin today .\nthe shop\n")
    flags = [corpora, "--base", stock, "--encoder", tiny_encoder, "--work", tmp_path / "work"]
    flags += ["--typed", typed, "--ordinary", tmp_path / "lines.txt", "--test-limit", 30]
    flags += ["--corrections", 1, "--samples", 1]
    printed = benchmark("trust", *flags, "-o", tmp_path / "trust.json")
    assert all(title in printed for title in ("Typed", "Single corrections", "four sittings"))
    written = (tmp_path / "trust.json").read_text()
    assert str(tmp_path.parent) not in written
    (row,) = (result := json.loads(written))["typed"]
    assert (row["marked_lines"], row["lines"]) == (1, 2)
    assert row["f1"] > 0.5 and row["strays"] > 0
    assert row["lost"] == pytest.approx(row["old_f1_before"] - row["old_f1"], abs=1e-5)
    assert "DRUG" in {row["group"] for row in result["corrections"]}

    monkeypatch.setattr(Ours, "learn", None)
    benchmark("trust", *flags, "--part", "typed", "--part", "sittings", "-o", tmp_path / "again")
    again = json.loads((tmp_path / "again").read_text())
    assert (again["typed"], again["sittings"]) == (result["typed"], result["sittings"])
