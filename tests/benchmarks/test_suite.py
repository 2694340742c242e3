import json
import shutil

import pytest
import spacy
from spacy.tokens import Doc

from benchmarks.dataset import Dataset, count_mentions
from benchmarks.protocols import suite, teaching
from spacy_crup import CrupError
from tests.benchmarks.conftest import benchmark
from tests.support.tiny import toy_docs


class Recorder:
    def learn(self, docs, labels):
        self.docs = docs
        return {}


def texts(docs):
    return {doc[0].text for doc in docs}


def test_picked_texts_all_hold_the_label_and_natural_ones_come_in_order():
    pool, method = toy_docs(spacy.blank("en").vocab, 200, ["DRUG", "PER"]), Recorder()
    suite.picked_10(method, pool, "DRUG", "blank:en")
    assert [count_mentions([doc]) for doc in method.docs] == [{"DRUG": 1}] * 10
    suite.natural_50(method, pool, "DRUG", "blank:en")
    assert [doc.text for doc in method.docs] == [doc.text for doc in pool[: len(method.docs)]]
    assert count_mentions(method.docs) == {"DRUG": 50} != count_mentions(method.docs[:-1])


def test_pools_and_scored_texts_follow_the_protocol(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "_SCORED_WORDS", 12)
    for part in ("train", "dev", "test"):
        (tmp_path / f"{part}.txt").write_text("".join(f"{part}{n} B-A\n\n" for n in range(15)))
    records = (
        {"text": str(n), "spans": [{"start": 0, "end": len(str(n)), "label": "A"}]}
        for n in range(655)
    )
    (tmp_path / "food_data.jsonl").write_text("\n".join(map(json.dumps, records)))

    def split(corpus, name):
        return map(texts, suite.pool_and_scored(Dataset(tmp_path), corpus, name))

    pool, scored = split("crossner_ai", "test")
    assert (len(pool), len(scored), {text[:4] for text in scored}) == (30, 12, {"test"})
    rest, held_out = split("crossner_ai", "dev")
    assert (rest | held_out, len(rest), len(held_out)) == (pool, 20, 10)
    assert {text[:5] for text in next(split("stackoverflow", "test"))} == {"train"}
    assert list(split("food", "test")) == [set(map(str, r)) for r in (range(649), range(649, 655))]


def test_the_command_reports_each_method_and_resumes(corpora, stock, tiny_encoder, tmp_path):
    flags = [corpora, "--base", stock, "--encoder", tiny_encoder, "--work", tmp_path / "work"]
    flags += ["--labels", "DRUG,drugs:LOC", "--regime", "picked-10"]
    first = benchmark("suite", *flags, "--samples", 1, "--method", "ruler", "-o", tmp_path / "a")
    flags += ["--set", "baseline.epochs=2", "--samples", 2, "-o", tmp_path / "suite.json"]
    second = benchmark("suite", *flags)
    assert (first.count("ruler: 1"), second.count("ruler: 1"), second.count("ner: 1")) == (2, 2, 4)

    written = (tmp_path / "suite.json").read_text()
    assert str(tmp_path.parent) not in written
    result = json.loads(written)
    for mean in result["means"]:
        f1s = [run["f1"] for run in result["runs"] if run["method"] == mean["method"]]
        assert mean["f1"]["mean"] == pytest.approx(sum(f1s) / 4, abs=1e-5)
    rows = {row["method"]: row for row in result["by_label"] if row["label"] == "DRUG"}
    assert rows["ruler"]["precision"]["mean"] == 1
    assert rows["ours"]["f1"]["mean"] > 0.3
    # The toy OntoNotes has the same sentences as the scored file, and so each hit is a stray.
    mentions = count_mentions(Dataset(corpora / "drugs").part("test"))["DRUG"]
    hits = rows["ruler"]["recall"]["mean"] * mentions
    expected = 1000 * hits / result["ordinary_words"]
    assert rows["ruler"]["strays"]["mean"] == pytest.approx(expected, rel=1e-4)

    (page := tmp_path / "page.md").write_text("<!-- results: suite.json --><!-- end -->")
    benchmark("report", tmp_path, "--document", page)
    updated = "linear_ner, baseline.epochs=2 by update"
    assert f"| Strays | F1, {updated} | F1, Entity ruler | F1, spaCy's ner |" in page.read_text()
    assert "| Mean |" in page.read_text()


