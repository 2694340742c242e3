"""The `check` and `convert` commands."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer
from rich.table import Column, Table

import spacy_crup
from spacy_crup.cli import shared
from spacy_crup.terminal.console import plain, print_note, print_warning, stdout
from spacy_crup.terminal.options import ReadFlags, with_read_options

if TYPE_CHECKING:
    from spacy_crup.corpus import CorpusSummary, Problem

_SHOWN_PER_KIND = 5


@with_read_options
def check(
    data: shared.Data, *, lang: shared.Lang = "en", as_json: shared.Json = False, options: ReadFlags
) -> None:
    """Show what annotated data holds, and what is wrong with it."""
    summary = spacy_crup.check(data, lang=lang, options=options)
    if not as_json:
        _print_summary(summary)
        return
    report = {
        "texts": summary.texts,
        "negatives": summary.negatives,
        "mentions": dict(summary.mentions.most_common()),
        "nested": summary.nested,
        "problems": list(map(dataclasses.asdict, summary.problems)),
    }
    typer.echo(json.dumps(report, indent=2))


@with_read_options
def convert(
    data: shared.Data, *, output: shared.File, lang: shared.Lang = "en", options: ReadFlags
) -> None:
    """Turn annotated data into a .spacy file."""
    summary = spacy_crup.convert(data, output, lang=lang, options=options)
    _print_summary(summary)
    stdout.print(plain(f"Wrote {output}"), soft_wrap=True)
    if summary.nested:
        from spacy_crup.annotations import MENTIONS_KEY

        where = f'The nested mentions are in doc.spans["{MENTIONS_KEY}"].'
        stdout.print(plain(f"{where} spaCy's own ner reads only doc.ents, which has the longest."))


def print_problems(problems: Iterable["Problem"]) -> None:
    """Warn on standard error of the first few problems of each kind, and count the rest."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for kind, group in kinds.items():
        print_warning(f"{kind}: {len(group):,}")
        lines = list(map(str, group[:_SHOWN_PER_KIND]))
        if hidden := len(group) - len(lines):
            lines.append(f"... and {hidden:,} more, which `spacy-crup check --json` lists.")
        for line in lines:
            print_note(f"  {line}")


def _print_summary(summary: "CorpusSummary") -> None:
    stdout.print(f"Texts: {summary.texts:,}")
    stdout.print(f"Negatives (texts without entities): {summary.negatives:,}")
    table = Table(Column("Label", overflow="fold"), Column("Mentions", justify="right"))
    for label, count in summary.mentions.most_common():
        table.add_row(plain(label), f"{count:,}")
    table.add_section()
    table.add_row("All labels", f"{summary.mentions.total():,}")
    stdout.print(table)
    if summary.nested:
        stdout.print(f"Nested (mentions that overlap a longer one): {summary.nested:,}")
    print_problems(summary.problems)
