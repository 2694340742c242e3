"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_crup.errors import CrupError
from spacy_crup.output import require_new_output, require_outside

MODEL_HELP = "A spaCy pipeline or a Hugging Face token classifier, by name or folder."
_BASE_HELP = "blank:en, a spaCy pipeline or a Hugging Face token classifier. Never modified."
_LABELS_HELP = "The labels that the data is annotated for. By default, those that occur in it."
_TERMS_HELP = "A term a line, a CSV of term and label, or spaCy patterns."
_ENCODER_HELP = "For a new component: fast, accurate, multilingual, or a Hugging Face model."

Base = Annotated[str, Argument(metavar="BASE", help=_BASE_HELP)]
Model = Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)]
Data = Annotated[list[Path], Argument(metavar="DATA...", help="Annotated files or folders.")]
Raw = Annotated[list[Path], Argument(metavar="RAW...", help="Raw files or folders.")]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to create.")]
File = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to create.")]
Labels = Annotated[list[str] | None, Option(metavar="A,B", help=_LABELS_HELP)]
Terms = Annotated[Path | None, Option(metavar="FILE", help=_TERMS_HELP)]
Dev = Annotated[Path | None, Option(help="Annotated data to score on.")]
Encoder = Annotated[str | None, Option(help=_ENCODER_HELP)]
Lang = Annotated[str, Option(help="The language, which picks the tokenizer.")]
Config = Annotated[Path | None, Option(help="A spaCy config with settings.")]
Seed = Annotated[int, Option(min=0, max=2**32, help="The same seed, the same model.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]


def check_paths(
    model: str,
    output: Path,
    *inputs: Path | None,
    html: Path | None = None,
    encoder: str | None = None,
) -> None:
    """Refuse, before the model loads, an output that is taken or misplaced, or an absent input."""
    require_new_output(output)
    for path in (output, html):
        require_outside(path, model, encoder)
    if html is not None:
        page, folder = html.resolve(), output.resolve()
        if page.is_relative_to(folder) or folder.is_relative_to(page):
            raise CrupError(
                f"{output} is for the model alone, and the report quotes your text. "
                f"Put --html {html} outside it."
            )
    for path in filter(None, inputs):
        if not path.exists():
            raise CrupError(f"{path}: There is no such file or folder.")
