"""The `compare` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from spacy_crup.cli import shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.report import HtmlOption, MaxDropOption, named, show_comparison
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
    max_drop: MaxDropOption = None,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Show what changed between two models, on text with or without annotations."""
    require_outside(html, old, new)
    from spacy_crup.workflow.compare import compare
    from spacy_crup.workflow.data import as_corpus
    from spacy_crup.workflow.load import load, use_gpu
    from spacy_crup.workflow.unused import with_unused

    chosen = parse_labels(labels)
    use_gpu(gpu_id)
    old_nlp, new_nlp = load(old), load(new)
    corpus = as_corpus(text, new_nlp, options, allow_raw=True)
    print_problems(corpus.problems)
    comparison = compare(old_nlp, new_nlp, corpus.docs, labels=chosen or corpus.labels)
    comparison = named(with_unused(comparison, corpus.problems), old, new, text)
    show_comparison(comparison, "compare", as_json=as_json, html=html, max_drop=max_drop)
