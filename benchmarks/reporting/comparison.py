"""Several results of one scenario side by side, with how each was measured."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.experiment import Result
from benchmarks.metrics import summarize
from benchmarks.reporting.results import Scenario, across_seeds, joint_for, name_of
from benchmarks.reporting.tables import HEADINGS, markdown, show, suite_tables, tables_of
from spacy_crup.report.layout import Table

#: The steps at which the CRUP paper reports its long sequences.
_QUOTED_STEPS = {19: 18, 66: 60}
_LONGEST_LISTED = 8
_SLICE_FIGURES = ("f1", "macro_f1", "af1", "mean_f1", "forgetting")
_SLICED = ("slices", "greedy", "holding")
_QUALIFIERS = dict.fromkeys(_SLICED, "step {}") | {"few-shot": "{}-shot"}


def comparison_rows(
    scenario: Scenario, results: Sequence[Result], everything: Sequence[Result]
) -> list[dict[str, Any]]:
    """A figure's key may say after an @ at which step, shots or mentions it was taken.

    Results that differ only in their seed share a row.
    """
    if scenario.protocol not in _FIGURES:
        return []

    def figures_of(result: Result) -> dict[str, Any]:
        row = _FIGURES[scenario.protocol](result)
        if scenario.protocol in _SLICED and (joint := joint_for(result, everything)):
            row["gap"] = joint["summary"]["f1"]["mean"] - result["summary"]["f1"]["mean"]
        return row

    return [
        {"name": name_of(own[0]), **_pooled(list(map(figures_of, own))), "run": _conditions(*own)}
        for own in across_seeds(results)
    ]


def to_markdown(
    scenario: Scenario,
    results: Sequence[Result],
    everything: Sequence[Result],
    kept: slice = slice(None),
) -> str:
    rows = comparison_rows(scenario, results, everything)
    if rows:
        tables = [_table(scenario, rows)]
    elif scenario.protocol == "suite":
        tables = suite_tables(results, f"**{scenario.title}**")
    else:
        tables = [
            table._replace(title=f"{table.title} ({name_of(one)}; {_conditions(one)})")
            for one in results
            for table in tables_of(one)
        ]
    commands = (f"# {name_of(r)}: {describe_origin(r)}\n{r.get('command')}" for r in results)
    details = ["<details><summary>Commands and hardware</summary>", "", "```sh", *commands, "```"]
    return "\n\n".join([*map(markdown, tables[kept]), "\n".join(details), "</details>"])


def quoted_tables(scenario: Scenario) -> Iterator[dict[str, Any]]:
    published = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))
    return (one for one in published["tables"] if (*one["scenario"], "test", "") == scenario)


def quoted_rows(scenario: Scenario) -> list[dict[str, Any]]:
    """The papers' test scores, as rows like those of a comparison."""
    return [
        {"name": f"*{name} (quoted: {table['paper']})*"}
        | {key: figure / 100 for key, figure in zip(table["figures"], figures, strict=True)}
        for table in quoted_tables(scenario)
        for name, figures in table["rows"].items()
    ]


def _pooled(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The only row as it is, or else the spread of the rows' means."""
    if len(rows) == 1:
        return rows[0]
    means = [{k: v["mean"] if isinstance(v, dict) else v for k, v in row.items()} for row in rows]
    return summarize(means, rows[0])


def _table(scenario: Scenario, rows: Sequence[Mapping]) -> Table:
    keys = dict.fromkeys(key for row in rows for key in row if key not in ("name", "run"))
    figures = [key for key in keys if any(row.get(key) is not None for row in rows)]
    shown = [*rows, *(row for row in quoted_rows(scenario) if not set(row).isdisjoint(figures))]
    cells = [
        [row["name"], *(show(row.get(k), k.partition("@")[0]) for k in figures), row.get("run", "")]
        for row in shown
    ]
    headings = [_heading(key, scenario.protocol) for key in figures]
    return Table(f"**{scenario.title}**", ["Method", *headings, "Run"], cells)


def _heading(key: str, protocol: str) -> str:
    figure, _, place = key.partition("@")
    where = _QUALIFIERS.get(protocol, "{} mentions").format(place)
    return f"{HEADINGS[figure]}, {where}" if place else HEADINGS[figure]


def _slices(result: Result) -> dict[str, Any]:
    types, steps = len(result["labels"]), {step["step"]: step for step in result["steps"]}
    columns = [("f1", step) for step in range(1, types)] if types <= _LONGEST_LISTED else []
    if types in _QUOTED_STEPS:
        columns = [(key, _QUOTED_STEPS[types]) for key in ("f1", "af1")]
    # A paper's config forgets the old types, so its F1 cannot show whether the new one is learned.
    if result.get("config") and types <= _LONGEST_LISTED:
        columns += [("newest_held_f1", step) for step in range(1, types + 1)]
    row = {f"{key}@{step}": steps.get(step, {}).get(key) for key, step in columns}
    keys = (*_SLICE_FIGURES, *(["mean_macro_f1"] if result["protocol"] == "greedy" else []))
    return row | {key: result["summary"].get(key) for key in (*keys, "seconds")}


def _few_shot(result: Result) -> dict[str, Any]:
    summaries = {one["shots"]: one["summary"] for one in result["by_shots"]}
    most = max(summaries)
    row = {"base_f1_before": summaries[most]["base_f1_before"]}
    for key in ("mean_f1", "base_f1"):
        row |= {f"{key}@{shots}": summary[key] for shots, summary in summaries.items()}
    return row | {f"{key}@{most}": summaries[most].get(key) for key in ("recognized", "seconds")}


def _add_label(result: Result) -> dict[str, Any]:
    return {"old_f1_before": result["old_f1_before"]} | {
        f"{key}@{row['wanted'] or 'all'}": row.get(key)
        for key in ("f1", "agreement", "old_f1", "seconds")
        for row in result["by_mentions"]
    }


def _summary(result: Result) -> dict[str, Any]:
    return {key: result["summary"].get(key) for key in HEADINGS if key != "mentions"}


def _conditions(result: Result, *others: Result) -> str:
    limit = result["base"]["limit"] if result["protocol"] == "few-shot" else result["limit"]
    orders = result.get("orders", 1)
    samples = max((row["samples"] for row in result.get("by_mentions", ())), default=0)
    parts = [
        (result["encoder"] or "").rpartition("/")[2],
        limit and f"up to {limit:,} sentences a task",
        result["scored_sentences"] and f"{result['scored_sentences']:,} scored",
        orders > 1 and f"{orders} orders",
        (samples := result.get("samples", samples)) > 1 and f"{samples} samples",
        f"{1 + len(others)} seeds" if others else f"seed {result['seed']}",
    ]
    return ", ".join(filter(None, parts))


def describe_origin(result: Result) -> str:
    hardware = result["hardware"]
    threads = f"{hardware['threads']} thread{'s' * (hardware['threads'] != 1)}"
    commit = result.get("commit") and f"commit {result['commit']}"
    return ", ".join(filter(None, [hardware["gpu"], hardware["cpu"], threads, commit]))


_FIGURES = {
    **dict.fromkeys(_SLICED, _slices),
    "few-shot": _few_shot,
    "add-label": _add_label,
    "supervised": _summary,
    "online": _summary,
    "confidence": _summary,
}
