"""The `evaluate` command."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

from spacy_crup.cli import shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.report import HtmlOption, write_page
from spacy_crup.output import require_outside
from spacy_crup.terminal.console import print_warning, stdout
from spacy_crup.terminal.options import GpuOption, ReadFlags, parse_labels, with_read_options


@with_read_options
def evaluate(
    model: shared.Model,
    data: shared.Data,
    *,
    labels: shared.Labels = None,
    errors: Annotated[
        bool, Option("--errors", help="List the false alarms and misses, in context.")
    ] = False,
    as_json: shared.Json = False,
    html: HtmlOption = None,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Score a model on annotated data: exact-span precision, recall and F1 for each label."""
    require_outside(html, model)
    from spacy_crup.report.layout import mistake_lists
    from spacy_crup.report.terminal import render_mistakes, render_table
    from spacy_crup.workflow.data import as_corpus
    from spacy_crup.workflow.evaluate import entity_labels, evaluate
    from spacy_crup.workflow.load import load, use_gpu

    chosen = parse_labels(labels)
    use_gpu(gpu_id)
    nlp = load(model)
    corpus = as_corpus(data, nlp, options)
    print_problems(corpus.problems)
    scores = evaluate(nlp, corpus.docs, labels=chosen or corpus.labels)
    known = entity_labels(nlp)
    unused = [label for label, counts in scores.per_label.items() if not counts.predicted]
    if unknown := [label for label in unused if label not in known]:
        print_warning(
            f"{model} has no label {', '.join(unknown)}. "
            f"Its labels are: {', '.join(sorted(known)) or 'none'}."
        )
    if html is not None:
        write_page(html, scores.to_html(), "evaluate")
    if as_json:
        listed = {"errors": list(map(asdict, scores.mistakes))} if errors else {}
        typer.echo(json.dumps(scores.to_dict() | listed, indent=2))
    else:
        stdout.print(render_table(scores.table))
        for found in mistake_lists(scores.mistakes) if errors else ():
            stdout.print("", render_mistakes(found))
