"""The `labels` commands. Each edit writes a new pipeline and leaves MODEL as it is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table
from typer import Argument, Option

import spacy_crup
from spacy_crup.cli import shared
from spacy_crup.terminal.console import plain, print_note, stdout

if TYPE_CHECKING:
    from spacy.language import Language

app = typer.Typer(help="List and edit a model's labels, without training.", no_args_is_help=True)

_Labels = Annotated[list[str], Argument(metavar="LABEL...")]


@app.command("list")
def list_labels(model: shared.Model, *, as_json: shared.Json = False) -> None:
    """Show each label, the step that added it, the mentions that it has seen, and its rules."""
    labels = spacy_crup.list_labels(spacy_crup.load(model), stock=True)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, labels)), indent=2))
        return
    has_rules = any(info.rules for info in labels)
    names = ["Step", "Mentions", "Threshold"] + ["Rules"] * has_rules
    numbers = (Column(name, justify="right") for name in names)
    table = Table(Column("Label", overflow="fold"), "Component", *numbers)
    for info in labels:
        counts = ("-" if count is None else f"{count:,}" for count in (info.step, info.mentions))
        last = ["-", f"{info.rules:,}"] if info.rules else [f"{info.threshold:g}", *"-" * has_rules]
        table.add_row(plain(info.label), plain(info.component), *counts, *last)
    stdout.print(table)


@app.command()
def rename(model: shared.Model, old: str, new: str, *, output: shared.Output) -> None:
    """Give a label another name."""
    with _editing(model, output) as nlp:
        spacy_crup.rename_label(nlp, old, new)


@app.command()
def merge(
    model: shared.Model,
    labels: _Labels,
    *,
    into: Annotated[str, Option(help="Their name from now on, new or known.")],
    output: shared.Output,
) -> None:
    """Make several labels one."""
    with _editing(model, output) as nlp:
        spacy_crup.merge_labels(nlp, labels, into=into)


@app.command()
def remove(model: shared.Model, labels: _Labels, *, output: shared.Output) -> None:
    """Stop finding some labels."""
    with _editing(model, output) as nlp:
        spacy_crup.remove_labels(nlp, labels)


@app.command()
def threshold(model: shared.Model, label: str, confidence: float, *, output: shared.Output) -> None:
    """Show a label's entities only from this confidence up."""
    with _editing(model, output) as nlp:
        spacy_crup.set_threshold(nlp, label, confidence)


@contextmanager
def _editing(model: str, output: Path) -> Iterator["Language"]:
    shared.check_paths(model, output)
    from spacy_crup.workflow.load import load, save

    nlp = load(model)
    yield nlp
    save(nlp, output)
    labels = dict.fromkeys(info.label for info in spacy_crup.list_labels(nlp, stock=True))
    print_note(f"Saved {output}. Its labels are: {', '.join(labels) or 'none'}")
