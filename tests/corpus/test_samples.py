"""Every sample file, through the `convert` command."""

import json
import sys
from pathlib import Path

import pytest
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_crup.cli import main

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = {
    folder + name: expected
    for folder in ("", "wild/", "exports/")
    for name, expected in json.loads((INPUTS / folder / "expected.json").read_bytes()).items()
}
# Azure's format, which keeps all the labels in one file beside the texts, is not read.
EXPECTED["wild/azure"] = {
    "error_names": ["labels.json", "format is not known", "brat", "Label Studio"]
}


@pytest.mark.parametrize("name", EXPECTED)
def test_convert_gives_the_expected_result(name, tmp_path, monkeypatch, capsys):
    expected, output = EXPECTED[name], tmp_path / "out.spacy"
    monkeypatch.chdir(INPUTS)
    arguments = ["convert", name, "--output", str(output), *expected.get("options", [])]
    monkeypatch.setattr(sys, "argv", ["spacy-crup", *arguments])
    with pytest.raises(SystemExit) as exit_info:
        main()

    message = capsys.readouterr().err
    if "error_names" in expected:
        assert exit_info.value.code == 1
        assert all(part in message for part in expected["error_names"]), message
        assert not list(tmp_path.iterdir())
    else:
        assert exit_info.value.code == 0, message
        docs = list(DocBin().from_disk(output).get_docs(Vocab()))
        assert len(docs) == expected["texts"]
        assert [[e.text, e.label_] for doc in docs for e in doc.ents] == expected["entities"]
