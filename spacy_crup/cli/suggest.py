"""The `suggest` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spacy_crup.cli import shared
from spacy_crup.cli.check import print_problems
from spacy_crup.output import staged
from spacy_crup.terminal.console import print_note
from spacy_crup.terminal.options import GpuOption, ReadFlags, parse_labels, with_read_options

if TYPE_CHECKING:
    from spacy_crup.corpus import Problem


@with_read_options
def suggest(
    model: shared.Model,
    text: shared.Raw,
    *,
    output: shared.File,
    count: Annotated[int, Option(min=1, help="How many texts to suggest.")] = 50,
    labels: Annotated[
        list[str] | None, Option(metavar="A,B", help="The labels to improve; all by default.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Texts that are annotated already.")
    ] = None,
    doccano: Annotated[bool, Option("--doccano", help="Write for doccano, not Prodigy.")] = False,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Pick the raw texts to annotate next: those that the model is least sure about."""
    shared.check_paths(model, output)
    from spacy_crup.corpus import read_texts
    from spacy_crup.corpus.raw import in_pieces
    from spacy_crup.workflow.load import load, use_gpu
    from spacy_crup.workflow.suggest import for_doccano, suggest

    use_gpu(gpu_id)
    problems: list[Problem] = []
    lines = read_texts(text, options, problems=problems)
    texts = (piece for line in lines for piece in in_pieces(line))
    annotated = read_texts(exclude, options, problems=problems) if exclude else ()
    chosen = parse_labels(labels)
    records = suggest(load(model), texts, count=count, labels=chosen, exclude=annotated)
    print_problems(problems)
    if doccano:
        records = list(map(for_doccano, records))
    with staged(output, overwrite=False) as scratch:
        scratch.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    print_note(f"Wrote {len(records):,} texts to {output}")
