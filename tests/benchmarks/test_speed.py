import json

import pytest
import spacy
from typer.testing import CliRunner

from spacy_crup import CrupError, learn
from spacy_crup.cli import app
from tests.benchmarks.conftest import benchmark
from tests.support.tiny import save_model, toy_docs, write_columns


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "toy"
    folder.mkdir()
    for seed, part in enumerate(["train", "test"]):
        docs = toy_docs(spacy.blank("en").vocab, 40, ["PER", "LOC"], seed)
        write_columns(folder / f"{part}.conll", docs)
    return folder


def test_the_speed_benchmark_runs_every_section(corpus, tiny_encoder, tmp_path, monkeypatch):
    pytest.importorskip("psutil")
    pytest.importorskip("onnxruntime")
    from benchmarks.speed import bench, race, sections, shipping

    def learn_briefly(nlp, docs, *, config, **options):
        schedule = {} if "linear_ner" in config["components"] else {"epochs": 1}
        learn(nlp, docs, config=config | {"learn": schedule}, **options)

    def run_briefly(command, *arguments):
        brief = tmp_path / "brief.cfg"
        brief.write_text("[distill]\nmin_steps = 10\nepochs = 1\nordinary_text = false\n")
        return run(command, *arguments, *["--config", brief] * (command == "distill"))

    monkeypatch.setattr(bench, "learn", learn_briefly)
    monkeypatch.setattr(sections, "_MANY_LABELS", 3)
    monkeypatch.setattr(sections, "_SCHEMA_LABELS", 3)
    monkeypatch.setattr(sections, "_DOCUMENT_WORDS", 30)
    monkeypatch.setattr(shipping, "_MENTIONS", 20)
    monkeypatch.setattr(shipping, "_run", run_briefly)
    monkeypatch.setattr(race, "_release_free_memory", lambda: None)
    save_model(tmp_path / "classifier", tags=["O", "B-PER", "I-PER"])
    baseline = spacy.blank("en")
    baseline.add_pipe("ner").add_label("ORG")
    baseline.initialize()
    baseline.to_disk(tmp_path / "baseline")

    benchmark(
        *("speed", corpus, "-o", tmp_path / "speed.json", "--encoder", tiny_encoder),
        *("--classifier", tmp_path / "classifier", "--baseline", tmp_path / "baseline"),
        *("--limit", 50, "--repeats", 1),
    )
    written = (tmp_path / "speed.json").read_text()
    result = json.loads(written)
    tables = {}
    for table in result["tables"]:
        tables.setdefault(table["section"], table["rows"])
    assert list(tables) == list(sections.SECTIONS)
    assert result["command"].startswith("python -m benchmarks speed toy ")
    assert str(tmp_path.parent) not in written
    assert result["hardware"]["threads"] >= 1
    assert tables["stock"][0]["speed_ratio"] == 1
    assert ["f1" in row for row in tables["stock"]] == [False, *[True] * 6]
    assert [row["name"] for row in tables["labels"]] == ["2 labels", "3 labels"]
    assert [row["name"] for row in tables["schema"]] == ["1 label", "3 labels"]
    assert [row["words"] for row in tables["length"]] == [10, 100]
    needs = [row["requirements"].removeprefix("spacy") for row in tables["shipping"]]
    assert needs == ["", ", spacy-crup", ", spacy-crup, onnxruntime", ""]
    documents, posts = (one["rows"] for one in result["tables"] if one["section"] == "shipping")
    assert [row["name"] for row in posts] == [row["name"] for row in documents]
    assert posts[0]["speed_ratio"] == 1
    assert all(0 < row["product_share"] < 1 for row in tables["products"])


def test_an_unknown_section_is_refused(corpus, tmp_path):
    with pytest.raises(CrupError, match="no section 'quick'"):
        benchmark("speed", corpus, "-o", tmp_path / "speed.json", "--section", "quick")
