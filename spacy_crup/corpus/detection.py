"""Which format a file has, judged by its content.

A module in `formats` declares a `FORMAT`, and nothing else lists it. A text or binary format
yields records, or else rows (JSON values, table rows), which a row format then interprets.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from typing import Any, Generic, TypeVar

from spacy_crup.corpus import formats
from spacy_crup.corpus.decoding import TextFile, decode
from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.sources import ByteSource

_SAMPLE_ROWS = 100

Input = TypeVar("Input")


@dataclass
class Rows:
    """A file's JSON values or table rows with their places. It can be iterated again and again."""

    start: Callable[[], Iterable[tuple[Place, Any]]]
    #: For each key of numbered tags, the names that the file itself gives them.
    class_names: dict[str, list[str]] = field(default_factory=dict)
    #: Where rows are lines: the same rows, with its error in place of each broken one.
    with_faults: "Rows | None" = None

    def __iter__(self) -> Iterator[tuple[Place, Any]]:
        return iter(self.start())

    @cached_property
    def sample(self) -> list[Any]:
        return [row for _, row in islice(self, _SAMPLE_ROWS)]

    @property
    def first(self) -> Any:
        return next(iter(self.sample), None)

    def read_each(
        self, read_row: Callable[[Any, Place], Iterable[TextRecord]], reading: Reading
    ) -> Iterator[TextRecord]:
        """The records that `read_row` makes of each row. A row that it refuses can be skipped."""
        for place, row in self:
            with reading.skipping():
                yield from list(read_row(row, place))


Content = Iterable[TextRecord] | Rows


@dataclass(frozen=True)
class Format(Generic[Input]):
    #: What errors call it when they list what is read. Empty if it needs no mention.
    name: str
    #: Returns the input's content, or None if the input has another format.
    find: Callable[[Input, Reading], Content | None]
    #: Lower goes first. 0 suits a format with an unmistakable mark.
    order: int = 0


class BinaryFormat(Format[ByteSource]):
    """Tried before the bytes are decoded."""


class TextFormat(Format[TextFile]):
    """Tried on every file that is not binary."""


class RowFormat(Format[Rows]):
    """Tried on the rows that another format found."""


def find_content(source: ByteSource, reading: Reading) -> Content:
    """What the first format that accepts `source` finds in it."""
    content = first_found(BinaryFormat, source, reading)
    return content or first_found(TextFormat, decode(source, reading), reading) or ()


def is_flat(rows: Rows, reading: Reading) -> bool:
    """Whether each row is one record with its text under a key, as no special format claims it."""
    *special, _ = (known for known in _formats() if isinstance(known, RowFormat))
    return all(known.find(rows, reading) is None for known in special)


def records_of(content: Content, reading: Reading) -> Iterable[TextRecord]:
    while isinstance(content, Rows):
        content = first_found(RowFormat, content, reading) or ()
    return content


def format_names() -> str:
    return "; ".join(sorted(filter(None, (known.name for known in _formats())), key=str.lower))


def first_found(kind: type[Format[Input]], data: Input, reading: Reading) -> Content | None:
    found = (known.find(data, reading) for known in _formats() if isinstance(known, kind))
    return next((content for content in found if content is not None), None)


@cache
def _formats() -> list[Format[Any]]:
    names = (module.name for module in pkgutil.iter_modules(formats.__path__))
    modules = (importlib.import_module(f"{formats.__name__}.{name}") for name in names)
    declared = [module.FORMAT for module in modules if hasattr(module, "FORMAT")]
    return sorted(declared, key=lambda known: known.order)
