"""The `explain` command."""

import json
import os
import sys
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument

import spacy_crup
from spacy_crup.cli import shared
from spacy_crup.terminal.console import print_warning, stdout


def explain(
    model: shared.Model,
    text: Annotated[
        str, Argument(metavar="TEXT", help="The text itself, or - for standard input.")
    ],
    *,
    as_json: shared.Json = False,
) -> None:
    """Show why words were marked or missed: each candidate, its probability and what decided."""
    from spacy_crup.report.terminal import render_candidates

    if text == "-":
        text = sys.stdin.read()
    elif os.path.isfile(text):  # noqa: PTH113 (`Path` raises on a long text.)
        print_warning(
            f"This explains the name {text}. For that file's text, give - and pipe it in."
        )
    candidates = spacy_crup.explain(model, text)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, candidates)), indent=2))
    else:
        stdout.print(render_candidates(text, candidates))
