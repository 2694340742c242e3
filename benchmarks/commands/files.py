"""The commands that come before and after the experiments."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.commands.options import CorpusFolder, Lang, log, output_option
from benchmarks.corpora import ORIGINS
from spacy_crup.errors import CrupError
from spacy_crup.terminal.console import plain, stdout
from spacy_crup.terminal.options import ReadFlags, with_read_options


def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(ORIGINS)}.")],
    *,
    output: Annotated[Path, output_option("DIR", "The corpora.")] = Path("assets/corpora"),
    mirror: Annotated[str, typer.Option(metavar="DIR", help="Corpora to copy from instead.")] = "",
) -> None:
    """Download what is missing of a corpus, and verify its checksums."""
    from benchmarks.corpora import fetch

    if name not in ORIGINS:
        raise CrupError(f"There is no corpus '{name}'. Choose from: {', '.join(ORIGINS)}.")
    mirror = mirror.strip('"')  # On Windows, `spacy project run` passes quotes on.
    fetch(ORIGINS[name], output / name, mirror=Path(mirror, name) if mirror else None, log=log)


@with_read_options
def convert(
    corpus: CorpusFolder,
    *,
    output: Annotated[Path, output_option("DIR", "Where to.")],
    lang: Lang = "en",
    options: ReadFlags,
) -> None:
    """Write a corpus's files as train.spacy, dev.spacy and test.spacy, over any earlier ones."""
    from benchmarks.dataset import Dataset

    if output.resolve() == corpus.resolve():
        raise CrupError(f"{output} would then hold each part twice. Choose another output.")
    for part, texts in Dataset(corpus, lang=lang, options=options).convert(output).items():
        log(f"Wrote {output / part}.spacy: {texts:,} texts")


def report(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A folder of result files.")],
    *,
    output: Annotated[Path, output_option("DIR", "For summary and plots.")] = Path("metrics"),
    document: Annotated[Path | None, typer.Option(help="Instead, refill its regions.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only fail if it is stale.")] = False,
) -> None:
    """Compare results: as JSON, Markdown and plots, or in a document's marked regions."""
    if check and document is None:
        raise typer.BadParameter("It needs --document.", param_hint="--check")
    from benchmarks.experiment import write_text
    from benchmarks.reporting.pages import fill_document, write_summary

    if document is None:
        stdout.print(plain(write_summary(results, output)), soft_wrap=True)
        log(f"Wrote summary.json, summary.md and the plots in {output}")
    elif not check:
        write_text(document, fill_document(results, document))
        log(f"Wrote {document}")
    elif fill_document(results, document, draw=False) != document.read_text(encoding="utf-8"):
        raise CrupError(f"{document} does not match {results}. Run this again without --check.")
