"""The options by which CI says what it needs, and the failures that they lead to."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from spacy_crup.errors import CrupError

if TYPE_CHECKING:
    from spacy_crup.report import Comparison


def _checked_points(points: float | None) -> float | None:
    # Nothing is greater than NaN, so that limit would pass every regression.
    if points is not None and math.isnan(points):
        raise typer.BadParameter("Give a number from 0 to 100.")
    return points


def _checked_f1(points: float | None) -> float | None:
    if points is not None and 0 < points < 1:
        raise typer.BadParameter(f"F1 runs from 0 to 100 here, so write {100 * points:g}.")
    return _checked_points(points)


_DROP_HELP = "Exit with status 1 if an old label loses more points than this, in any text."
_F1_HELP = "Exit with status 1 if a taught label's F1, from 0 to 100, is under this."
_PROTECT_HELP = "The old labels that must be shown to hold. Others may change."
MaxDrop = Annotated[
    float | None,
    Option(metavar="POINTS", min=0, max=100, callback=_checked_points, help=_DROP_HELP),
]
MinF1 = Annotated[
    float | None, Option(metavar="N", min=0, max=100, callback=_checked_f1, help=_F1_HELP)
]
Protect = Annotated[list[str] | None, Option(metavar="A,B", help=_PROTECT_HELP)]


def enforce(failures: Iterable[str], saved: object = None) -> None:
    """Call this after the report is out, since a failure is when it is read."""
    if sentences := list(failures):
        note = [f"{saved} was saved all the same."] * (saved is not None)
        raise CrupError(" ".join([*sentences, *note]))


def failures_of(
    comparison: "Comparison",
    *,
    max_drop: float | None,
    min_f1: float | None = None,
    on_damage: bool = False,
) -> Iterator[str]:
    """Damage fails if `on_damage`, or if the user has named the labels to protect."""
    is_named = comparison.protected is not None
    if (on_damage or is_named) and comparison.verdict.status == "damaged":
        yield f"The model is damaged. {comparison.verdict.reason}"
    if max_drop is not None:
        yield from _drops(comparison, max_drop)
    if (max_drop is not None or is_named) and (unwatched := comparison.unwatched):
        yield (
            f"{'--protect' if is_named else '--max-drop'} cannot pass, because too little text "
            f"was there to watch {', '.join(unwatched)}."
        )
    if min_f1 is not None:
        yield from shortfalls(comparison.taught_f1, min_f1)


def shortfalls(scores: Mapping[str, float | None], min_f1: float) -> Iterator[str]:
    """`scores` has each label's F1, or None if it was not measured."""
    from spacy_crup.report.wording import percent

    faults = [
        f"{label} {'was not measured' if f1 is None else f'scores {percent(f1)}'}"
        for label, f1 in scores.items()
        if f1 is None or round(100 * f1, 6) < min_f1
    ]
    if faults or not scores:
        yield f"--min-f1 asks for {min_f1:g}, but {', '.join(faults) or 'no label was taught'}."


def _drops(comparison: "Comparison", max_drop: float) -> Iterator[str]:
    from spacy_crup.report.harm import standings

    over = [
        f"{row.label} lost {row.loss:.4g} in {sample.name}"
        for sample in comparison.samples
        for row in sample.retention
        if row.loss > max_drop and row.label in comparison.covered
    ]
    inferred = [one for one in standings(comparison) if one.is_inferred and one.status == "harmed"]
    over += [f"{one.label} was harmed by an amount that no text shows" for one in inferred]
    if over:
        yield f"--max-drop allows {max_drop:g} points, but {', '.join(over)}."
