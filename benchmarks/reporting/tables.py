"""One result as tables, for a terminal or for Markdown."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.metrics import summarize, summarize_by
from spacy_crup.report.layout import Table

_FIGURES = tomllib.loads(Path(__file__).with_name("figures.toml").read_text("utf-8"))
HEADINGS = {key: figure["heading"] for key, figure in _FIGURES.items()}
_FORMATS = {key: figure["format"] for key, figure in _FIGURES.items() if "format" in figure}
_BASELINE_NAMES = {"ruler": "Entity ruler", "ner": "spaCy's ner"}
_WIDEST_MATRIX = 8
_COSTS = {0.02: "Harmless: up to 2", 0.05: "2 to 5", 1.0: "Harmful: over 5"}


def markdown(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join([table.title, "", *(f"| {' | '.join(line)} |" for line in cells)])


def show(figure: Mapping[str, Any] | float | None, key: str = "f1") -> str:
    """A figure, or its mean ± standard deviation. One that was not measured is left blank."""
    if figure is None:
        return ""
    spread: Any = figure if isinstance(figure, Mapping) else {"mean": figure, "deviation": None}
    mean, deviation = spread["mean"], spread["deviation"]
    if key in _FORMATS:
        return f"{mean:.1f}" if key == "seconds" and mean < 10 else _FORMATS[key].format(mean)
    return f"{100 * mean:z.1f}" + ("" if deviation is None else f" ± {100 * deviation:.1f}")


def tabulate(
    title: str, heading: str, rows: Mapping[str, Mapping[str, Any]], keys: Iterable[str] = HEADINGS
) -> Table:
    """Named rows, with a column for each of `keys` that any of them has."""
    keys = [key for key in keys if any(row.get(key) is not None for row in rows.values())]
    cells = [[name, *(show(row.get(key), key) for key in keys)] for name, row in rows.items()]
    return Table(title, [heading, *(HEADINGS[key] for key in keys)], cells)


def timing_table(timings: Mapping[str, Any]) -> Table:
    """One of the speed benchmark's `tables`."""
    keys = [key for key in HEADINGS if key not in ("words", "seconds")]
    return tabulate(timings["title"], "Pipeline", {r["name"]: r for r in timings["rows"]}, keys)


def tables_of(result: Mapping[str, Any]) -> list[Table]:
    title = f"{result['protocol']}, {result['corpus']} {result['split']}, {result['method']}"
    return _BUILDERS[result["protocol"]](result, title)


def suite_tables(results: Sequence[Mapping[str, Any]], title: str) -> list[Table]:
    """The means, and for each regime the labels: the first method in full, and the others' F1."""
    regimes: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for result in results:
        ours = result.get("name") or ", ".join([str(result["component"]), *result["changes"]])
        names = _BASELINE_NAMES | {"ours": ours, "update": f"{ours} by update"}
        for row in (*result["by_label"], *result["means"]):
            label = f"{row['label']} ({row['corpus']})" if "label" in row else "Mean"
            regimes[row["regime"]].setdefault(names[row["method"]], {})[label] = row
    means: dict[str, Any] = {}
    tables = []
    for regime, methods in regimes.items():
        means |= {f"{name}, {regime}": rows["Mean"] for name, rows in methods.items()}
        (first, rows), *others = methods.items()
        own = tabulate(f"{regime}: {first}", "Label", rows, ("f1", "precision", "recall", "strays"))
        header = [*own.header, *(f"F1, {name}" for name, _ in others)]
        cells = [
            [*row, *(show(o.get(row[0], {}).get("f1")) for _, o in others)] for row in own.rows
        ]
        tables.append(Table(own.title, header, cells))
    return [tabulate(title, "Method", means), *tables]


def _trust(result: Mapping[str, Any], title: str) -> list[Table]:
    groups = defaultdict(list)
    for row in result["corrections"]:
        groups[f"{row['group']}, {row['kind']}"].append(row)
    corrections = {
        name: {
            "corrections": len(rows),
            "refused": sum(row["refused"] for row in rows),
            "mended": fmean(row["mended"] for row in rows),
            "mean_lost": fmean(row["lost"] for row in rows),
            "most_lost": max(row["lost"] for row in rows),
        }
        for name, rows in (groups | {"All": result["corrections"]}).items()
        if rows
    }
    sittings = summarize(result["sittings"], ("at_once", "in_sittings", "lost"))
    tables = [
        tabulate("Typed examples", "File", {row["file"]: row for row in result["typed"]}),
        tabulate("Single corrections", "Mistake", corrections),
        tabulate("100 mentions in four sittings", "Label", {"DRUG": sittings} if sittings else {}),
    ]
    return [table for table in tables if table.rows]


