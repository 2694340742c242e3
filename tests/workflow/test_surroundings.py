"""Terminals, arguments and folders that are not as the command found or expected them."""

import io
import json
import os
import sys
from pathlib import Path

import pytest
import spacy

import spacy_crup
from spacy_crup.cli import main
from spacy_crup.workflow import check, load

RECORD = {"text": "Łódź 北京", "spans": [{"start": 0, "end": 4, "label": "地名"}]}
NOT_UTF8 = "caf\udce9"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.jsonl").write_text(json.dumps(RECORD))
    return tmp_path / "data.jsonl"


def test_output_in_a_narrow_encoding_has_replacements(data, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "argv", ["", "convert", str(data), "--lang", "xx", "-o", "北.spacy"])
    with pytest.raises(SystemExit) as stopped:
        main()
    stream.flush()
    assert stopped.value.code == 0
    assert rb"\u5730\u540d" in stream.buffer.getvalue()
    assert data.with_name("北.spacy").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["labels", "rename", "MODEL", "PER", NOT_UTF8, "-o", "out"],
        ["labels", "merge", "MODEL", "PER", "--into", NOT_UTF8, "-o", "out"],
        ["evaluate", NOT_UTF8, "data.jsonl"],
        ["check", "data.jsonl", "--lang", NOT_UTF8],
        ["check", "data.jsonl", "--encoding", NOT_UTF8],
    ],
    ids=range(5),
)
def test_an_argument_that_is_not_text_gets_a_message(cli, data, trained_folders, arguments):
    model = trained_folders["crup_ner"]
    status, _, errors = cli(*(model if one == "MODEL" else one for one in arguments))
    assert status == 1
    assert r"caf\udce9" in errors
    assert list(data.parent.iterdir()) == [data]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, file names must be Unicode.")
def test_a_file_whose_name_is_not_text_can_be_used(cli, data, trained_folders):
    model, odd = trained_folders["crup_ner"], data.rename(f"{NOT_UTF8}.jsonl")
    assert cli("compare", model, model, odd, "--html", f"{NOT_UTF8}.html")[0] == 0
    assert cli("apply", model, odd, "-o", "out.jsonl")[0] == 0
    assert json.loads(data.with_name("out.jsonl").read_text("utf-8"))["text"] == RECORD["text"]


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(data, monkeypatch):
    output, scan = data.with_name("out.spacy"), check.scan_corpus

    def scan_and_race(*arguments, **options):
        output.write_text("mine")
        return scan(*arguments, **options)

    monkeypatch.setattr(check, "scan_corpus", scan_and_race)
    with pytest.raises(spacy_crup.CrupError, match=r"appeared.*out-2\.spacy"):
        spacy_crup.convert(data, output, lang="xx")
    assert output.read_text() == "mine"
    assert spacy_crup.check(data.with_name("out-2.spacy"), lang="xx").texts == 1


def test_a_model_is_not_lost_to_a_folder_that_appeared_meanwhile(data):
    with pytest.raises(spacy_crup.CrupError, match="appeared"):
        load.save(spacy.blank("xx"), data.parent)
    assert data.exists()
    assert spacy.load(f"{data.parent}-2").lang == "xx"


def test_an_empty_folder_is_filled_where_renaming_cannot_replace_one(tmp_path, monkeypatch):
    def as_on_windows(source, target, replace=os.replace):
        if Path(target).is_dir():
            raise PermissionError("Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    (tmp_path / "out").mkdir()
    load.save(spacy.blank("xx"), tmp_path / "out")
    assert spacy.load(tmp_path / "out").lang == "xx"


def test_suggest_keeps_to_the_pipeline_s_longest_text(shared, monkeypatch):
    monkeypatch.setattr(shared, "max_length", 20)
    with pytest.raises(spacy_crup.CrupError, match=r"Text 2 has 30 characters.*limit is 20"):
        spacy_crup.suggest(shared, ["Alice left", "Alice " * 5])
