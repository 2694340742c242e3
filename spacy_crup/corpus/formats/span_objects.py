"""Flat objects with a text and its spans: Prodigy, doccano and Label Studio's JSON-MIN.

These differ in their keys, and in what a record without spans means.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.formats import doccano, label_studio, prodigy
from spacy_crup.corpus.keys import SPAN_KEYS, TEXT_KEYS, find_text, find_text_keys, only_string_keys
from spacy_crup.corpus.problems import Place, UnknownFormatError, show, show_all
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import is_span, parse_span

_NEVER_GOLD = (
    *("tokens", "relations", "predictions", "prediction", "suggestions", "drafts"),
    "nested_spans",  # As `apply` writes them.
)
_LABEL_STUDIO_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


def text_keys_of(rows: Rows, reading: Reading) -> list[str]:
    """The keys under which these rows keep their text, best first."""
    first = _as_object(rows.first, reading) if isinstance(rows.first, dict) else {}
    own = {key: value for key, value in first.items() if key not in _LABEL_STUDIO_KEYS}
    objects = ((place, _as_object(row, reading)) for place, row in rows)
    survey = (
        (place, row, [span for key in _span_keys(row) for span in row[key]])
        for place, row in objects
        if isinstance(row, dict)
    )
    likely = [*TEXT_KEYS, *(only_string_keys(own) if "annotation_id" in first else ())]
    return find_text_keys(survey, likely, reading)


def _read(rows: Rows, reading: Reading) -> Iterator[TextRecord]:
    text_keys = text_keys_of(rows, reading)
    objects = Rows(lambda: ((place, _as_object(row, reading)) for place, row in rows))
    spans_keys = [] if reading.texts_only else _choose_spans_keys(objects, reading)
    if not (spans_keys or reading.allow_raw) and _has_no_answers(objects):
        raise next(iter(rows))[0].unknown_format(f"the keys {show_all(objects.first)}")

    def read_row(row: Any, place: Place) -> Iterable[TextRecord]:
        if not isinstance(row, dict):
            raise place.bad(f"Expected an object with a text, but found {show(row)}.")
        record = TextRecord(place, find_text(row, text_keys, place), Coverage.RAW)
        return [record] if reading.texts_only else _annotate(record, row, spans_keys, reading)

    yield from objects.read_each(read_row, reading)


def _as_object(row: Any, reading: Reading) -> Any:
    """A bare text gets a key, and `{"annotation": {"entities": ...}}` loses a level."""
    if isinstance(row, str):
        return {reading.options.text_key or "text": row}
    for key in (*SPAN_KEYS, "annotation") if isinstance(row, dict) else ():
        if isinstance(row.get(key), dict) and "entities" in row[key]:
            return row | {key: row[key]["entities"]}
    return row


def _has_no_answers(rows: Rows) -> bool:
    """Without any spans, only the keys of a tool can show that the texts were annotated."""
    return isinstance(rows.first, dict) and not any(
        isinstance(row, dict) and (prodigy.matches(row) or "annotation_id" in row)
        for _, row in rows
    )


def _annotate(
    record: TextRecord, row: dict[str, Any], keys: list[str], reading: Reading
) -> Iterable[TextRecord]:
    spans = [span for key in keys for span in _spans(row, key, record.place)]
    if "annotation_id" in row:
        label_studio.annotate_flat(record, row, spans, reading)
    elif prodigy.matches(row):
        prodigy.annotate(record, row, spans, reading)
    elif keys:
        return doccano.records(record.place, record.text, row, spans, reading)
    return [record]


def _spans(row: dict[str, Any], key: str, place: Place) -> list[Any]:
    spans = row.get(key)
    if spans is None or spans == "":
        return []
    if not isinstance(spans, list):
        raise place.bad(f"Expected a list of spans under {show(key)}, but found {show(spans)}.")
    return spans


def _span_keys(row: dict[str, Any]) -> list[str]:
    """The keys that hold spans in this row. Under a usual key, faulty spans count too."""
    keys = [
        key
        for key, value in row.items()
        if isinstance(value, list)
        and value
        and key not in _NEVER_GOLD
        and (is_span(value[0]) or (key in SPAN_KEYS and isinstance(value[0], list | dict)))
    ]
    # Beside labels, Label Studio's taxonomy only describes their regions.
    return [key for key in keys if "taxonomy" not in row[key][0]] or keys


def _choose_spans_keys(rows: Rows, reading: Reading) -> list[str]:
    """The keys of the spans. If they hold something, some of it must be a span."""
    keys = _likely_spans_keys(rows, reading)
    stray = None
    for place, row in rows if keys else ():
        for value in filter(None, map(row.get, keys) if isinstance(row, dict) else ()):
            if isinstance(value, list) and any(parse_span(span, place) for span in value):
                return keys
            stray = stray or place.bad(
                f"Expected a span with a start, an end and a label under {show_all(keys)}, but "
                f"found {show(value)}. The format is not known.",
                UnknownFormatError,
            )
    if stray:
        raise stray
    return keys


def _likely_spans_keys(rows: Rows, reading: Reading) -> list[str]:
    """Survey the whole file, since a record without entities may lack the key."""
    chosen = reading.options.spans_key
    filled: dict[str, Place] = {}
    present: dict[str, Place] = {}
    empty: set[str] = set()
    share_a_row = False
    for place, row in rows:
        if isinstance(row, dict):
            keys = _span_keys(row)
            share_a_row = share_a_row or len(keys) > 1
            filled = dict.fromkeys(keys, place) | filled
            present.update({key: place for key in row if key not in present})
            empty.update(key for key in SPAN_KEYS if row.get(key) == [])
            if row.get("spans"):
                filled.setdefault("spans", place)
    if chosen is not None:
        if present and chosen not in present:
            raise Place(next(iter(present.values())).file).error(
                f"No record has {show(chosen)} for --spans-key. The keys are {show_all(present)}."
            )
        return [chosen]
    if "spans" in filled and "answer" in present and not set(filled) & set(SPAN_KEYS[1:]):
        return ["spans"]  # Prodigy passes its input's other keys through.
    # Exports of different tools or versions may have been joined into one file.
    if len(filled) > 1 and (share_a_row or not set(filled) <= set(SPAN_KEYS)):
        raise max(filled.values(), key=lambda place: place.line or 0).error(
            f"There are spans under {show_all(filled)}. Choose one key with --spans-key."
        )
    return list(filled or sorted(empty)[:1])


FORMAT = RowFormat("Prodigy, doccano, and other JSON or CSV with spans", _read, order=9)