def _schema(result: Mapping[str, Any], title: str) -> list[Table]:
    called_once = [run for run in result["schema_5"] if "by_threshold" in run]
    steps = [step for run in called_once for step in run["by_threshold"]]
    thresholds: dict[str, Mapping[str, Any]] = {
        str(row["threshold"]): {key: row[key]["mean"] for key in row.keys() & HEADINGS}
        for row in summarize_by(steps, ["threshold"], HEADINGS)
    }
    if called_once:
        best = fmean(run["best_macro_f1"] for run in called_once)
        thresholds["Each label's best"] = {"macro_f1": best}
    bins = _pooled_bins([one for run in called_once for one in run["bins"]])
    tables = [
        tabulate("Schema-5", "Corpus", _with_mean(result["schema_5"])),
        tabulate("Schema-5 at one threshold for all labels", "Threshold", thresholds),
        tabulate("Schema-5's mentions by their confidence", "Range", bins),
        tabulate("Schema-100", "Corpus", _with_mean(result["schema_100"])),
        tabulate("Neighbours", "Loss", {row["name"]: row for row in result["neighbours"]}),
        tabulate("100 mentions in four calls", "Label", _with_mean(result["calls"])),
        tabulate("Corrections in a row", "Label", _with_mean(result["corrections"])),
    ]
    return [table for table in tables if table.rows]


def _with_mean(runs: Sequence[Mapping[str, Any]]) -> dict[str, Mapping[str, Any]]:
    """A row for each corpus or label, and their mean. Deviations are over the samples."""
    name = "{label} ({corpus})" if any("label" in run for run in runs) else "{corpus}"
    named = [{"sample": 0, **run, "name": name.format_map(run)} for run in runs]
    rows = {row["name"]: row for row in summarize_by(named, ["name"], HEADINGS)}
    means = [
        {key: row[key]["mean"] for key in row.keys() & HEADINGS}
        for row in summarize_by(named, ["sample"], HEADINGS)
    ]
    return {**rows, "Mean": summarize(means, HEADINGS)} if len(rows) > 1 else {**rows}


def _pooled_bins(bins: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, float]]:
    rows = {}
    for ends in sorted({tuple(one["range"]) for one in bins}):
        own = [one for one in bins if tuple(one["range"]) == ends]
        counts = [one["entities"] for one in own]
        rows["{:.1f} to {:.1f}".format(*ends)] = {"entities": sum(counts)} | {
            key: fmean([one[key] for one in own], counts) for key in ("confidence", "precision")
        }
    return rows


def _verdict(result: Mapping[str, Any], title: str) -> list[Table]:
    by_cost: dict[str, Counter[str]] = {name: Counter() for name in _COSTS.values()}
    advised = defaultdict(list)
    for row in result["lessons"]:
        name = next(name for limit, name in _COSTS.items() if row["cost"] <= limit)
        by_cost[name].update(["lessons", row["status"]])
        if "advice" in row:
            advised[row["advice"]].append(row)
    keys = ("lessons", "safe", "draft", "damaged")
    verdicts = {name: {key: own[key] for key in keys} for name, own in by_cost.items() if own}
    followed = {advice: _followed(rows) for advice, rows in advised.items()}
    estimates = {"natural-50": _estimates(result["estimates"])} if result["estimates"] else {}
    tables = [
        tabulate("Verdicts, by the most F1 that an old label lost", "Loss", verdicts),
        tabulate("Following the advice", "Advice", followed),
        tabulate("The estimate of a new label's F1", "Examples", estimates),
    ]
    return [table for table in tables if table.rows]


