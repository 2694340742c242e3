"""The README's examples run as written, and the manual says what the code does."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy

from benchmarks.reporting.pages import fill_document
from spacy_crup.papers.training.schedule import Planner

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def hub():
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("dslim/bert-base-NER", "config.json")
    except OSError as error:
        pytest.skip(f"The README's model is neither cached nor reachable: {error}")


@pytest.fixture
def follow(cli, capsys, tmp_path, monkeypatch):
    """Run a page's blocks. A `text` block is part of what the command before it printed."""
    (tmp_path / "assets").mkdir()
    for path in (ROOT / "assets").glob("dishes*"):
        shutil.copy(path, tmp_path / "assets")
    monkeypatch.chdir(tmp_path)

    def run(page):
        blocks, names, output = re.findall(r"```(\w+)\n(.*?)```", page, flags=re.DOTALL), {}, ""
        assert {language for language, _ in blocks} >= {"sh", "python"}
        for language, code in blocks:
            if language == "python":
                exec(code, names)
                assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.M)
            elif language == "text":
                assert " ".join(code.split()) in " ".join(output.split())
            elif language == "json":
                assert code in [path.read_text() for path in Path("assets").iterdir()]
            else:
                for program, *arguments in map(shlex.split, code.splitlines()):
                    assert program == "spacy-crup"
                    status, output, errors = cli(*arguments)
                    assert status == 0, errors

    return run


def test_the_readme_example_runs_and_prints_what_it_shows(hub, follow):
    follow((ROOT / "README.md").read_text().partition("## Example")[2].partition("\n## ")[0])


def test_the_tutorial_runs_and_prints_what_it_shows(hub, follow):
    pytest.importorskip("en_core_web_sm")
    follow((ROOT / "docs" / "tutorial.md").read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text())  # Markup in code is no link.
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_is_documented_with_its_default(component):
    section = (ROOT / "docs" / "configuration.md").read_text()
    other = "fscil_crf_ner" if component == "crup_ner" else "crup_ner"
    section = re.sub(rf"\n## {other}\n.*?(?=\n## )", "", section, flags=re.DOTALL)
    documented = dict(re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", section, re.M))
    nlp = spacy.blank("xx")
    nlp.add_pipe(component)
    settings = dict(nlp.get_pipe_config(component))
    model = dict(settings.pop("model"))
    settings |= model.pop("encoder") | model
    settings |= Planner().model_dump(mode="json")
    del settings["factory"], settings["@architectures"]
    assert {name: json.loads(documented[name]) for name in settings} == settings


@pytest.mark.parametrize("name", ["benchmarks.md", "appendix.md", "shipping.md"])
def test_the_benchmark_tables_are_those_of_the_result_files(name):
    page = ROOT / "docs" / name
    assert fill_document(ROOT / "benchmarks" / "results", page, draw=False) == page.read_text()
