"""JSON lines, arrays and wrapped arrays, as rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import Rows, TextFormat
from spacy_crup.corpus.problems import BadRecordError, Place, show
from spacy_crup.corpus.records import Reading

# Stricter than a first bracket, which can be a word. JSON below a comment or a code fence counts,
# so that it is refused and not read as plain text.
_START = re.compile(
    r"(?:\s+|(?://|#|```).*\n)*+"
    r"""(\[\s*)?(\{\s*["'}]|\[\s*(\(?["']|\]\s*$|null|\[\s*\[))"""
)
_OBJECT = re.compile(r"""\s*\{\s*["']""")
_WRAPPER = re.compile(r'"annotations": *\[ *(null|\[ *")|"data": *\[ *\{')
_COMMENTS = ("//", "#", "```")
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


def find_rows(file: TextFile, reading: Reading) -> Rows | None:
    if _is_json_lines(file):
        return Rows(lambda: _sound_lines(file, reading), with_faults=Rows(lambda: _lines(file)))
    if not _START.match(file.head):
        return None
    try:
        rows = _whole(file)
    except BadRecordError as error:
        raise error.place.error(error.cause) from None  # Nothing would be left after skipping it.
    return Rows(lambda: rows)


def _is_json_lines(file: TextFile) -> bool:
    """By majority, so that a broken first line does not turn the rest into plain text."""
    lines = [line.strip() for line in file.head.split(file.newline) if line.strip()]
    first = next((line for line in lines if not line.startswith(_COMMENTS)), "[")
    goes_on = first[-1] in "[{," or _WRAPPER.search(first.partition('"text"')[0])
    if not lines or (_START.match(file.head) and (first[0] == "[" or goes_on)):
        return False  # An array may have one object a line too.
    return 2 * sum(bool(_OBJECT.match(line)) for line in lines) >= len(lines)


def _lines(file: TextFile) -> Iterator[tuple[Place, Any]]:
    for number, line in file.lines():
        try:
            yield from list(_values(line.rstrip(), file, number))
        except BadRecordError as error:
            yield error.place, error


def _sound_lines(file: TextFile, reading: Reading) -> Iterator[tuple[Place, Any]]:
    for place, value in _lines(file):
        if isinstance(value, BadRecordError):
            reading.skip(value)
        elif value is not None:
            yield place, value


def _whole(file: TextFile) -> list[tuple[Place, Any]]:
    with file.open() as stream:
        values = list(_values(stream.read().rstrip(), file, 1))
    rows = []
    for place, value in values:
        if (records := _records(value)) is None:
            rows.append((place, value))
        else:
            array = place if len(values) > 1 else file.at()
            rows += [(array._replace(record=n), row) for n, row in enumerate(records, 1)]
    return [(place, row) for place, row in rows if row is not None]


def _records(value: Any) -> list[Any] | None:
    """The records of an array or a wrapper, or None if `value` is itself a record."""
    match value:
        case [str(), *rest] if not all(isinstance(item, str) for item in rest):
            return None  # A text with its annotations.
        case {"text": _}:
            return None
        case {"annotations": [None | [str(), *_], *_] as rows} | {"data": [{}, *_] as rows}:
            return list(rows)
    return value if isinstance(value, list) else None


def _values(text: str, file: TextFile, line: int) -> Iterator[tuple[Place, Any]]:
    """`json.loads` for values that follow one another, as jq prints them and cat joins them."""
    start = end = 0
    while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
        line += text.count(file.newline, start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            seen = text[max(error.pos - 30, start) : error.pos + 20]
            raise file.at(line + text.count(file.newline, start, error.pos)).bad(
                f"Broken JSON near {show(seen)}: {_cause(error)}."
            ) from None
        except (RecursionError, ValueError):
            cause = "it is nested too deeply, or a number has thousands of digits"
            raise file.at(line).bad(f"Broken JSON: {cause}.") from None
        yield file.at(line), value


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(_COMMENTS):
        return "Comments and code fences are not JSON. Remove them"
    if before.endswith(",") and after.startswith(("]", "}")):
        return "A comma follows the last item. Remove it"
    if "escape" in error.msg:
        return "JSON needs each backslash twice, as in \\\\d"
    cause = re.sub("( starting)? at$", "", error.msg)
    where = "" if after else " before the end of the file or line"
    return f"{cause}{where}. Mend or remove the record"


FORMAT = TextFormat("", find_rows, order=1)
