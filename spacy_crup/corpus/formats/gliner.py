"""GLiNER: a list of words, and spans of words that include their end."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from spacy_crup.annotations import Entity
from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import as_integer


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    match rows.first:
        case {"tokenized_text": list(), "ner": [] | [list(), *_] | None}:
            return rows.read_each(lambda row, place: [_record(row, place, reading)], reading)
    return None


def _record(row: Any, place: Place, reading: Reading) -> TextRecord:
    match row:
        case {"tokenized_text": list(tokens), "ner": list() | None as spans}:
            words = list(map(str, tokens))
        case _:
            raise place.bad(f"Expected lists under 'tokenized_text' and 'ner', not {show(row)}.")
    kept = list(filter(None, words))
    record = TextRecord(place, " ".join(kept), words=kept)
    if spans is None:
        return record.left_out("The record has no 'ner'.")
    starts = list(accumulate((len(word) + bool(word) for word in words), initial=0))
    for span in () if reading.texts_only else spans:
        match _numbered(span):
            case [int(first), int(last), str(label)] if 0 <= first <= last < len(words) and any(
                words[first : last + 1]
            ):
                record.entities.append(Entity(starts[first], starts[last + 1] - 1, label))
            case _:
                expected = f"[first word, last word, label] within {len(words)} words"
                reading.skip(place.bad(f"Expected {expected}, but found {show(span)}."))
                record.coverage = Coverage.PARTIAL
    return record


def _numbered(span: Any) -> Any:
    """A Parquet list has one type, so there each part of a span is a string of JSON."""
    match span:
        case [first, last, str(label), *_]:
            name = label.strip('"') if isinstance(first, str) else label
            return [as_integer(first), as_integer(last), name]
    return span


FORMAT = RowFormat("GLiNER", _find)