def _followed(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    return {
        "lessons": len(rows),
        "f1_before": fmean(row["f1"] for row in rows),
        "f1_after": fmean(row["followed"]["f1"] for row in rows),
        "old_lost": fmean(row["cost"] for row in rows),
        "old_lost_after": fmean(row["followed"]["cost"] for row in rows),
    }


def _estimates(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    return {
        "lessons": len(rows),
        "f1": fmean(row["f1"] for row in rows),
        "estimate": fmean(row["estimate"] for row in rows),
        "error": fmean(abs(row["estimate"] - row["f1"]) for row in rows),
        "width": fmean(row["interval"][1] - row["interval"][0] for row in rows),
        "covered": fmean(row["interval"][0] <= row["f1"] <= row["interval"][1] for row in rows),
    }


def _surface(result: Mapping[str, Any], title: str) -> list[Table]:
    rows = {run["kind"]: run for run in result["runs"]}
    return [tabulate("Text as it comes", "Kind", rows, ("f1", "precision", "recall"))]


def _distill(result: Mapping[str, Any], title: str) -> list[Table]:
    rows = {f"{run['label']} ({run['corpus']})": run for run in result["runs"]}
    means = {key: figure["mean"] for key, figure in result["summary"].items()}
    return [tabulate(title, "Label", rows | {"Mean": means})]


def _slices(result: Mapping[str, Any], title: str) -> list[Table]:
    steps = {str(step["step"]): step for step in result["steps"] if "f1" in step}
    tables = [tabulate(title, "Step", steps | {"Overall": result["summary"]})]
    for run in result["runs"] if len(result["labels"]) <= _WIDEST_MATRIX else ():
        rows = [
            [str(step["step"]), *(show(step["per_label"].get(label)) for label in run["order"])]
            for step in run["steps"]
            if "f1" in step
        ]
        tables.append(Table("F1 of each type after each step", ["Step", *run["order"]], rows))
    return tables


def _few_shot(result: Mapping[str, Any], title: str) -> list[Table]:
    tables = [
        tabulate(f"{title}, {one['shots']}-shot", "Step", {str(s["step"]): s for s in one["steps"]})
        for one in result["by_shots"]
    ]
    summaries = {str(one["shots"]): one["summary"] for one in result["by_shots"]}
    return [*tables, tabulate("The last step, and means from step 2 on", "Shots", summaries)]


def _add_label(result: Mapping[str, Any], title: str) -> list[Table]:
    rows = {str(row["wanted"] or "all"): row for row in result["by_mentions"]}
    if result["old_f1_before"] is not None:
        rows = {"before": {"old_f1": result["old_f1_before"]}} | rows
    return [tabulate(f"{title}, on {result['base']}", "Wanted", rows)]


def _summary(result: Mapping[str, Any], title: str) -> list[Table]:
    return [tabulate(title, "Types", {str(len(result["labels"])): result["summary"]})]


def _confidence(result: Mapping[str, Any], title: str) -> list[Table]:
    bins = {"{:.1f} to {:.1f}".format(*one["range"]): one for one in result["bins"]}
    return [*_summary(result, title), tabulate("Calibration", "Range", bins)]


def _suggest(result: Mapping[str, Any], title: str) -> list[Table]:
    rows = {
        f"{row['budget']} {row['choice']}" if row["budget"] else "none": row
        for row in result["by_choice"]
    }
    return [tabulate(title, "Texts added", rows)]


def _prototypes(result: Mapping[str, Any], title: str) -> list[Table]:
    rows = [[str(s["step"]), f"{s['mean']:.3f}", f"{s['variance']:.4f}"] for s in result["steps"]]
    return [Table(title, ["Step", "Mean distance", "Variance"], rows)]


_BUILDERS: dict[str, Callable[[Mapping[str, Any], str], list[Table]]] = {
    "suite": lambda result, title: suite_tables([result], title),
    "trust": _trust,
    "schema": _schema,
    "surface": _surface,
    "verdict": _verdict,
    "distill": _distill,
    "slices": _slices,
    "greedy": _slices,
    "holding": _slices,
    "few-shot": _few_shot,
    "add-label": _add_label,
    "supervised": _summary,
    "online": _summary,
    "confidence": _confidence,
    "suggest": _suggest,
    "prototypes": _prototypes,
    "synthetic": _summary,
}
PROTOCOLS = tuple(_BUILDERS)
