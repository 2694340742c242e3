"""Spans as annotation tools write them, checked against their text."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from spacy_crup.annotations import Entity
from spacy_crup.corpus.offsets import UTF_16, WrittenSpan, counts_utf16, covers_words, locate
from spacy_crup.corpus.problems import BadRecordError, Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord

_START_KEYS = (
    *("start", "start_offset", "startOffset", "start_char"),
    *("begin", "start_idx", "start_position"),
)
_END_KEYS = ("end", "end_offset", "endOffset", "end_char", "end_idx", "end_position")
_PAIR_KEYS = ("span", "pos", "position", "offset", "offsets")
_LABEL_KEYS = (
    *("label", "labels", "type", "entity_type", "entity_group"),
    *("entity", "tag", "tag_name", "category"),
)
#: These often hold the span's own text, but can hold a name from a knowledge base instead.
_NAME_KEYS = ("name", "entity", "word", "mention", "surface", "entity_value")
_INTEGER = re.compile(r"-?[0-9]{1,18}")


def is_span(value: Any) -> bool:
    """Whether `value` is a span wherever it stands, which three numbers in a list are not."""
    if isinstance(value, dict):
        start, _, label = _parts(value)
        return start is not None and label is not None
    return isinstance(value, list) and [type(item) for item in value[:3]] == [int, int, str]


def parse_span(value: Any, place: Place) -> WrittenSpan | None:
    """Read `[start, end, label]`, or an object with those parts under any of their usual keys."""
    start, end, label = _parts(value)
    quote = name = None
    if isinstance(value, dict):
        if str(value.get("start")).startswith("/") or "hypertextlabels" in value:
            raise place.error(
                "The spans point into HTML, not into plain text. Annotate the text in a Text tag."
            )
        quote = _as_text(value.get("text"))
        name = _name(value, label)
    start, end = as_integer(start), as_integer(end)
    if start is None or end is None or label is None:
        return None
    labels = (label or [""]) if isinstance(label, list) else [label]
    return WrittenSpan(place, start, end, labels, quote, name)


def parse_quote(value: Any) -> tuple[str, Any] | None:
    """The text and the label of a span that has no offsets."""
    start, end, label = _parts(value)
    if not isinstance(value, dict) or start is not None or end is not None or label is None:
        return None
    quote = _as_text(value.get("text")) or _name(value, label)
    return (quote, label) if quote and quote.strip() else None


def read_span(
    value: Any, record: TextRecord, reading: Reading, place: Place | None = None
) -> list[Entity]:
    """The entities that a span stands for: one a label, or none if it cannot be placed.

    `place` is the span's own, in formats that give each span a line.
    """
    if reading.texts_only:
        return []
    try:
        return _entities(value, record, reading, place or record.place)
    except BadRecordError as error:
        reading.skip(error)
        record.coverage = Coverage.PARTIAL  # Any of the unmarked words could be the one meant.
        return []


def add_spans(record: TextRecord, spans: Iterable[Any], reading: Reading) -> TextRecord:
    spans = list(spans)
    find_offset_habit(record, spans, reading)
    for span in spans:
        record.entities += read_span(span, record, reading)
    return record


def find_offset_habit(record: TextRecord, spans: list[Any], reading: Reading) -> None:
    """Spans that do not quote their text can still show, together, how their offsets count."""
    if reading.texts_only or record.text.isascii():
        return
    parsed = [span for value in spans if (span := parse_span(value, record.place))]
    if all(span.quote is None for span in parsed) and counts_utf16(parsed, record.text):
        record.offset_habit = UTF_16


def _entities(value: Any, record: TextRecord, reading: Reading, place: Place) -> list[Entity]:
    if (span := parse_span(value, place)) is None:
        raise place.bad(f"Expected a span with a start, an end and a label, not {show(value)}.")
    if span.name and span.name in record.text and not covers_words(span, record.text):
        span = span._replace(quote=span.quote or span.name)
    match value:
        case [_, _, str(quote), str(label)] if quote == record.text[span.start : span.end]:
            span = span._replace(labels=[label])
    labels = [_label(label, place, reading) for label in span.labels]
    if (offsets := locate(span, record, reading)) is None:
        return []
    covered = record.text[offsets[0] : offsets[1]]
    if not covered.strip():
        cause = f"The span at {span.start}-{span.end} covers no word, and was dropped."
        reading.report(place, "empty-span", cause, "Annotate it again.", covered)
        return []
    if covered != covered.strip():
        cause = "Whitespace at the edge of the span was trimmed."
        reading.report(place, "whitespace", cause, text=covered)
    start = offsets[0] + len(covered) - len(covered.lstrip())
    return [Entity(start, start + len(covered.strip()), label) for label in labels]


def _parts(value: Any) -> tuple[Any, Any, Any]:
    """The start, end and label as they are written, or None for each that is absent."""
    if isinstance(value, list) and len(value) >= 3:
        return value[0], value[1], value[2]
    if not isinstance(value, dict):
        return None, None, None
    start, end, label = (_first(value, keys) for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS))
    pairs = (value.get(key) for key in _PAIR_KEYS if start is None)
    start, end = next((p for p in pairs if isinstance(p, list) and len(p) == 2), (start, end))
    if label is None and isinstance(paths := value.get("taxonomy"), list):  # Label Studio's.
        label = [path[-1] for path in paths if isinstance(path, list) and path]
    return start, end, label


def _name(value: dict[str, Any], label: Any) -> str | None:
    names = (_as_text(value.get(key)) for key in _NAME_KEYS)
    return next((name for name in names if name and name != label), None)


def _label(label: Any, place: Place, reading: Reading) -> str:
    # Database ids start anywhere, so names in order would be a guess.
    if isinstance(reading.options.tag_names, Mapping):
        label = reading.names.get(str(label), label)
    if isinstance(label, str):
        return label.strip()
    if type(label) is int:
        raise place.error(
            f"A span's label is the id {label}, not a name. "
            f"Name each id, as in --tag-names {label}=DRUG,{label + 1}=DOSE."
        )
    raise place.bad(f"Expected a label's name, but found {show(label)}.")


def _first(value: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((value[key] for key in keys if value.get(key) is not None), None)


def _as_text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def as_integer(value: Any) -> int | None:
    """Spreadsheets and data frames turn 5 into "5" or 5.0."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) is int or (isinstance(value, str) and _INTEGER.fullmatch(value.strip())):
        return int(value)
    return None
