"""Where something is in a file, and what is wrong with it."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from spacy_crup.errors import CrupError

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80
_SHORT.maxlevel = 3
_MAX_LISTED = 20


def show(value: object) -> str:
    """`value` quoted, on one line, and shortened if it is long."""
    return _SHORT.repr(value)


def show_all(values: Iterable[object]) -> str:
    shown = [show(value) for value in islice(values, _MAX_LISTED + 1)]
    return ", ".join(shown[:_MAX_LISTED] + ["..."] * (len(shown) > _MAX_LISTED)) or "none"


class BadRecordError(CrupError):
    """A fault in one span or row, which `--skip-bad` can pass over."""

    place: "Place"
    cause: str


class UnknownFormatError(BadRecordError):
    """A file in which no annotations can be read."""


class PlainTextError(UnknownFormatError):
    """A file that seems to hold nothing but text."""


class Place(NamedTuple):
    """A position in a file. `record` counts from 1, and is set where lines do not locate one."""

    file: str | None = None
    line: int | None = None
    record: int | None = None

    def __str__(self) -> str:
        line, record = self.line, self.record
        parts = (self.file, line and f"line {line}", record and f"record {record}")
        return ", ".join(part for part in parts if part)

    def error(self, message: str) -> CrupError:
        return CrupError(f"{self}: {message}")

    def bad(self, cause: str, kind: type[BadRecordError] = BadRecordError) -> BadRecordError:
        error = kind(f"{self}: {cause}")
        error.place, error.cause = self, cause
        return error

    def unknown_format(self, seen: str) -> BadRecordError:
        return self.bad(
            f"The format is not known: no spans or tags were recognized in {seen}.",
            UnknownFormatError,
        )

    def problem(self, kind: str, cause: str, fix: str = "", text: str | None = None) -> "Problem":
        return Problem(kind, cause, fix, text, *self)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that did not stop the reading, but that the user should know."""

    #: A short, stable name to group by.
    kind: str
    #: What was found, and what was done about it.
    cause: str
    fix: str = ""
    text: str | None = None
    file: str | None = None
    line: int | None = None
    record: int | None = None

    def __str__(self) -> str:
        parts = (
            str(Place(self.file, self.line, self.record)),
            "" if self.text is None else show(self.text),
            f"{self.cause} {self.fix}".strip(),
        )
        return ": ".join(part for part in parts if part)
