"""The `labels` commands. Each edit writes a new pipeline and leaves MODEL as it is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from rich.table import Column, Table
from typer import Argument, Option

import spacy_crup
from spacy_crup.cli import shared
from spacy_crup.cli.check import print_problems
from spacy_crup.errors import CrupError
from spacy_crup.terminal.console import plain, print_note, stdout
from spacy_crup.terminal.options import ReadFlags, with_read_options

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


def _as_ratio(value: float | None) -> float | None:
    """Reports print scores out of 100, and JSON out of 1, so both are taken."""
    if value is not None and not 0 < value <= 100:
        raise typer.BadParameter("Give a score above 0, such as 90 or 0.9.")
    # The rounding keeps 66.7 from becoming more than 0.667.
    return round(value / 100, 12) if value and value > 1 else value


def _target(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, callback=_as_ratio, help=f"{description}, such as 90.")


@app.command()
@with_read_options
def threshold(
    model: shared.Model,
    label: str,
    confidence: Annotated[float | None, Argument(help="The threshold, from 0 to 1.")] = None,
    *,
    dev: Annotated[
        Path | None, Option(metavar="DATA", help="Choose it on this data, by default for F1.")
    ] = None,
    precision: Annotated[float | None, _target("P", "The best recall at this precision")] = None,
    recall: Annotated[float | None, _target("R", "The best precision at this recall")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="The folder to create.")
    ] = None,
    options: ReadFlags,
) -> None:
    """Show a label's entities only from some confidence up. Give it, or choose it by --dev."""
    if (confidence is None) == (dev is None):
        raise CrupError("Give either a confidence, or --dev with annotated data to choose one by.")
    if dev is None and (precision or recall):
        raise CrupError("--precision and --recall choose by --dev. Give that for the confidence.")
    if dev is None and output is None:
        raise CrupError("MODEL is never changed. Give --output, the folder to create.")
    with _editing(model, output) as nlp:
        if dev is not None:
            confidence = _choose(nlp, label, dev, precision, recall, options)
        spacy_crup.set_threshold(nlp, label, cast(float, confidence))


def _choose(
    nlp: "Language",
    label: str,
    dev: Path,
    precision: float | None,
    recall: float | None,
    options: ReadFlags,
) -> float:
    from spacy_crup.report.terminal import render_table
    from spacy_crup.workflow.data import as_corpus

    corpus = as_corpus(dev, nlp, options)
    print_problems(corpus.problems)
    choice = spacy_crup.choose_threshold(
        nlp, label, corpus.docs, precision=precision, recall=recall
    )
    stdout.print(render_table(choice.table))
    return choice.threshold


@contextmanager
def _editing(model: str, output: Path | None) -> Iterator["Language"]:
    if output is not None:
        shared.check_paths(model, output)
    from spacy_crup.workflow.load import load, save

    nlp = load(model)
    yield nlp
    if output is None:
        print_note("Nothing was saved. To save this, give --output DIR.")
        return
    save(nlp, output)
    labels = dict.fromkeys(info.label for info in spacy_crup.list_labels(nlp, stock=True))
    print_note(f"Saved {output}. Its labels are: {', '.join(labels) or 'none'}")
