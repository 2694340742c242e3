import json

import pytest
import spacy
from typer.testing import CliRunner

from spacy_crup import CrupError
from spacy_crup.cli import app
from tests.support.tiny import write_columns


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_optimize_saves_and_reports(trained_folder, gold, tmp_path):
    text = write_columns(tmp_path / "gold.conll", gold)
    result = run("optimize", trained_folder, "-o", tmp_path / "fast", "--text", text, "--json")
    assert result.exit_code == 0
    rows = json.loads(result.stdout)["retention"]
    assert ("PER", "f1") in [(row["label"], row["measure"]) for row in rows]
    assert "times as fast" in result.stderr
    own, runtime = spacy.load(tmp_path / "fast").meta["requirements"]
    assert (own[:12], runtime) == ("spacy-crup>=", "onnxruntime>=1.20")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to optimize"),
        (["--text", "absent.txt"], "no such file"),
        (["--max-drop", "1"], "needs --text"),
    ],
)
def test_optimize_writes_nothing_on_bad_input(tmp_path, arguments, message):
    with pytest.raises(CrupError, match=message):
        run("optimize", "blank:en", "-o", tmp_path / "fast", *arguments)
    assert not list(tmp_path.iterdir())