def test_the_regimes_without_annotations(
    corpora, stock, tiny_encoder, prior, tmp_path, monkeypatch
):
    monkeypatch.setattr(teaching, "_ANSWERS", 12)
    flags = [corpora, "--base", stock, "--encoder", tiny_encoder, "--work", tmp_path / "work"]
    flags += ["--labels", "DRUG", "--set", f"prior={prior}", "-o", tmp_path / "suite.json"]
    benchmark("suite", *flags, *(f"--regime={name}" for name in list(suite.REGIMES)[3:]))
    runs = json.loads((tmp_path / "suite.json").read_text())["runs"]
    assert [(run["regime"], run["method"], run["sentences"]) for run in runs] == [
        ("terms-20", "ours", 0),
        ("terms-20", "ruler", 5),
        ("taught-50", "ours", 12),
        ("random-50", "ours", 12),
    ]
    assert runs[1]["f1"] == 1 and min(run["recall"] for run in runs) > 0.3


def test_gold_follows_a_long_text_into_its_passages():
    doc = Doc.from_docs(toy_docs(spacy.blank("en").vocab, 60, ["DRUG"]))
    passages = list(teaching._passages([doc], "DRUG"))
    marked = [text[start:end] for text, own in passages for start, end, _ in own]
    assert len(passages) > 2 and marked == [entity.text for entity in doc.ents]


def test_without_ontonotes_strays_are_left_out_with_a_note(experiment, corpora, stock, tmp_path):
    shutil.copytree(corpora / "drugs", tmp_path / "drugs")
    setup = experiment(corpus=tmp_path, log=(lines := []).append)
    result = suite.run_suite(setup, stock, ["ruler"], ["drugs"], ["picked-10"])
    assert "strays are not measured" in lines[0]
    assert (result["means"][0]["samples"], "strays" in result["means"][0]) == (3, False)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"labels": ["DRUGS"]}, "no label 'DRUGS'"),
        ({"labels": ["book"]}, "benchmarks fetch crossner_literature"),
        ({"labels": ["drugs:DOSE"]}, "10 mentions of DOSE: there are only 0"),
        ({"regimes": ["taught-50"], "methods": ["ner"]}, "ner cannot learn from taught-50"),
        ({"regimes": ["picked"]}, "no regime 'picked'"),
    ],
)
def test_a_bad_choice_is_refused(experiment, corpora, stock, choice, message):
    with pytest.raises(CrupError, match=message):
        suite.run_suite(experiment(corpus=corpora), stock, **choice)


def test_distilling_is_scored_against_the_teacher(corpora, stock, tiny_encoder, tmp_path):
    (student := tmp_path / "a.cfg").write_text("[distill]\nmin_steps = 30\nordinary_text = false\n")
    flags = [corpora, "--base", stock, "--encoder", tiny_encoder, "--work", tmp_path / "work"]
    flags += ["--labels", "DRUG", "--student", student, "-o", tmp_path / "distill.json"]
    assert "Student's F1" in benchmark("distill", *flags)
    written = (tmp_path / "distill.json").read_text()
    assert str(tmp_path.parent) not in written
    (run,) = json.loads(written)["runs"]
    assert min(run["teacher_f1"], run["student_f1"]) > 0.5
    assert run["lost"] == pytest.approx(run["teacher_f1"] - run["student_f1"], abs=1e-5)
    assert abs(run["old_lost"]) < 0.2
