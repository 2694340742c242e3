"""Result files to a summary folder, and into the marked regions of a document."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.experiment import Result, read_json, write_json, write_text
from benchmarks.reporting.comparison import comparison_rows, describe_origin, to_markdown
from benchmarks.reporting.papers import papers_table
from benchmarks.reporting.results import Scenario, by_scenario, read_results
from benchmarks.reporting.tables import markdown, timing_table
from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra

_OPENING = r"<!-- (?P<kind>results|means|labels|papers|plots|speed): (?P<patterns>[^>]+?) -->"
_TABLES = {"results": slice(None), "means": slice(1), "labels": slice(1, None)}
_REGION = re.compile(rf"(?P<opening>{_OPENING})(?:(?!<!--).)*<!-- end -->", re.DOTALL)


def write_summary(results_folder: Path, output: Path) -> str:
    """summary.json, summary.md and a plot for each scenario. Returns the Markdown."""
    results = read_results(results_folder)
    sections, summary = [], []
    for scenario, own in by_scenario(results).items():
        sections += [to_markdown(scenario, own, results), *_plot(scenario, own, output, output)]
        summary.append(scenario._asdict() | {"rows": comparison_rows(scenario, own, results)})
    text = "\n\n".join(sections) + "\n"
    write_json(output / "summary.json", summary)
    write_text(output / "summary.md", text)
    return text


def fill_document(results_folder: Path, document: Path, *, draw: bool = True) -> str:
    """The document with each region regenerated from the files that its patterns match.

    A region runs from `<!-- results: GLOB ... -->`, `<!-- plots: GLOB ... -->` or
    `<!-- speed: FILE -->` to `<!-- end -->`. In place of `results`, `means` keeps only the first
    of the suite's tables, `labels` the others, and `papers` gives one row for each paper.
    """
    text, everything = document.read_text(encoding="utf-8"), read_results(results_folder)
    if len(re.findall(_OPENING, text)) != len(_REGION.findall(text)):
        raise CrupError(f"{document} has a region that no <!-- end --> closes.")

    def fill(region: re.Match[str]) -> str:
        parts = [region["opening"]]
        if region["kind"] == "speed":
            result = read_json(results_folder / region["patterns"])
            parts.append(f"`{result['command']}`, on {describe_origin(result)}.")
            parts += (markdown(timing_table(timings)) for timings in result["tables"])
            return "\n\n".join([*parts, "<!-- end -->"])
        matching = read_results(results_folder, region["patterns"].split())
        if region["kind"] == "papers":
            return "\n\n".join([*parts, markdown(papers_table(matching)), "<!-- end -->"])
        for scenario, own in by_scenario(matching).items():
            if region["kind"] in _TABLES:
                parts.append(to_markdown(scenario, own, everything, _TABLES[region["kind"]]))
            else:
                folder = document.parent / "plots"
                parts += _plot(scenario, own, folder, document.parent, draw=draw)
        return "\n\n".join([*parts, "<!-- end -->"])

    return _REGION.sub(fill, text)


def _plot(
    scenario: Scenario, results: Sequence[Result], folder: Path, root: Path, *, draw: bool = True
) -> list[str]:
    """The Markdown, relative to `root`, that shows the scenario's plot, if it has one."""
    import_extra("matplotlib", extra="benchmark", purpose="Plotting")
    from benchmarks.reporting.plots import DRAWERS, plot

    if scenario.protocol not in DRAWERS:
        return []
    path = folder / (re.sub(r"\W+", "-", "-".join(map(str, scenario))).strip("-") + ".png")
    if draw:
        plot(scenario, results, path)
    return [f"![{scenario.title}]({path.relative_to(root).as_posix()})"]
