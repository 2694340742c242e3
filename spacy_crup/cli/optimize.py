"""The `optimize` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from spacy_crup.cli import gate, shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.naming import named
from spacy_crup.cli.report import HtmlOption, show_comparison
from spacy_crup.errors import CrupError
from spacy_crup.terminal.console import print_note
from spacy_crup.terminal.options import ReadFlags, with_read_options


@with_read_options
def optimize(
    model: shared.Model,
    *,
    output: shared.Output,
    text: Annotated[
        Path | None, Option(metavar="RAW", help="Text to compare the result on.")
    ] = None,
    as_json: shared.Json = False,
    html: HtmlOption = None,
    max_drop: gate.MaxDrop = None,
    options: ReadFlags,
    context: typer.Context,
) -> None:
    """Write a faster and smaller pipeline, whose encoder runs in int8 on the CPU."""
    shared.check_paths(model, output, text, html=html)
    if text is None and (as_json or html is not None or max_drop is not None):
        raise CrupError("--json, --html and --max-drop are about the report, which needs --text.")

    from spacy_crup.workflow.load import load, save
    from spacy_crup.workflow.optimize import optimize

    nlp = load(model)
    comparison = optimize(nlp, text=text, options=options, on_problems=print_problems)
    save(nlp, output)
    if comparison is None:
        print_note(f"Saved {output}")
        return
    speed_up = comparison.after.words_per_second / comparison.before.words_per_second
    print_note(f"Saved {output}. It ran {speed_up:.2f} times as fast.")
    comparison = named(comparison, context, model, output, text=[text])
    show_comparison(comparison, "optimize", as_json=as_json, html=html)
    gate.enforce(gate.failures_of(comparison, max_drop=max_drop), saved=output)
