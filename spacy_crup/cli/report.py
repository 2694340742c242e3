"""How `learn`, `compare`, `optimize` and `evaluate` put out their reports, and the gate."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from spacy_crup.errors import CrupError
from spacy_crup.output import require_new_output, require_writable, staged
from spacy_crup.terminal.console import plain, print_note, print_warning, stdout

if TYPE_CHECKING:
    from spacy_crup.report import Comparison


def check_page(path: Path, command: str) -> None:
    """Only the same command's earlier report may be replaced."""
    if _is_report(path, command):
        require_writable(path)
    elif path.is_dir():
        raise CrupError(f"--html {path} is a folder. Name a file.")
    elif path.exists():
        raise CrupError(
            f"{path} already exists, and is not a report of `{command}`. "
            f"Give --html another name, or remove it first."
        )
    else:
        require_new_output(path)


def _checked_page(context: typer.Context, path: Path | None) -> Path | None:
    """Runs while parsing, before any slow work."""
    if path is not None:
        check_page(path, str(context.info_name))
    return path


def _is_report(path: Path, command: str) -> bool:
    return path.is_file() and path.read_bytes().rstrip().endswith(_signature(command).encode())


def _signature(command: str) -> str:
    """How a page ends, by which a later run knows a file that it may replace."""
    return f"<!-- spacy-crup {command} -->"


def _checked_points(points: float | None) -> float | None:
    # Nothing is greater than NaN, so that limit would pass every regression.
    if points is not None and math.isnan(points):
        raise typer.BadParameter("Give a number from 0 to 100.")
    return points


_PAGE_HELP = "Also write the report as a page."
_DROP_HELP = "Exit with status 1 if a label loses more points than this, in any text."
HtmlOption = Annotated[Path | None, Option(metavar="PATH", callback=_checked_page, help=_PAGE_HELP)]
MaxDropOption = Annotated[
    float | None,
    Option(metavar="POINTS", min=0, max=100, callback=_checked_points, help=_DROP_HELP),
]


def named(
    comparison: "Comparison",
    old: str,
    new: str | Path,
    text: Sequence[Path | None],
    data: Sequence[Path] = (),
    terms: Sequence[str] = (),
) -> "Comparison":
    """With the pipelines and files as the user named them, for the command that it suggests."""
    from spacy_crup.report.measurements import Names

    texts = tuple(str(path) for path in text if path is not None)
    files = tuple(map(str, data)) if data or terms else Names.data
    return replace(comparison, names=Names(old, str(new), texts or Names.text, files, (*terms,)))


def show_comparison(
    comparison: "Comparison",
    command: str,
    *,
    as_json: bool,
    html: Path | None,
    max_drop: float | None,
) -> None:
    """Print and write the report, and only then fail on a regression: that is when it is read."""
    from spacy_crup.report.terminal import render_comparison, render_verdict

    if html is not None:
        write_page(html, comparison.to_html(), command)
    if as_json:
        typer.echo(json.dumps(comparison.to_dict(), indent=2))
    else:
        stdout.print(render_verdict(verdict := comparison.verdict))
        stdout.print(plain(f"  {verdict.next_command}\n", "bold"), soft_wrap=True)
        stdout.print(render_comparison(comparison), "")
    for warning in comparison.warnings:
        print_warning(warning)
    if max_drop is not None:
        _enforce(comparison, max_drop)


def write_page(path: Path, page: str, command: str) -> None:
    """Call this before printing, which ends the program if a pager has stopped reading."""
    with staged(path, overwrite=_is_report(path, command)) as scratch:
        scratch.write_text(page + _signature(command), encoding="utf-8", errors="backslashreplace")
    print_note(f"Wrote {path}")


def _enforce(comparison: "Comparison", max_drop: float) -> None:
    rows = ((row, sample.name) for sample in comparison.samples for row in sample.retention)
    over = [f"{row.label} lost {row.loss:.4g} in {at}" for row, at in rows if row.loss > max_drop]
    if over:
        raise CrupError(f"--max-drop allows {max_drop:g} points, but {', '.join(over)}.")
    if comparison.known - comparison.new_labels.keys() and comparison.largest_loss is None:
        raise CrupError("--max-drop cannot pass, because no old label was measured on this text.")
