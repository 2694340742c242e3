"""No command writes into a model, puts the user's text in one, or replaces another's report."""

import shutil
import sys

import pytest
import spacy

from spacy_crup.terminal.quoting import join_command
from tests.support.training import contents

GOLD = '{"text": "Ann took codeine.", "spans": [{"start": 9, "end": 16, "label": "DRUG"}]}'


@pytest.fixture
def folder(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spacy.blank("xx").to_disk("base")
    shutil.copytree(tiny_encoder, "hub")
    (tmp_path / "gold.jsonl").write_text(GOLD)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "learn base gold.jsonl -o out --html out/page.html",
        "learn base gold.jsonl -o out --html out",
        "learn base gold.jsonl -o page/out --html page",
        "learn base gold.jsonl -o out --html base/page.html",
        "learn blank:xx gold.jsonl -o base/vocab/out",
        "learn blank:xx gold.jsonl -o hub/out --encoder hub",
        "learn hub gold.jsonl -o out --html hub/page.html",
        "optimize base --text gold.jsonl -o out --html out/page.html",
        "distill base gold.jsonl -o out --html out/page.html",
        "evaluate hub gold.jsonl --html hub/page.html",
        "compare base hub gold.jsonl --html hub/page.html",
        "labels remove hub DRUG -o hub/out",
        "import hub -o hub/out",
        "suggest hub gold.jsonl -o hub/next.jsonl",
        "apply hub gold.jsonl -o hub/found.jsonl",
        "convert gold.jsonl -o base/gold.spacy",
        "train-prior gold.jsonl -o base/prior.safetensors",
    ],
)
def test_an_output_inside_a_model_is_refused(command, cli, folder):
    before = contents(folder)
    status, _, errors = cli(*command.split())
    assert status == 1
    assert "must stay as it is" in errors or "for the model alone" in errors
    assert contents(folder) == before


def test_only_the_same_command_replaces_a_report(cli, folder):
    page = ["gold.jsonl", "--html", "page.html"]
    assert [cli("compare", "base", "base", *page)[0] for _ in range(2)] == [0, 0]
    before = contents(folder)
    status, _, errors = cli("evaluate", "base", *page)
    assert (status, contents(folder)) == (1, before)
    assert "page.html already exists, and is not a report of `evaluate`" in errors


@pytest.mark.parametrize(
    ("platform", "word", "quoted"),
    [
        ("linux", "my model", "'my model'"),
        ("win32", r"C:\models\drugs-2", r"C:\models\drugs-2"),
        ("win32", "R&D", '"R&D"'),
        ("win32", "my model\\", r'"my model\\"'),
        ("win32", '"A,B",C', '"""A,B"",C"'),
        ("win32", "a %PATH% b", '"a "^%"PATH"^%" b"'),
    ],
)
def test_a_suggested_command_is_quoted_for_the_shell(platform, word, quoted, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert join_command(["learn", word]) == f"learn {quoted}"
