"""Spans as annotation tools write them, checked against their text."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from spacy_crup.annotations import Entity
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, Record, checked_label

_START_KEYS = ("start", "start_offset", "startOffset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "endOffset", "end_char")
_LABEL_KEYS = ("label", "labels", "type", "entity", "tag")
_INTEGER = re.compile(r"-?[0-9]{1,18}")


def _utf16_width(character: str) -> int:
    return 1 + (character > "\uffff")


#: How many units each character takes, in the ways that tools count other than by character.
_WIDTHS: dict[str, Callable[[str], int]] = {
    "count UTF-16 units, two for an emoji": _utf16_width,
    "count a CRLF line ending as one character": lambda character: character != "\r",
    "count a line ending as two characters (CRLF)": lambda character: 1 + (character == "\n"),
    "count UTF-16 units, and CRLF as one": lambda character: (
        _utf16_width(character) - (character == "\r")
    ),
    "count UTF-8 bytes": lambda character: len(character.encode(errors="replace")),
}


class WrittenSpan(NamedTuple):
    start: int
    end: int
    labels: list[Any]
    #: The text that the tool says the span covers.
    quote: str | None


def is_span(value: Any) -> bool:
    if isinstance(value, dict):
        return all(_first(value, keys) is not None for keys in (_START_KEYS, _LABEL_KEYS))
    return isinstance(value, list) and [type(item) for item in value[:3]] == [int, int, str]


def parse_span(value: Any, place: Place) -> WrittenSpan:
    """Read `[start, end, label]`, or an object with those parts under any of their usual keys."""
    start = end = label = quote = None
    if isinstance(value, dict):
        if str(value.get("start")).startswith("/") or "hypertextlabels" in value:
            raise place.error(
                "The spans point into HTML, not into plain text. Annotate the text in a Text tag."
            )
        start, end, label = (_first(value, keys) for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS))
        quote = value.get("text")
    elif isinstance(value, list) and len(value) >= 3:
        start, end, label = value[:3]
    start, end = _as_integer(start), _as_integer(end)
    if start is None or end is None or label is None:
        raise place.error(
            f"Expected a span with a start, an end and a label, but found {show(value)}. "
            "Mend it, or name the key that holds the spans with --spans-key."
        )
    labels = (label or [""]) if isinstance(label, list) else [label]
    return WrittenSpan(start, end, labels, quote if isinstance(quote, str) and quote else None)


def read_span(value: Any, record: Record, reading: Reading) -> list[Entity]:
    """The entities that a span stands for: one a label, or none if it cannot be placed."""
    span = parse_span(value, record.place)
    labels = [_label(label, record.place, reading) for label in span.labels]
    if (offsets := _locate(span, record, reading)) is None:
        return []
    covered = record.text[offsets[0] : offsets[1]]
    if not covered.strip():
        cause = f"The span at {span.start}-{span.end} covers no word, and was dropped."
        reading.report(record.place, "empty-span", cause, "Annotate it again.", covered)
        return []
    if covered != covered.strip():
        cause = "Whitespace at the edge of the span was trimmed."
        reading.report(record.place, "whitespace", cause, text=covered)
    start = offsets[0] + len(covered) - len(covered.lstrip())
    return [Entity(start, start + len(covered.strip()), label) for label in labels]


def _locate(span: WrittenSpan, record: Record, reading: Reading) -> tuple[int, int] | None:
    """The span's offsets, repaired only if its own text proves the repair."""
    text, place = record.text, record.place
    fits = 0 <= span.start <= span.end <= len(text)
    covered = text[span.start : span.end]
    if span.quote is not None:
        if fits and _is_quoted(covered, span.quote):
            return span.start, span.end
        for habit, start, end in _other_readings(span, text):
            if _is_quoted(text[start:end], span.quote):
                cause = f"The offsets {habit}. The span's own text proves it, so it was repaired."
                reading.report(place, "offsets-repaired", cause, text=span.quote)
                return start, end
    elif fits and _is_whole(text, span.start, span.end) and covered == covered.strip():
        return span.start, span.end

    likely = None
    if span.quote is None and not (fits and _is_whole(text, span.start, span.end)):
        likely = next(
            (other for other in _other_readings(span, text) if _is_neat(text, *other[1:])), None
        )
    hint = f" The offsets may {likely[0]}: {show(text[likely[1] : likely[2]])}." if likely else ""
    fix = "Export the data again, with offsets that count characters."
    if not fits:
        raise place.error(
            f"The span {span.start}-{span.end} does not lie in its text, {show(text)}, "
            f"which has {len(text)} characters.{hint} {fix}"
        )
    if span.quote is not None:
        cause = (
            f"The span's offsets cover {show(covered)} instead, as if the text was edited later. "
            "It was dropped, and the unmarked tokens of this text count as unknown."
        )
        reading.report(place, "offsets-mismatch", cause, "Annotate it again.", span.quote)
        record.coverage = Coverage.PARTIAL
        return None
    if likely:
        reading.report(place, "offsets-suspect", f"The span cuts a word.{hint}", fix, covered)
        record.unknown.append(likely[1:])
    return span.start, span.end


def _other_readings(span: WrittenSpan, text: str) -> Iterator[tuple[str, int, int]]:
    if not 0 <= span.start <= span.end:
        return
    readings = []
    for habit in _WIDTHS:
        positions = _positions(text, habit)
        if span.end <= positions[-1]:
            start, end = (
                bisect_left(positions, span.start + 1) - 1,
                bisect_left(positions, span.end),
            )
            readings.append((habit, start, end))
    readings.append(("include their end", span.start, span.end + 1))
    readings.append(("count from 1 and include their end", span.start - 1, span.end))
    readings.append(("count from 1", span.start - 1, span.end - 1))
    yield from (reading for reading in readings if 0 <= reading[1] < reading[2] <= len(text))


@lru_cache(maxsize=len(_WIDTHS))
def _positions(text: str, habit: str) -> list[int]:
    """Cached, so that a long text with many spans is measured once."""
    return list(accumulate(map(_WIDTHS[habit], text), initial=0))


def _is_quoted(covered: str, quote: str) -> bool:
    # Label Studio trims its quotes, and writes a line break in them as a backslash and an n.
    return covered.replace("\\n", "\n").split() == quote.replace("\\n", "\n").split()


def _is_whole(text: str, start: int, end: int) -> bool:
    """Whether neither edge falls between two letters or digits."""
    return not any(
        0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum() for edge in (start, end)
    )


def _is_neat(text: str, start: int, end: int) -> bool:
    return _is_whole(text, start, end) and text[start:end] == text[start:end].strip()


def _label(label: Any, place: Place, reading: Reading) -> str:
    # Database ids start anywhere, so names in order would be a guess.
    if isinstance(reading.options.tag_names, Mapping):
        label = reading.names.get(str(label), label)
    if isinstance(label, str):
        return checked_label(label, place)
    if type(label) is int:
        raise place.error(
            f"A span's label is the id {label}, not a name. "
            f"Name each id, as in --tag-names {label}=DRUG,{label + 1}=DOSE."
        )
    raise place.error(f"Expected a label's name, but found {show(label)}.")


def _first(value: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((value[key] for key in keys if value.get(key) is not None), None)


def _as_integer(value: Any) -> int | None:
    """Spreadsheets and data frames turn 5 into "5" or 5.0."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) is int or (isinstance(value, str) and _INTEGER.fullmatch(value.strip())):
        return int(value)
    return None
