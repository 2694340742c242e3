"""How `learn`, `compare`, `optimize` and `evaluate` put out their reports."""

import json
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


_PAGE_HELP = "Also write the report as a page."
HtmlOption = Annotated[Path | None, Option(metavar="PATH", callback=_checked_page, help=_PAGE_HELP)]


def show_comparison(
    comparison: "Comparison", command: str, *, as_json: bool = False, html: Path | None = None
) -> None:
    from spacy_crup.report.terminal import render_comparison, render_verdict

    if html is not None:
        write_page(html, comparison.to_html(), command)
    if as_json:
        typer.echo(json.dumps(comparison.to_dict(), indent=2))
    else:
        stdout.print(render_verdict(verdict := comparison.verdict))
        if verdict.next_command:
            stdout.print(plain(f"  {verdict.next_command}", "bold"), soft_wrap=True)
        stdout.print("", render_comparison(comparison), "")
    for warning in comparison.warnings:
        print_warning(warning)


def write_page(path: Path, page: str, command: str) -> None:
    """Call this before printing, which ends the program if a pager has stopped reading."""
    with staged(path, overwrite=_is_report(path, command)) as scratch:
        scratch.write_text(page + _signature(command), encoding="utf-8", errors="backslashreplace")
    print_note(f"Wrote {path}")
