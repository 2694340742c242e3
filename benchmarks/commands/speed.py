"""The `speed` command."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.commands import options as shared
from spacy_crup.terminal.options import ReadFlags, with_read_options


@with_read_options
def speed(
    corpus: shared.CorpusFolder,
    *,
    context: typer.Context,
    output: Annotated[Path, shared.output_option("FILE", "As JSON.")] = Path("metrics/speed.json"),
    sections: Annotated[
        list[str] | None,
        typer.Option("--section", metavar="NAME", help="One to run: see benchmarks/README.md."),
    ] = None,
    limit: Annotated[int, typer.Option(min=50, metavar="WORDS", help="The words timed.")] = 2000,
    repeats: Annotated[int, typer.Option(min=1, help="The best of this many runs counts.")] = 3,
    encoder: shared.EncoderName = None,
    classifier: Annotated[str, typer.Option(help="A token classifier.")] = "dslim/bert-base-NER",
    baseline: Annotated[str, typer.Option(help="A spaCy pipeline with ner.")] = "en_core_web_sm",
    lang: shared.Lang = "en",
    options: ReadFlags,
) -> None:
    """Time our components against their peers, side by side on the CPU."""
    from benchmarks.dataset import Dataset
    from benchmarks.experiment import write_json
    from benchmarks.reporting.tables import timing_table
    from benchmarks.speed.bench import Bench
    from benchmarks.speed.sections import run_sections
    from spacy_crup.encoding.settings import DEFAULT_ENCODER

    shared.require_file(output)
    bench = Bench(
        dataset=Dataset(corpus, lang=lang, options=options),
        lang=lang,
        encoder=encoder or DEFAULT_ENCODER,
        classifier=classifier,
        baseline=baseline,
        limit=limit,
        repeats=repeats,
        log=shared.log,
    )
    for result in run_sections(bench, sections):
        write_json(output, {"command": shared.command_line(context)} | result)
        shared.print_tables([timing_table(result["tables"][-1])])
    shared.log(f"Wrote {output}")
