import html
import json
import re
import sys
from pathlib import Path

import pytest
from spacy.training import Example

from spacy_crup.cli import main
from spacy_crup.scoring import Counts
from spacy_crup.terminal.options import parse_labels
from spacy_crup.workflow.evaluate import evaluate, predict_entities

GOLD = [
    {"text": "Ann took Xanax.", "spans": [{"start": 9, "end": 14, "label": "DRUG"}]},
    {"text": "Bob took aspirin.", "spans": [{"start": 9, "end": 16, "label": "DRUG"}]},
    {"text": "Nothing happened.", "spans": []},
]


@pytest.fixture(scope="module")
def folder(ruler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    ruler({"Ann": "PERSON", "Bob": "PERSON"}).to_disk(folder / "old")
    ruler({"Ann": "PERSON", "Xanax": "DRUG"}).to_disk(folder / "new")
    (folder / "gold.jsonl").write_text("\n".join(map(json.dumps, GOLD)))
    (folder / "raw.txt").write_text("\n".join(row["text"] for row in GOLD))
    (folder / "long.txt").write_text("\n".join(f"Ann took {n} Xanax. Bob left." for n in range(6)))
    (folder / "empty.txt").write_text("Nothing happened.")
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", ["spacy-crup", *command.split(), *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_evaluate_scores_the_annotated_labels_only(run):
    status, out, _ = run("evaluate new gold.jsonl --json")
    drug = Counts(1, 0, 1).to_dict()
    assert status == 0
    assert json.loads(out) == {"per_label": {"DRUG": drug}, "micro": drug, "macro_f1": 2 / 3}


def test_evaluate_prints_a_table_of_the_chosen_labels(run):
    _, out, _ = run("evaluate new gold.jsonl --labels DRUG,PERSON")
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert "DRUG 100.0 50.0 66.7 2" in rows
    assert "(micro average) 50.0 50.0 50.0 2" in rows


def test_evaluate_lists_its_errors_in_every_medium(run, tmp_path):
    page = tmp_path / "errors.html"
    _, out, _ = run("evaluate new gold.jsonl --labels DRUG,PERSON --errors --html", page)
    rows = [line.strip() for line in out.splitlines() if line.strip()]
    assert rows[rows.index("False alarms (1)") : rows.index("Causes")] == [
        "False alarms (1)",
        "- [Ann | PERSON] took Xanax.",
        "rule: The ruler 'entity_ruler' found it.",
        "Misses (1)",
        "- Bob took [aspirin | DRUG].",
        "rule: No rule matches these words.",
    ]
    assert rows[-1].split()[-2:] == ["1", "1"]
    assert "Bob took <mark" in page.read_text(encoding="utf-8")
    (miss,) = json.loads(run("evaluate new gold.jsonl --errors --json")[1])["errors"]
    assert (miss["kind"], miss["index"], miss["start"], miss["text"]) == ("miss", 1, 9, "aspirin")


def test_evaluate_says_when_the_model_lacks_a_label(run):
    assert "has no label DRUG. Its labels are: PERSON." in run("evaluate old gold.jsonl")[2]


def test_evaluate_refuses_raw_text(run):
    status, _, error = run("evaluate new raw.txt")
    assert status == 1
    assert "raw.txt, line 1" in error


def test_predictions_keep_the_gold_tokens_and_see_no_gold(ruler):
    nlp = ruler({"Xanax": "DRUG"})
    annotation = {"words": ["Xa", "nax", "Xanax"], "spaces": [False, True, False]}
    annotation["entities"] = ["U-DRUG", "O", "O"]
    example = Example.from_dict(nlp.make_doc("Xanax Xanax"), annotation)
    assert predict_entities(nlp, [example.reference]) == [[(6, 11, "DRUG")]]
    assert evaluate(nlp, [example]).micro == Counts(0, 1, 1)


def test_labels_can_be_repeated_listed_or_quoted():
    assert parse_labels(["A, B", '"C, D"', "A"]) == ["A", "B", "C, D"]


def test_compare_prints_every_part_of_the_report(run):
    status, out, _ = run("compare old new gold.jsonl")
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert "DRUG 100.0 50.0 66.7 2 90.9" in rows
    assert "PERSON 66.7 2 1 0" in rows
    assert "Bob PERSON - 1" in rows
    assert "before [Bob | PERSON] took aspirin." in rows
    assert "Words a second" in out
    assert "DRUG is likely to score F1 13 to 96" in out


def test_every_medium_opens_with_the_verdict_and_a_command_that_runs(run, tmp_path):
    page = tmp_path / "page.html"
    verdict = json.loads(run("compare old new raw.txt --json --html", page)[1])["verdict"]
    command = "spacy-crup compare old new raw.txt MORE_TEXT"
    assert verdict["next_command"] == f"{command} --json --html {page}"
    assert "MORE_TEXT is a file of text that mentions DRUG" in verdict["advice"]
    opening = [*(verdict[key] for key in ("headline", "reason", "advice")), command]
    assert " ".join(run("compare old new raw.txt")[1].split()).startswith(" ".join(opening))
    text = html.unescape(re.sub("<.*?>", " ", page.read_text("utf-8").partition("</h1>")[2]))
    assert " ".join(text.split()).startswith(" ".join(opening))
    filled = verdict["next_command"].replace("MORE_TEXT", "gold.jsonl")
    assert run(filled.removeprefix("spacy-crup"))[0] == 0


def test_raw_and_annotated_files_can_be_mixed(run):
    (more := Path("more.txt")).write_text("Xanax helps Ann.")
    report = json.loads(run("compare old new --json gold.jsonl", more)[1])
    drug = report["new_labels"]["DRUG"]
    assert (report["texts"], drug["predictions"], drug["scores"]["precision"]) == (4, 2, 1)


@pytest.mark.parametrize(("limit", "expected"), [("33", 1), ("34", 0)])
def test_max_drop_sets_the_status_after_the_report_is_out(run, tmp_path, limit, expected):
    page = tmp_path / "report.html"
    status, out, error = run(f"compare old new long.txt --json --max-drop {limit} --html", page)
    assert status == expected
    assert ("PERSON lost 33.33" in error) == bool(expected)
    assert json.loads(out)["largest_loss"] == pytest.approx(100 / 3)
    assert "Xanax" in page.read_text(encoding="utf-8")


def test_max_drop_does_not_pass_when_it_cannot_judge(run):
    status, _, error = run("compare old new empty.txt --max-drop 5")
    assert status == 1
    assert "too little text was there to watch PERSON" in error
    assert run("compare old new raw.txt --max-drop nan")[0] == 2


def test_a_page_replaces_an_earlier_report_but_nothing_else(run, tmp_path):
    page = tmp_path / "report.html"
    assert [run("compare old new raw.txt --html", page)[0] for _ in range(2)] == [0, 0]
    page.write_text("mine")
    status, out, error = run("compare old new raw.txt --html", page)
    assert (status, out, page.read_text()) == (1, "", "mine")
    assert "already exists" in error
