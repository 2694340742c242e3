"""A figure for the results of one scenario."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from benchmarks.experiment import Result
from benchmarks.reporting.results import Scenario, name_of
from spacy_crup.output import staged

_SMALL = 8
_LEGEND_WIDTH = 34
_MOST_MARKERS = 20


def plot(scenario: Scenario, results: Sequence[Result], path: Path) -> None:
    # A label with dollar signs is not a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(8.5, 4.4), layout="constrained")
        figure.suptitle(scenario.title)
        DRAWERS[scenario.protocol](figure, results)
        with staged(path) as scratch:
            figure.savefig(scratch, dpi=110, metadata={"Software": None})


def _by_step(figure: Figure, results: Sequence[Result]) -> None:
    axes = figure.subplots()
    for result in results:
        for part in result.get("by_shots", [result]):
            shots = f", {part['shots']}-shot" if "shots" in part else ""
            points = [(step["step"], step["f1"]) for step in part["steps"] if "f1" in step]
            _line(axes, name_of(result) + shots, points)
    online = results[0]["protocol"] == "online"
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _finish(axes, "Batches" if online else "Step", "F1 on the types so far")


def _by_mentions(figure: Figure, results: Sequence[Result]) -> None:
    left, right = figure.subplots(1, 2, sharex=True)
    for axes, key, heading in ((left, "f1", "New label's F1"), (right, "agreement", "Agreement")):
        for result in results:
            points = [(row["mentions"]["mean"], row[key]) for row in result["by_mentions"]]
            _line(axes, name_of(result), sorted(points, key=lambda point: point[0]))
        ticks = [row["mentions"]["mean"] for row in results[0]["by_mentions"]]
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        _finish(axes, "Mentions", heading, legend=axes is right)


def _calibration(figure: Figure, results: Sequence[Result]) -> None:
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="grey", label="perfect calibration")
    for result in results:
        points = [(100 * b["confidence"], {"mean": b["precision"]}) for b in result["bins"]]
        _line(axes, name_of(result), points)
    _finish(axes, "Confidence", "Precision")


def _prototypes(figure: Figure, results: Sequence[Result]) -> None:
    left, right = figure.subplots(1, 2)
    for result in results:
        steps = result["steps"]
        left.errorbar(
            [step["step"] for step in steps],
            [step["mean"] for step in steps],
            [math.sqrt(step["variance"]) for step in steps],
            marker="o",
            capsize=3,
            label=_wrapped(name_of(result)),
        )
    left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    left.set(xlabel="Step", ylabel="Distance among normalized prototypes")
    left.legend(fontsize=_SMALL)
    classes = results[0]["classes"]
    figure.colorbar(right.imshow(results[0]["distances"], vmin=0), ax=right, shrink=0.8)
    if len(classes) <= _MOST_MARKERS:
        right.set_xticks(range(len(classes)), classes, rotation=90, fontsize=_SMALL)
        right.set_yticks(range(len(classes)), classes, fontsize=_SMALL)
    right.set_title(f"Last step: {name_of(results[0])}", fontsize=_SMALL)


def _synthetic(figure: Figure, results: Sequence[Result]) -> None:
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    for axes, result in zip(panels, results, strict=True):
        for name, points in result["points"].items():
            kind, _, label = name.partition(" ")
            real = kind == "real"
            colours = ("silver", "black") if label == "O" else ("tab:blue", "tab:red")
            style: dict[str, Any] = {"marker": "o" if real else "x", "color": colours[not real]}
            xs, ys = ([point[axis] for point in points] for axis in (0, 1))
            axes.scatter(xs, ys, s=14, alpha=0.6, linewidths=0.8, label=name, **style)
        axes.set(xticks=[], yticks=[], xlabel="First two principal components")
        axes.set_title(name_of(result), fontsize=_SMALL)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _line(axes: Axes, name: str, points: Sequence[tuple[float, Mapping[str, Any]]]) -> None:
    """Means in percent, in a band of one standard deviation."""
    places = [place for place, _ in points]
    means = numpy.array([100 * figure["mean"] for _, figure in points])
    deviations = numpy.array([100 * (figure.get("deviation") or 0) for _, figure in points])
    marker = "*" if len(points) == 1 else "o" if len(points) <= _MOST_MARKERS else None
    size = 11 if len(points) == 1 else 4
    (line,) = axes.plot(places, means, marker=marker, markersize=size, label=_wrapped(name))
    band = (means - deviations, means + deviations)
    axes.fill_between(places, *band, color=line.get_color(), alpha=0.15, linewidth=0)


def _wrapped(name: str) -> str:
    return textwrap.fill(name, _LEGEND_WIDTH)


def _finish(axes: Axes, across: str, up: str, *, legend: bool = True) -> None:
    axes.set(xlabel=across, ylabel=up, ylim=(-2, 102))
    axes.grid(alpha=0.3)
    if legend:
        axes.legend(fontsize=_SMALL, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


DRAWERS: dict[str, Callable[[Figure, Sequence[Result]], None]] = {
    "slices": _by_step,
    "greedy": _by_step,
    "holding": _by_step,
    "few-shot": _by_step,
    "online": _by_step,
    "add-label": _by_mentions,
    "confidence": _calibration,
    "prototypes": _prototypes,
    "synthetic": _synthetic,
}
