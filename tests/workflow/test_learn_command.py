"""`spacy-crup learn`."""

import json

import pytest
import spacy
from spacy.vocab import Vocab

from spacy_crup.pipeline.learner import Learner
from tests.support.tiny import toy_docs, write_columns
from tests.support.training import QUICK, worst_f1


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, label in enumerate(["PER", "LOC"]):
        write_columns(tmp_path / f"{label}.conll", toy_docs(Vocab(), 50, [label], seed))
    settings = "".join(f"{name} = {value}\n" for name, value in QUICK.items())
    (tmp_path / "quick.cfg").write_text(f"[learn]\n{settings}")
    return tmp_path


def test_two_commands_make_a_model_with_two_labels(cli, folder, tiny_encoder):
    component = "crup_ner"
    first = ["--component", component, "--encoder", tiny_encoder, "--dev", "PER.conll"]
    status, table, log = cli(
        "learn", "blank:xx", "PER.conll", "-o", "one", "--config", "quick.cfg", *first
    )
    assert status == 0
    assert "PER" in table
    assert "Training: 100%" in log
    assert f"{component} learned PER" in log

    second = ["--json", "--html", "report.html", "--max-drop", 10]
    status, report, _ = cli(
        "learn", "one", "LOC.conll", "-o", "two", "--config", "quick.cfg", *second
    )
    assert status == 0
    assert {row["measure"] for row in json.loads(report)["retention"]} == {"agreement"}
    assert "LOC" in (folder / "report.html").read_text()
    assert worst_f1(spacy.load("two"), "PER LOC") > 0.85
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("blank:xx missing.jsonl -o out", "missing.jsonl: There is no such file"),
        ("blank:xx PER.conll -o out --dev missing", "missing: There is no such file"),
        ("blank:xx broken.jsonl -o out", "broken.jsonl"),
        ("blank:xx PER.conll -o taken", "taken already exists"),
        ("taken PER.conll -o taken/inner", "must stay as it is"),
        ("taken PER.conll -o out", "taken is not a model"),
        ("nowhere PER.conll -o out", "There is no model 'nowhere'"),
        ("xx_core_none_sm PER.conll -o out", "spacy download xx_core_none_sm"),
        ("blank:nolanguage PER.conll -o out", "Cannot load the pipeline"),
        ("blank:xx PER.conll -o out --encoder taken", "Could not load the model 'taken'"),
        ("blank:xx PER.conll -o out --component ner", "no component 'ner'"),
        ("blank:xx PER.conll -o out --labels ORG", "no mention of ORG"),
        ("blank:xx PER.conll -o out --config PER.conll", "Cannot read the config"),
        ("blank:xx PER.conll -o out --gpu-id 99", "Cannot use GPU 99"),
        ("blank:xx PER.conll -o out --html PER.conll/page.html", "Cannot create"),
    ],
)
def test_bad_input_is_refused_before_any_training(cli, folder, arguments, message, monkeypatch):
    (folder / "broken.jsonl").write_text('{"text": "Fine.", "spans": []}\n{"text": \n')
    (folder / "taken").mkdir()
    (folder / "taken" / "notes").write_text("mine")
    monkeypatch.setattr(Learner, "caching", lambda *arguments: pytest.fail("Training began."))
    before = sorted(folder.rglob("*"))
    status, output, errors = cli("learn", *arguments.split())
    assert (status, output) == (1, "")
    assert message in errors
    assert sorted(folder.rglob("*")) == before
