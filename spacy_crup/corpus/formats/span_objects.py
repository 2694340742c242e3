"""Flat objects with a text and its spans: Prodigy, doccano and Label Studio's JSON-MIN.

These differ in their keys, and in what a record without spans means.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spacy_crup.corpus.formats import prodigy
from spacy_crup.corpus.formats.text_key import find_text, only_string_key, proven_text_key
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Coverage, Reading, Record, Rows
from spacy_crup.corpus.spans import is_span, read_span

SPAN_KEYS = ("spans", "label", "labels", "entities", "annotations", "ents")

_NEVER_GOLD = ("tokens", "relations", "predictions", "drafts")
_LABEL_STUDIO_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_SHORTEST_SUSPECT_RUN = 5


def read(rows: Rows, reading: Reading) -> Iterator[Record]:
    text_key = proven_text_key(
        (row, [span for key in _span_keys(row) for span in row[key]])
        for _, row in rows()
        if isinstance(row, dict)
    )
    spans_keys = [] if reading.texts_only else _choose_spans_keys(rows, reading)
    unseen = _UnseenTail()
    for place, row in rows():
        if isinstance(row, str):
            row = {reading.options.text_key or "text": row}
        if not isinstance(row, dict):
            raise place.error(f"Expected an object with a text, but found {show(row)}.")
        likely_keys = [text_key, "text", "data"]
        if "annotation_id" in row:
            own = {key: value for key, value in row.items() if key not in _LABEL_STUDIO_KEYS}
            likely_keys.append(only_string_key({key: own[key] for key in own if own[key]}))
        record = Record(place, find_text(row, likely_keys, place, reading), Coverage.RAW)
        if reading.texts_only:
            yield record
            continue
        yield from _annotate(record, row, spans_keys, reading)
        unseen.add(record)
    unseen.report(reading)


def _annotate(
    record: Record, row: dict[str, Any], keys: list[str], reading: Reading
) -> Iterator[Record]:
    spans = [span for key in keys for span in _spans(row, key, record.place)]
    if prodigy.matches(row):
        prodigy.annotate(record, row, spans, reading)
    elif "annotation_id" in row:
        _annotate_label_studio(record, row, spans, reading)
    elif any(key in row for key in keys):
        record.coverage, record.maybe_unseen = Coverage.COMPLETE, True
        # Old doccano exports put the spans of all users in one list.
        by_user: dict[str | None, list[Any]] = {}
        for span in spans:
            user = span.get("user") if isinstance(span, dict) else None
            by_user.setdefault(None if user is None else str(user), []).append(span)
        for number, (user, own_spans) in enumerate(by_user.items(), 1):
            own = record if number == len(by_user) else replace(record, entities=[], unknown=[])
            own.annotator = user
            for span in own_spans:
                own.entities += read_span(span, own, reading)
            if own is not record:
                yield own
    yield record


def _annotate_label_studio(
    record: Record, row: dict[str, Any], spans: list[Any], reading: Reading
) -> None:
    if row["annotation_id"] in (None, "") or row.get("was_cancelled") in (True, "True", "true"):
        record.coverage = Coverage.LEFT_OUT
        return
    record.coverage = Coverage.COMPLETE
    record.annotator, record.task = (
        None if row.get(key) in (None, "") else str(row[key]) for key in ("annotator", "id")
    )
    for span in spans:
        record.entities += read_span(span, record, reading)


def _spans(row: dict[str, Any], key: str, place: Place) -> list[Any]:
    spans = row.get(key)
    if spans is None or spans == "":
        return []
    if not isinstance(spans, list):
        raise place.error(f"Expected a list of spans under {show(key)}, but found {show(spans)}.")
    return spans


def _span_keys(row: dict[str, Any]) -> list[str]:
    """The keys that hold spans in this row. Under a usual key, faulty spans count too."""
    return [
        key
        for key, value in row.items()
        if isinstance(value, list)
        and value
        and key not in _NEVER_GOLD
        and (is_span(value[0]) or (key in SPAN_KEYS and isinstance(value[0], list | dict)))
    ]


def _choose_spans_keys(rows: Rows, reading: Reading) -> list[str]:
    """Survey the whole file, since a record without entities may lack the key."""
    chosen = reading.options.spans_key
    filled: dict[str, Place] = {}
    present: dict[str, Place] = {}
    empty: set[str] = set()
    share_a_row = False
    for place, row in rows():
        if isinstance(row, dict):
            keys = _span_keys(row)
            share_a_row = share_a_row or len(keys) > 1
            filled = dict.fromkeys(keys, place) | filled
            present.update({key: place for key in row if key not in present})
            empty.update(key for key in SPAN_KEYS if row.get(key) == [])
            if row.get("spans") and not isinstance(row["spans"], list):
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


class _UnseenTail:
    """Notices an export that was made before the annotator reached the end."""

    def __init__(self) -> None:
        self._records = self._empty = self._run = 0
        self._start = Place()

    def add(self, record: Record) -> None:
        self._records += 1
        if record.entities or not record.maybe_unseen:
            self._empty += self._run
            self._run = 0
            return
        if not self._run:
            self._start = record.place
        self._run += 1

    def report(self, reading: Reading) -> None:
        empty_rate = (self._empty + 1) / (self._records - self._run + 2)
        if self._run >= _SHORTEST_SUSPECT_RUN and empty_rate**self._run < 0.05:
            reading.report(
                self._start,
                "maybe-unannotated",
                f"The last {self._run} texts have no spans, and count as having no entities.",
                "If nobody has annotated them yet, export only the approved texts.",
            )
