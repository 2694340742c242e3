"""Dataturks: each annotation has a list of labels, and `points` that include their end."""

from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import add_spans, as_integer

_ENDS = ("start", "end")


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    for row in rows.sample:
        match row:
            case {"content": str(), "annotation": [{"points": _}, *_]}:
                return rows.read_each(lambda row, place: [_record(row, place, reading)], reading)
    return None


def _record(row: Any, place: Place, reading: Reading) -> TextRecord:
    match row:
        case {"content": str(text), "annotation": list(annotations)}:
            spans = (span for item in annotations for span in _spans(item, text))
            return add_spans(TextRecord(place, text), spans, reading)
        case {"content": str(text)} if row.get("annotation") is None:
            metadata = row.get("metadata")
            is_done = isinstance(metadata, dict) and metadata.get("status") == "done"
            return TextRecord(place, text, Coverage.COMPLETE if is_done else Coverage.LEFT_OUT)
    raise place.bad(f"Expected a 'content' and a list under 'annotation', not {show(row)}.")


def _spans(annotation: Any, text: str) -> Iterator[Any]:
    """Spans with exclusive ends. Whatever is malformed goes on as it is, to be refused."""
    points = annotation.get("points") if isinstance(annotation, dict) else None
    for point in points if isinstance(points, list) else [annotation]:
        start, end = (
            as_integer(point.get(key)) if isinstance(point, dict) else None for key in _ENDS
        )
        if start is None or end is None:
            yield point
        else:
            # Converters into this format often leave the end exclusive.
            end += text[start:end] != point.get("text")
            yield point | {"end": end, "label": annotation.get("label") or ""}


FORMAT = RowFormat("Dataturks", _find)
