"""Offsets that were counted in another way than by character: found, and repaired if proven."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from spacy_crup.corpus.problems import BadRecordError, Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord

_FIX = "Export the data again, with offsets that count characters."
UTF_16 = "count UTF-16 units, two for an emoji"


class WrittenSpan(NamedTuple):
    place: Place
    start: int
    end: int
    labels: list[Any]
    #: The text that the tool says the span covers.
    quote: str | None
    #: Perhaps that text too, and perhaps the name of what it refers to.
    name: str | None


def _utf16_width(character: str) -> int:
    return 1 + (character > "\uffff")


#: How many units each character takes, in the ways that tools count other than by character.
_WIDTHS: dict[str, Callable[[str], int]] = {
    UTF_16: _utf16_width,
    "count a CRLF line ending as one character": lambda character: character != "\r",
    "count a line ending as two characters (CRLF)": lambda character: 1 + (character == "\n"),
    "count UTF-16 units, and CRLF as one": lambda character: (
        _utf16_width(character) - (character == "\r")
    ),
    "count UTF-8 bytes": lambda character: len(character.encode(errors="replace")),
}


def locate(span: WrittenSpan, record: TextRecord, reading: Reading) -> tuple[int, int] | None:
    """The span's offsets, or None if it cannot be placed."""
    if span.quote is None:
        return _locate_unquoted(span, record, reading)
    text = record.text
    holds = _fits(span, text) and _is_quoted(text[span.start : span.end], span.quote)
    if holds and record.offset_habit is None:
        return span.start, span.end
    for habit, start, end in _other_readings(span, text):
        # Shifted offsets can hit a repeat of the quote, so a proven habit outranks a plain match.
        if holds and (habit != record.offset_habit or (start, end) == (span.start, span.end)):
            continue
        if _is_quoted(text[start:end], span.quote):
            record.offset_habit = habit
            cause = f"The offsets {habit}. The span's own text proves it, so it was repaired."
            reading.report(span.place, "offsets-repaired", cause, text=span.quote)
            return start, end
    if holds or _completes_words(span, span.quote, text):
        return span.start, span.end
    if not _fits(span, text):
        raise _outside(span, record)
    cause = (
        f"The span's offsets cover {show(text[span.start : span.end])} instead, as if the text was "
        "edited later. It was dropped, and the unmarked tokens of this text count as unknown."
    )
    reading.report(span.place, "offsets-mismatch", cause, "Annotate it again.", span.quote)
    record.coverage = Coverage.PARTIAL
    return None


def _locate_unquoted(span: WrittenSpan, record: TextRecord, reading: Reading) -> tuple[int, int]:
    text = record.text
    if record.offset_habit == UTF_16 and (moved := _in_utf16(span, text)):
        if moved != (span.start, span.end):
            cause = f"The offsets {UTF_16}. Only so do the spans cover words, so it was repaired."
            reading.report(span.place, "offsets-repaired", cause, text=text[slice(*moved)])
        return moved
    if covers_words(span, text):
        return span.start, span.end
    for habit, start, end in _other_readings(span, text):
        if _is_neat(text, start, end):
            hint = f"The offsets may {habit}: {show(text[start:end])}."
            if not _fits(span, text):
                raise _outside(span, record, f" {hint}")
            cause, covered = f"The span cuts a word. {hint}", text[span.start : span.end]
            reading.report(span.place, "offsets-suspect", cause, _FIX, covered)
            record.unknown.append((start, end))
            break
    if not _fits(span, text):
        raise _outside(span, record)
    return span.start, span.end


def counts_utf16(spans: list[WrittenSpan], text: str) -> bool:
    """Whether all the spans cover whole words if counted as JavaScript does, and not otherwise."""
    if all(_fits(span, text) and _is_neat(text, span.start, span.end) for span in spans):
        return False
    return all(_in_utf16(span, text) for span in spans)


def _in_utf16(span: WrittenSpan, text: str) -> tuple[int, int] | None:
    """The span's characters if its offsets count UTF-16 units, provided that those are words."""
    habit, start, end = next(_other_readings(span, text), ("", 0, 0))
    return (start, end) if habit == UTF_16 and _is_neat(text, start, end) else None


def _is_neat(text: str, start: int, end: int) -> bool:
    return is_whole(text, start, end) and text[start:end] == text[start:end].strip()


def covers_words(span: WrittenSpan, text: str) -> bool:
    """Whether the span lies in `text`, and cuts no word."""
    return _fits(span, text) and is_whole(text, span.start, span.end)


def _completes_words(span: WrittenSpan, quote: str, text: str) -> bool:
    """Label Studio can widen a selection to whole words, and still quote what was selected."""
    before, found, after = text[span.start : span.end].strip().partition(quote.strip() or " ")
    is_widened = not any(map(str.isspace, before[:-1] + after[1:]))
    return bool(found) and is_widened and covers_words(span, text)


def _fits(span: WrittenSpan, text: str) -> bool:
    return 0 <= span.start <= span.end <= len(text)


def _outside(span: WrittenSpan, record: TextRecord, hint: str = "") -> BadRecordError:
    return span.place.bad(
        f"The span {span.start}-{span.end} does not lie in its text, {show(record.text)}, "
        f"which has {len(record.text)} characters.{hint} {_FIX}"
    )


def _other_readings(span: WrittenSpan, text: str) -> Iterator[tuple[str, int, int]]:
    if not 0 <= span.start <= span.end:
        return
    readings = []
    for habit in _WIDTHS:
        positions = _positions(text, habit)
        if span.end <= positions[-1]:
            start = bisect_left(positions, span.start + 1) - 1
            readings.append((habit, start, bisect_left(positions, span.end)))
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


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether neither edge cuts a word, judged only in scripts with case, which use spaces."""
    pairs = (text[edge - 1 : edge + 1] for edge in (start, end) if 0 < edge < len(text))
    return not any(pair.isalnum() and pair.lower() != pair.upper() for pair in pairs)
