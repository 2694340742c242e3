"""The `compare` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from spacy_crup.cli import gate, shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.naming import named
from spacy_crup.cli.report import HtmlOption, show_comparison
from spacy_crup.output import require_outside
from spacy_crup.terminal.options import GpuOption, ReadFlags, parse_labels, with_read_options


@with_read_options
def compare(
    old: Annotated[str, Argument(metavar="OLD", help=shared.MODEL_HELP)],
    new: Annotated[str, Argument(metavar="NEW", help="The model to compare it with.")],
    text: Annotated[
        list[Path], Argument(metavar="TEXT...", help="Raw or annotated files or folders.")
    ],
    *,
    labels: shared.Labels = None,
    as_json: shared.Json = False,
    html: HtmlOption = None,
    max_drop: gate.MaxDrop = None,
    min_f1: gate.MinF1 = None,
    protect: gate.Protect = None,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
    context: typer.Context,
) -> None:
    """Show what changed between two models, on text with or without annotations."""
    require_outside(html, old, new)
    from spacy_crup.workflow.compare import compare
    from spacy_crup.workflow.data import as_corpus
    from spacy_crup.workflow.load import load, use_gpu
    from spacy_crup.workflow.unused import with_unused

    chosen, protected = parse_labels(labels), parse_labels(protect, "--protect")
    use_gpu(gpu_id)
    old_nlp, new_nlp = load(old), load(new)
    corpus = as_corpus(text, new_nlp, options, allow_raw=True)
    print_problems(corpus.problems)
    labels = chosen or list(corpus.labels)
    comparison = compare(old_nlp, new_nlp, corpus.docs, labels=labels, protect=protected)
    comparison = named(with_unused(comparison, corpus.problems), context, old, new, text=text)
    show_comparison(comparison, "compare", as_json=as_json, html=html)
    gate.enforce(gate.failures_of(comparison, max_drop=max_drop, min_f1=min_f1))
