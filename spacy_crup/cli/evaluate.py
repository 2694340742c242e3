"""The `evaluate` command."""

import json
from collections import Counter
from dataclasses import asdict, replace
from typing import Annotated

import typer
from typer import Option

from spacy_crup.cli import gate, shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.report import HtmlOption, write_page
from spacy_crup.output import require_outside
from spacy_crup.terminal.console import print_warning, stdout
from spacy_crup.terminal.options import GpuOption, ReadFlags, parse_labels, with_read_options

_PROTECT_HELP = "The labels that --min-f1 covers. By default, all that are scored."


@with_read_options
def evaluate(
    model: shared.Model,
    data: shared.Data,
    *,
    labels: shared.Labels = None,
    errors: Annotated[
        bool, Option("--errors", help="List the false alarms and misses, with their causes.")
    ] = False,
    as_json: shared.Json = False,
    html: HtmlOption = None,
    min_f1: gate.MinF1 = None,
    protect: Annotated[list[str] | None, Option(metavar="A,B", help=_PROTECT_HELP)] = None,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Score a model on annotated data: exact-span precision, recall and F1 for each label."""
    require_outside(html, model)
    if protect and min_f1 is None:
        raise typer.BadParameter("Say what they need with --min-f1.", param_hint="--protect")
    from spacy_crup.report.diagnosis import causes_table
    from spacy_crup.report.layout import mistake_lists
    from spacy_crup.report.measurements import Names
    from spacy_crup.report.terminal import render_mistakes, render_table
    from spacy_crup.workflow.data import as_corpus
    from spacy_crup.workflow.evaluate import evaluate
    from spacy_crup.workflow.load import load, use_gpu

    chosen, protected = parse_labels(labels), parse_labels(protect, "--protect")
    use_gpu(gpu_id)
    nlp = load(model)
    corpus = as_corpus(data, nlp, options)
    print_problems(corpus.problems)
    scores = evaluate(nlp, corpus.docs, labels=chosen or corpus.labels, curves=html is not None)
    for warning in scores.warnings:
        print_warning(warning)
    if html is not None:
        names = Names(new=model, data=tuple(map(str, data)))
        page = replace(scores, names=names, problems=tuple(map(str, corpus.problems))).to_html()
        write_page(html, page, "evaluate")
    if as_json:
        causes = Counter(mistake.cause for mistake in scores.mistakes)
        listed = {"errors": list(map(asdict, scores.mistakes)), "causes": causes}
        typer.echo(json.dumps(scores.to_dict() | (listed if errors else {}), indent=2))
    else:
        stdout.print(render_table(scores.table))
        for found in mistake_lists(scores.mistakes) if errors else ():
            stdout.print("", render_mistakes(found))
        if errors and scores.mistakes:
            stdout.print("", render_table(causes_table(scores.mistakes)))
    if min_f1 is not None:
        measured = {
            label: counts.f1
            for label, counts in scores.per_label.items()
            if scores.has_negatives and (counts.support or counts.predicted)
        }
        gated = {label: measured.get(label) for label in protected or scores.per_label}
        gate.enforce(gate.shortfalls(gated, min_f1))
