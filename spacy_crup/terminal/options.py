"""The flags that several commands take, each declared once."""

import csv
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import typer

if TYPE_CHECKING:
    from spacy_crup.corpus import ReadOptions

Returned = TypeVar("Returned")

GpuOption = Annotated[int, typer.Option("--gpu-id", min=-1, help="The GPU to use; -1 is the CPU.")]
#: By name only, because importing `ReadOptions` imports spaCy.
ReadFlags: TypeAlias = "ReadOptions"

#: For each field of `ReadOptions`: the placeholder for its value (none for a switch), and its help.
READ_FLAGS = {
    "tag_names": ("NAMES", "Names for numbered tags: in order (O,B-PER) or by id (7=DRUG,9=DOSE)."),
    "tag_column": ("COLUMN", "The column of tags: a number from 1, header or JSON key, or 3,4."),
    "word_column": ("COLUMN", "The column of words: a number from 1, a header or a JSON key."),
    "text_key": ("KEY", "The JSON key or CSV header of the text."),
    "spans_key": ("KEY", "The key, header, control, layer or span group of the entities."),
    "encoding": ("NAME", "The encoding of files that are not Unicode, such as cp1251."),
    "annotator": ("NAME", "Keep only this annotator's work."),
    "skip_bad": (None, "Go on past bad spans and rows: their words count as unknown."),
}


def with_read_options(command: Callable[..., Returned]) -> Callable[..., Returned]:
    """Replace a command's keyword parameter `options: ReadFlags` by one flag for each field."""

    @functools.wraps(command)
    def wrapper(*arguments: Any, **keywords: Any) -> Returned:
        from spacy_crup.corpus import ReadOptions

        fields = {name: keywords.pop(name) for name in READ_FLAGS if name in keywords}
        if fields.get("tag_names") is not None:
            fields["tag_names"] = _parse_tag_names(fields["tag_names"])
        return command(*arguments, options=ReadOptions(**fields), **keywords)

    signature = inspect.signature(command)
    parameters = [item for item in signature.parameters.values() if item.name != "options"]
    parameters += map(_flag, READ_FLAGS)
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {item.name: item.annotation for item in parameters}
    return wrapper


def parse_labels(values: list[str] | None, option: str = "--labels") -> list[str] | None:
    """Each value is read as a CSV row, so that a label with a comma can be quoted."""
    if not values:
        return None
    rows = csv.reader((" ".join(value.splitlines()) for value in values), skipinitialspace=True)
    labels = [label.strip() for row in rows for label in row if label.strip()]
    if not labels:
        raise typer.BadParameter("Name at least one label.", param_hint=option)
    return list(dict.fromkeys(labels))


def _flag(name: str) -> inspect.Parameter:
    metavar, description = READ_FLAGS[name]
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        help=description,
        rich_help_panel="Reading data (only needed when a file is ambiguous or faulty)",
    )
    annotation = Annotated[str | None, option] if metavar else Annotated[bool, option]
    default = None if metavar else False
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _parse_tag_names(value: str) -> tuple[str, ...] | dict[str, str]:
    """Names are parsed as a CSV row, so that one with a comma can be quoted."""
    row = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
    names = tuple(name.strip() for name in row)
    pairs = [name.partition("=") for name in names if "=" in name]
    if not names or not all(names) or len(pairs) not in (0, len(names)):
        raise typer.BadParameter(
            "Give names in order (O,B-PER,I-PER), or all by id (7=DRUG,9=DOSE).",
            param_hint="--tag-names",
        )
    return {written.strip(): name.strip() for written, _, name in pairs} or names
