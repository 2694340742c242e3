"""Spans that quote their text and have no offsets, as in spacy-llm's examples."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.keys import SPAN_KEYS, TEXT_KEYS, find_text
from spacy_crup.corpus.offsets import is_whole
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import is_span, parse_quote, read_span


class _Quote(NamedTuple):
    text: str
    #: None if the text is said to be no entity.
    label: Any
    #: A list under a label names a text once for all its occurrences.
    means_all: bool


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    options = reading.options
    text_keys = [options.text_key] if options.text_key else TEXT_KEYS
    objects = [row for row in rows.sample if isinstance(row, dict)]
    objects = [row for row in objects if any(isinstance(row.get(key), str) for key in text_keys)]
    lists = (value for row in objects for value in row.values() if isinstance(value, list))
    if reading.texts_only or any(is_span(item) for value in lists for item in value[:1]):
        return None
    keys = [options.spans_key] if options.spans_key else SPAN_KEYS
    key = next((key for key in keys if any(_quotes(row.get(key)) for row in objects)), None)
    if key is None:
        return None

    def read_row(row: Any, place: Place) -> list[TextRecord]:
        if not isinstance(row, dict):
            raise place.bad(f"Expected an object with a text, but found {show(row)}.")
        record = TextRecord(place, find_text(row, text_keys, place))
        if row.get(key) is None:
            return [record.left_out(f"The record has no {show(key)}.")]
        if (quotes := _quotes(row[key])) is None:
            raise place.bad(f"Expected spans with a text and a label, not {show(row[key])}.")
        _place(quotes, record, reading)
        return [record]

    return rows.read_each(read_row, reading)


def _quotes(value: Any) -> list[_Quote] | None:
    """From `[{"text": ..., "label": ...}]` or `{label: [text, ...]}`. None if it is neither."""
    if isinstance(value, dict) and all(isinstance(own, list) for own in value.values()):
        quotes = [_Quote(text, label, True) for label, own in value.items() for text in own]
        is_sound = all(isinstance(quote.text, str) and quote.text.strip() for quote in quotes)
        return quotes if is_sound else None
    if not isinstance(value, list):
        return None
    quotes = []
    for item in value:
        if (parsed := parse_quote(item)) is None:
            return None
        is_denied = str(item.get("is_entity")).lower() in ("false", "no", "0")
        quotes.append(_Quote(parsed[0], None if is_denied else parsed[1], False))
    return quotes


def _place(quotes: list[_Quote], record: TextRecord, reading: Reading) -> None:
    """Spans are listed in the order of the text, which tells the occurrences of a word apart."""
    taken: set[tuple[int, int]] = set()
    possible: set[tuple[int, int]] = set()
    position = 0
    for quote in quotes:
        found = _occurrences(quote.text, record.text)
        free = [span for span in found if span not in taken]
        chosen = free if quote.means_all else ([s for s in free if s[0] >= position] or free)[:1]
        taken.update(chosen)
        position = chosen[-1][1] if chosen else position
        if quote.label is None:
            continue
        possible.update(found)
        for start, end in chosen:
            record.entities += read_span([start, end, quote.label], record, reading)
        if not found:
            cause = "The span is not in its text, so the unmarked tokens count as unknown."
            reading.report(record.place, "not-found", cause, "Quote it exactly.", quote.text)
            record.coverage = Coverage.PARTIAL
    for start, end in sorted(possible - taken):
        if not any(entity.start <= start and end <= entity.end for entity in record.entities):
            cause = "The text has this span more often than it is listed, so one counts as unknown."
            fix = "List each occurrence."
            reading.report(record.place, "repeated", cause, fix, record.text[start:end])
            record.unknown.append((start, end))


def _occurrences(quote: str, text: str) -> list[tuple[int, int]]:
    """Whole words in the same case if there are any, else in any case, else parts of words."""
    pattern = r"\s+".join(map(re.escape, quote.split()))
    exact, any_case = (
        [match.span() for match in re.finditer(pattern, text, flags)]
        for flags in (0, re.IGNORECASE)
    )
    whole = ([span for span in spans if is_whole(text, *span)] for spans in (exact, any_case))
    return next(filter(None, whole), exact)


FORMAT = RowFormat("spacy-llm", _find, order=3)
