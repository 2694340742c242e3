"""The exit status that CI reads, and the command that the verdict suggests."""

import json
import shlex
from pathlib import Path

import pytest
import spacy

from tests.support.tiny import toy_docs, write_columns

PEOPLE = {f"Person{number}": "PERSON" for number in range(10)}
PLACES = {f"Place{number}": "GPE" for number in range(10)}
PILLS = {f"Pill{number}": "DRUG" for number in range(10)}
FILLER = "and nothing else happened on that day or on the next one or on any other that week"


@pytest.fixture(scope="module")
def folder(ruler, tmp_path_factory):
    """The new model finds half of the pills, and has lost the places."""
    folder = tmp_path_factory.mktemp("gate")
    ruler(PEOPLE | PLACES | {"Act1": "LAW"}).to_disk(folder / "old")
    ruler(PEOPLE | dict([*PILLS.items()][:5]) | {"Act1": "LAW"}).to_disk(folder / "new")
    texts = [" ".join([*words, FILLER]) for words in zip(PILLS, PEOPLE, PLACES, strict=True)]
    rows = [{"text": text, "spans": [{"start": 0, "end": 5, "label": "DRUG"}]} for text in texts]
    (folder / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.mark.parametrize(
    ("command", "failure"),
    [
        ("compare old new gold.jsonl", None),
        ("compare old new gold.jsonl --protect PERSON", None),
        ("compare old new gold.jsonl --protect PERSON --max-drop 0 --min-f1 66", None),
        ("compare old new gold.jsonl --protect PERSON,GPE", "It lost 10 of 10 GPE entities"),
        ("compare old new gold.jsonl --protect LAW", "too little text was there to watch LAW"),
        ("compare old new gold.jsonl --protect PERSN", "no label PERSN to protect"),
        ("compare old new gold.jsonl --min-f1 67", "asks for 67, but DRUG scores 66.7"),
        ("compare old new gold.jsonl --labels GPE --min-f1 1", "DRUG was not measured"),
        ("compare old old gold.jsonl --min-f1 1", "no label was taught"),
        ("evaluate new gold.jsonl --min-f1 66", None),
        ("evaluate new gold.jsonl --min-f1 67", "DRUG scores 66.7"),
        ("evaluate new gold.jsonl --min-f1 66 --labels DRUG,PERSON", "PERSON scores 0.0"),
        ("evaluate new gold.jsonl --min-f1 66 --labels DRUG,PERSON --protect DRUG", None),
        ("evaluate new gold.jsonl --min-f1 66 --protect LAW", "LAW was not measured"),
    ],
)
def test_the_gate_fails_on_what_it_was_asked_to_cover(folder, cli, monkeypatch, command, failure):
    monkeypatch.chdir(folder)
    status, _, error = cli(*command.split())
    assert status == bool(failure)
    assert (failure or "") in " ".join(error.split())


@pytest.mark.parametrize(
    ("options", "message"), [("--min-f1 0.8", "write 80"), ("--protect DRUG", "with --min-f1")]
)
def test_a_gate_that_would_pass_anything_is_refused(folder, cli, options, message):
    status, _, error = cli("evaluate", folder / "new", folder / "gold.jsonl", *options.split())
    assert status == 2
    assert message in " ".join(error.replace("│", " ").split())


def test_learn_fails_on_damage_and_saves_all_the_same(trained_folders, cli, tmp_path):
    nlp = spacy.load(base := trained_folders["linear_ner"])
    write_columns(data := tmp_path / "places.conll", toy_docs(nlp.vocab, 60, ["LOC"], seed=7))
    data.write_text(data.read_text().replace("-LOC", "-TOWN"))
    status, out, error = cli("learn", base, data, "-o", tmp_path / "new")
    assert (status, out.split()[0]) == (1, "Damaged.")
    assert "was saved all the same" in " ".join(error.split())
    assert "TOWN" in spacy.load(tmp_path / "new").get_pipe("linear_ner").labels
    assert cli("learn", base, data, "-o", tmp_path / "other", "--protect", "PER")[0] == 0


def test_the_suggested_lesson_keeps_the_options_and_runs(tiny_encoder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in (("my file.conll", 8), ("dev.conll", 6), ("more.conll", 30)):
        write_columns(Path(name), toy_docs(spacy.vocab.Vocab(), count, ["PER", "LOC"], seed=count))
    options = ["--labels", "LOC", "--dev", "dev.conll", "--encoder", tiny_encoder, "--json"]
    _, out, _ = cli("learn", "blank:xx", "my file.conll", *options, "-o", "first")
    verdict = json.loads(out)["verdict"]
    assert "MORE is a file of further annotated texts" in verdict["advice"]
    status, out, _ = cli(*shlex.split(verdict["next_command"].replace("MORE", "more.conll"))[1:])
    report = json.loads(out)
    assert (status, list(report["new_labels"]), report["texts"]) == (0, ["LOC"], 6)
    assert report["examples"]["texts"] > 8
    assert spacy.load("first-2").get_pipe("linear_ner").labels == ("LOC",)
