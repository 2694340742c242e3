import json
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from weasel.util import load_project_config

from benchmarks.commands.app import app
from benchmarks.dataset import Dataset
from benchmarks.reporting.comparison import comparison_rows, quoted_rows
from benchmarks.reporting.papers import papers_table
from benchmarks.reporting.results import Scenario, read_results, scenario_of
from spacy_crup import CrupError
from tests.benchmarks.conftest import benchmark

ROOT = Path(__file__).parents[2]
RUNS = {
    "slices-ours": "slices --labels PER,LOC --orders 2 --component crup_ner",
    "slices-joint": "slices --labels PER,LOC --method joint --component crup_ner",
    "supervised": "supervised --method bert-tagger --name Tagger",
    "confidence": "confidence --split dev --component crup_ner",
    "online": "online --top 1 --component crup_ner",
    "few-shot": "few-shot --groups 'PER LOC/DRUG' --shots 2 --base-set learn.epochs=2",
    "prototypes": "prototypes --component crup_ner",
    "synthetic": "synthetic --shots 2 --component fscil_crf_ner --set inversion_steps=2",
}


@pytest.fixture(scope="module")
def results(toy_corpus, tiny_encoder, tmp_path_factory):
    folder, work = tmp_path_factory.mktemp("results"), tmp_path_factory.mktemp("work")
    shared = [toy_corpus, "--encoder", tiny_encoder, "--work", work, "--cache", work, "--limit", 40]
    shared += ["--set", "learn.epochs=8", "--set", "learn.learn_rate=0.005"]
    for name, command in RUNS.items():
        benchmark(*shlex.split(command), *shared, "--output", folder / f"{name}.json")
    return folder


def test_results_say_how_they_were_made_and_hold_no_path_or_text(results, tmp_path_factory):
    for path in results.glob("*.json"):
        assert str(tmp_path_factory.getbasetemp()) not in path.read_text()
        assert "Alice" not in path.read_text()
    result = json.loads((results / "slices-ours.json").read_text())
    assert result["command"].startswith("python -m benchmarks slices toy --labels PER,LOC --orders")
    assert (result["limit"], result["learn"]["epochs"], result["orders"]) == (40, 8, 2)
    assert bool(result["commit"]) == (ROOT / ".git").exists()
    assert result["summary"]["f1"]["deviation"] is not None


def test_the_summary_has_the_gap_to_joint_training_and_plots(results, tmp_path):
    pytest.importorskip("matplotlib")
    benchmark("report", results, "--output", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    joint, ours = next(one["rows"] for one in summary if one["protocol"] == "slices")
    assert ours["gap"] == pytest.approx(joint["f1"]["mean"] - ours["f1"]["mean"], abs=1e-5)
    plotted = {path.name.partition("-toy")[0] for path in tmp_path.glob("*.png")}
    assert plotted == {"slices", "confidence", "online", "few-shot", "prototypes", "synthetic"}


def test_runs_that_differ_only_in_their_seed_share_a_row(results):
    first = json.loads((results / "supervised.json").read_text())

    def rerun(flags, f1):
        summary = first["summary"] | {"f1": {"mean": f1, "deviation": None}}
        return first | {"command": f"{first['command']} {flags}", "summary": summary}

    runs = [rerun(f"--seed {seed}", f1) for seed, f1 in enumerate((0.5, 0.6, 0.7))]
    pooled, other = comparison_rows(scenario_of(first), [*runs, rerun("--coarse", 0.1)], [])
    assert pooled["f1"] == pytest.approx({"mean": 0.6, "deviation": 0.1})
    assert pooled["run"].endswith("3 seeds")
    assert other["f1"]["mean"] == 0.1


def test_only_a_documents_marked_regions_are_rewritten(results, tmp_path):
    document = tmp_path / "page.md"
    document.write_text("Before\n<!-- results: supervised.json -->stale<!-- end -->\nAfter\n")
    with pytest.raises(CrupError, match="does not match"):
        benchmark("report", results, "--document", document, "--check")
    benchmark("report", results, "--document", document)
    benchmark("report", results, "--document", document, "--check")
    text = document.read_text()
    assert text.startswith("Before\n") and text.endswith("<!-- end -->\nAfter\n")
    assert "| Tagger |" in text and "stale" not in text and "quoted" not in text
    document.write_text("<!-- results: unmeasured-*.json --><!-- end -->")
    with pytest.raises(CrupError, match="no benchmark result"):
        benchmark("report", results, "--document", document)


def test_papers_are_quoted_for_their_own_settings_only():
    assert quoted_rows(Scenario("slices", "fewnerd", 66, "test", ""))[-1] == {
        "name": "*CRUP (quoted: Liu et al. 2024)*",
        "af1@60": pytest.approx(0.111),
    }
    assert quoted_rows(Scenario("slices", "fewnerd", 20, "test", "")) == []
    assert quoted_rows(Scenario("slices", "fewnerd", 66, "dev", "")) == []


def test_a_papers_figure_stands_beside_the_best_result_of_each_kind():
    (recorded,) = read_results(ROOT / "benchmarks" / "results", ["slices-conll-crup.json"])

    def result(af1, **fields):
        summary = recorded["summary"] | {"af1": {"mean": af1, "deviation": None}}
        return recorded | {"summary": summary, "encoder": "owner/tiny"} | fields

    baselines = [result(0.5, method="ewc", name="EWC"), result(0.6, method="cope", name="CoPE")]
    table = papers_table([result(0.9), *baselines, result(0.2, config="crup_published.cfg")])
    assert table.rows[0][2:] == ["73.2", "20.0 (tiny)", "90.0 (tiny)", "60.0 (CoPE, tiny)"]


def test_the_projects_commands_parse_and_its_workflows_exist():
    project = load_project_config(ROOT, overrides={"vars.mirror": "a b", "vars.limit": 7})
    commands = {command["name"]: command for command in project["commands"]}
    assert {step for steps in project["workflows"].values() for step in steps} == set(commands)
    group = get_command(app)
    for script in (script for command in commands.values() for script in command["script"]):
        unquoted = script.replace('--mirror "a b"', "")  # `fetch` takes these quotes off itself.
        assert not {"'", '"'} & set(unquoted), "Windows passes quotes on as text."
        if script.startswith("python -m benchmarks "):
            name, *arguments = shlex.split(script)[3:]
            given = group.commands[name].make_context(name, arguments).params
            assert given.get("mirror", "a b") == "a b"
            assert given.get("limit", 7) == 7 or "assets/sample" in script


def test_the_sample_corpus_has_four_types():
    labels = Dataset(ROOT / "assets" / "sample").choose_labels(None)
    assert sorted(labels) == ["DATE", "ORG", "PERSON", "PLACE"]
