import json

import spacy

from benchmarks.base_output import BaseOutput
from benchmarks.ours import Ours, Restarting
from benchmarks.protocols import schema, trust
from benchmarks.recipe import Recipe
from benchmarks.tasks import few_of_each
from tests.benchmarks.conftest import benchmark
from tests.support.tiny import toy_docs
from tests.support.training import marked, predictions


def test_a_text_is_taken_while_one_of_its_labels_has_too_few_mentions():
    vocab = spacy.blank("xx").vocab
    docs = [marked(vocab, text) for text in ("x/A x/A", "x", "x/A", "x/A y/B", "y/B", "y/B")]
    assert few_of_each(docs, 2) == [docs[0], docs[3], docs[4]]


def test_a_restarted_pipeline_learns_what_a_new_one_does(tiny_encoder):
    recipe = Recipe(encoder=tiny_encoder, lang="xx")
    new, used = Ours.blank(recipe, "xx"), Restarting(recipe, spacy.blank("xx"))
    used.learn(toy_docs(used.nlp.vocab, 9, ["PER"]), ["PER"])
    used.learner.thresholds["LOC"] = 1.0
    for method in (new, used.restart()):
        method.learn(toy_docs(method.nlp.vocab, 9, ["LOC"]), ["LOC"])
    assert predictions(used.nlp) == predictions(new.nlp)


def test_corrections_follow_the_model_and_count_those_that_hold(monkeypatch):
    class Forgetful:
        """Knows only the words of its last lesson."""

        def learn(self, docs, labels):
            self.nlp = spacy.blank("xx")
            patterns = [{"label": "A", "pattern": doc.ents[0].text} for doc in docs]
            self.nlp.add_pipe("entity_ruler").add_patterns(patterns)
            return {}

        predict = Ours.predict

    monkeypatch.setattr(trust, "_MENTIONS_BEFORE_CORRECTING", 1)
    base = spacy.blank("xx")
    pool = [marked(base.vocab, f"{word}/A") for word in "aabbcd"]
    row = trust.corrections_in_a_row(Forgetful, pool, BaseOutput(base, pool[:1]), "A", count=2)
    assert row == {
        "corrections": 2,
        "mended_at_once": 2,
        "holding": 1,
        "holding_by_weights": 1,
        "f1_before": 1,
        "f1_after": 0,
    }


def test_one_by_one_each_call_has_only_its_labels_texts(experiment, corpora, monkeypatch):
    lessons = []
    monkeypatch.setattr(Ours, "learn", lambda self, *lesson: lessons.append(lesson) or {})
    setup = experiment(corpus=corpora, lang="xx")
    schema.run_schema(setup, "blank:xx", ["one-by-one"], ["drugs"], samples=1)
    assert [labels for _, labels in lessons] == [["DRUG"], ["LOC"], ["PER"]]
    for docs, labels in lessons:
        assert all({entity.label_ for entity in doc.ents} == set(labels) for doc in docs)


def test_the_command_runs_every_part_and_resumes(corpora, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(trust, "_MENTIONS_BEFORE_CORRECTING", 2)
    monkeypatch.setattr(schema, "_THRESHOLDS", [0.1, 0.9])
    flags = [corpora, "--base", "blank:xx", "--encoder", tiny_encoder, "--work", tmp_path / "work"]
    flags += ["--corpora", "drugs", "--labels", "DRUG,drugs:LOC", "--samples", 1]
    flags += ["--corrections", 1, "--test-limit", 20, "--set", "prior=null"]
    printed = benchmark("schema", *flags, "-o", tmp_path / "first.json")
    titles = ("Schema-5", "threshold", "confidence", "Schema-100", "Neighbours", "four", "in a row")
    assert all(title in printed for title in titles)
    written = (tmp_path / "first.json").read_text()
    assert str(tmp_path.parent) not in written
    (row,) = (result := json.loads(written))["schema_5"]
    lenient, strict = row["by_threshold"]
    assert lenient["recall"] >= strict["recall"] and row["best_macro_f1"] >= lenient["macro_f1"]
    assert result["calls"][0]["mentions"] < 100  # All that the pool has.

    monkeypatch.setattr(Ours, "learn", None)
    benchmark("schema", *flags, "--part", "one-call", "--part", "calls", "-o", tmp_path / "again")
    again = json.loads((tmp_path / "again").read_text())
    assert (again["schema_5"][0]["bins"], again["calls"]) == (row["bins"], result["calls"])
