"""The `distill` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from spacy_crup.cli import gate, shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.naming import named
from spacy_crup.cli.progress import showing_progress
from spacy_crup.cli.report import HtmlOption, show_comparison
from spacy_crup.terminal.console import print_note, print_warning
from spacy_crup.terminal.options import ReadFlags, with_read_options


@with_read_options
def distill(
    model: shared.Model,
    raw: shared.Raw,
    *,
    output: shared.Output,
    gold: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Annotated data to train on too.")
    ] = None,
    dev: shared.Dev = None,
    config: Annotated[Path | None, Option(help="A config with a distill section.")] = None,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    html: HtmlOption = None,
    max_drop: gate.MaxDrop = None,
    options: ReadFlags,
    context: typer.Context,
) -> None:
    """Write a pipeline with the same labels that needs only what its base needed."""
    shared.check_paths(model, output, *raw, *(gold or ()), dev, config, html=html)

    from spacy_crup.workflow.distill import distill
    from spacy_crup.workflow.load import load, save

    print_note(f"Loading {model}")
    with showing_progress() as on_progress:
        result = distill(
            load(model),
            raw,
            gold=gold or None,
            dev=dev,
            config=config,
            seed=seed,
            options=options,
            on_problems=print_problems,
            on_progress=on_progress,
        )
    save(result.nlp, output)
    learned = ", ".join(f"{label} ({count:,} mentions)" for label, count in result.mentions.items())
    summary = f"{learned} from {result.words:,} words" if learned else "the rules"
    print_note(f"Distilled {summary}. Saved {output}")
    for warning in result.warnings:
        print_warning(warning)
    assert result.comparison is not None
    comparison = named(result.comparison, context, model, output, text=[*raw, dev])
    show_comparison(comparison, "distill", as_json=as_json, html=html)
    gate.enforce(gate.failures_of(comparison, max_drop=max_drop), saved=output)
