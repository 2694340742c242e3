"""The manual's examples run as written, and the manual says what the code does."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy
from typer.main import get_command

from benchmarks.reporting.pages import fill_document
from spacy_crup.cli import app
from spacy_crup.encoding.settings import DEFAULT_ENCODER
from spacy_crup.pipeline.settings import LearnSettings
from spacy_crup.saved.settings import OF_CRUP, OF_FSCIL
from spacy_crup.workflow.learn.config import read_config
from tests.support.tiny import COMPONENTS

ROOT = Path(__file__).resolve().parents[1]
MANUAL = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, *sorted(ROOT.glob("benchmarks/*.md"))]


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", page, flags=re.DOTALL)


@pytest.fixture
def models():
    pytest.importorskip("en_core_web_sm")
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(DEFAULT_ENCODER, "config.json")
    except OSError as error:
        pytest.skip(f"The default encoder is neither cached nor reachable: {error}")


@pytest.fixture
def follow(cli, capsys, tmp_path, monkeypatch):
    """Run a page's blocks. A `text` block is part of what the command before it printed."""
    (tmp_path / "assets").mkdir()
    for path in (ROOT / "assets").glob("dishes*"):
        shutil.copy(path, tmp_path / "assets")
    monkeypatch.chdir(tmp_path)

    def run(page, languages=("sh", "python", "text", "json")):
        blocks, names, output = [one for one in blocks_of(page) if one[0] in languages], {}, ""
        assert "python" in dict(blocks)
        for language, code in blocks:
            if language == "python":
                exec(code, names)
                printed, shown = (
                    capsys.readouterr().out.splitlines(),
                    re.findall(r"^# (\W.*)", code, re.M),
                )
                # A better model may decide a close call otherwise, so one line may differ.
                assert not shown or sum(a != b for a, b in zip(printed, shown, strict=True)) <= (
                    len(shown) > 1
                )
            elif language == "text":
                assert " ".join(code.split()) in " ".join(output.split())
            elif language == "json":
                assert code in [path.read_text() for path in Path("assets").iterdir()]
            else:
                for arguments in commands_in(code):
                    status, output, errors = cli(*arguments)
                    assert status == 0, errors

    return run


def commands_in(code):
    lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["spacy-crup"]]


def test_the_readme_s_first_screen_runs_and_prints_what_it_shows(models, follow):
    follow((ROOT / "README.md").read_text().partition("\n## ")[0])


def test_the_tutorial_runs_and_prints_what_it_shows(models, follow):
    follow((ROOT / "docs" / "tutorial.md").read_text())


@pytest.mark.parametrize("name", ["adding-a-label.md", "reference.md"])
def test_the_python_examples_run(models, follow, name):
    follow((ROOT / "docs" / name).read_text(), ["python"])


def test_every_command_and_config_in_the_manual_is_accepted(tmp_path):
    blocks = [block for page in MANUAL for block in blocks_of(page.read_text())]
    commands = [one for kind, code in blocks if kind == "sh" for one in commands_in(code)]
    assert len(commands) > 20
    for arguments in commands:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("spacy-crup", arguments)
    for code in (code for kind, code in blocks if kind == "ini"):
        (tmp_path / "config.cfg").write_text(code)
        config = read_config(tmp_path / "config.cfg")
        spacy.blank("xx").add_pipe(config.factory, config=config.settings)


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
    section = (ROOT / "docs" / "reference.md").read_text()
    for other in set(COMPONENTS) - {component}:
        section = re.sub(rf"\n## {other}\n.*?(?=\n## |\Z)", "", section, flags=re.DOTALL)
    documented = dict(re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", section, re.M))
    nlp = spacy.blank("xx")
    nlp.add_pipe(component)
    settings = dict(nlp.get_pipe_config(component))
    settings = {name: settings[name] for name in settings.keys() - (OF_CRUP | OF_FSCIL).keys()}
    model = dict(settings.pop("model"))
    settings |= model.pop("encoder") | model
    settings |= LearnSettings().model_dump(mode="json")
    del settings["factory"], settings["@architectures"]
    assert {name: json.loads(documented[name]) for name in settings} == settings


@pytest.mark.parametrize("name", ["docs/results.md", "benchmarks/RESULTS.md"])
def test_the_benchmark_tables_are_those_of_the_result_files(name):
    page = ROOT / name
    assert fill_document(ROOT / "benchmarks" / "results", page, draw=False) == page.read_text()
