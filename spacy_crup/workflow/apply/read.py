"""Stream the input as records.

The readers of annotated data stop at the first fault and know no ids. Here one bad line must not
cost a day's run, so it becomes a record with an error.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from spacy_crup.corpus.detection import Rows, is_flat, records_of
from spacy_crup.corpus.formats import docbin
from spacy_crup.corpus.formats.span_objects import text_keys_of
from spacy_crup.corpus.gold import without_surrogates
from spacy_crup.corpus.problems import BadRecordError, Place, show, show_all
from spacy_crup.corpus.raw import find_raw_content
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.selection import advising
from spacy_crup.corpus.sources import ByteSource, find_sources
from spacy_crup.errors import CrupError
from spacy_crup.workflow.apply.records import Record

#: If this many records at the start are all bad, the fault is in the options, not the data.
_SURVEYED_RECORDS = 100


def read_records(path: Path, reading: Reading, id_key: str | None) -> Iterator[Record]:
    """The records at or under `path`. The first are read at once, to fail before any slow work."""
    root = path if path.is_dir() else path.parent
    reading = replace(reading, allow_raw=True, texts_only=True)

    def read_all() -> Iterator[Record]:
        with advising(path, reading):
            for source in find_sources(path):
                name = Path(os.path.relpath(source.name, root)).as_posix()
                yield from _read(source, without_surrogates(name), reading, id_key)

    records = read_all()
    head = []
    for record in islice(records, _SURVEYED_RECORDS):
        head.append(record)
        if (record.text or "").strip():
            return chain(head, records)
    if bad := next((record for record in head if record.error), None):
        raise CrupError(f"{bad.fault} None of the first {len(head)} records can be used.")
    if len(head) < _SURVEYED_RECORDS:
        raise CrupError(f"{path}: There is no text in it.")
    return chain(head, records)


def _read(source: ByteSource, file: str, reading: Reading, id_key: str | None) -> Iterator[Record]:
    if docbin.matches(source):
        for position, doc in enumerate(docbin.read_docs(source), 1):
            row = {**doc.user_data, "text": doc.text}
            record = _from_row(Record(file, position), row, "text", id_key)
            spaces = [bool(token.whitespace_) for token in doc]
            yield record._replace(tokens=([token.text for token in doc], spaces))
        return
    content = find_raw_content(source, reading)
    if isinstance(content, Rows):
        rows = content.with_faults or content
        if text_key := _text_key(rows, reading):
            for number, (place, row) in enumerate(rows, 1):
                position = (place.line or number) if content.with_faults else number
                yield _from_row(Record(file, position), row, text_key, id_key)
            return
    for found in records_of(content, reading):
        if id_key is not None:
            raise source.place.error("--id-key needs records with keys, the text's among them.")
        position = found.place.record or found.place.line or 1
        yield Record(file, position, text=without_surrogates(found.text))


def _text_key(rows: Rows, reading: Reading) -> str | None:
    """The key of the text, or None if the format keeps its texts in another way."""
    key = reading.options.text_key or "text"
    objects = [row for row in rows.sample if isinstance(row, dict)]
    if objects and key in objects[0]:
        return key if not isinstance(objects[0][key], list) else None
    sample = Rows(lambda: ((Place(), row) for row in objects))
    try:
        if not objects or not is_flat(sample, reading):
            return None
        keys = text_keys_of(sample, reading)
    except CrupError:
        return key  # Each record will say which keys it has instead.
    return next((key for key in keys if any(key in row for row in objects)), key)


def _from_row(record: Record, row: object, text_key: str, id_key: str | None) -> Record:
    if isinstance(row, BadRecordError):
        return record._replace(error=row.cause)
    if not isinstance(row, dict):
        return record._replace(error=f"Expected a JSON object, but found {show(row)}.")
    record = record._replace(id=_storable_id(row.get(id_key or "id")))
    for key, flag in ((text_key, "--text-key"), (id_key, "--id-key")):
        if key is not None and key not in row:
            error = f"There is no {show(key)}: the keys are {show_all(row)}. Name one with {flag}."
            return record._replace(error=error)
    if not isinstance(text := row[text_key], str):
        return record._replace(error=f"{show(text_key)} is {show(text)}, which is not text.")
    return record._replace(text=without_surrogates(text))


def _storable_id(value: object) -> int | str | None:
    """Every output format holds strings and 64-bit integers. Other ids become strings."""
    if value is None or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    return value.hex() if isinstance(value, bytes) else without_surrogates(str(value))
