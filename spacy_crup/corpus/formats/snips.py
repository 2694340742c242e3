"""Snips: each intent lists utterances, whose `data` are pieces of text, some with an `entity`."""

from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.markup import record_of_pieces
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Reading, TextRecord


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    def utterances() -> Iterator[tuple[Place, Any]]:
        for place, row in rows:
            for number, utterance in enumerate(_utterances(row), 1):
                yield place._replace(record=number), utterance

    match _utterances(rows.first):
        case [{"data": [{"text": str()}, *_]}, *_]:
            return Rows(utterances).read_each(_records, reading)
    return None


def _utterances(row: Any) -> list[Any]:
    intents = row.get("intents", row) if isinstance(row, dict) else None
    values = intents.values() if isinstance(intents, dict) else ()
    lists = (value.get("utterances") if isinstance(value, dict) else value for value in values)
    return [utterance for own in lists if isinstance(own, list) for utterance in own]


def _records(utterance: Any, place: Place) -> list[TextRecord]:
    try:
        pieces = [
            (piece["text"], [piece["entity"]] if piece.get("entity") else [])
            for piece in utterance["data"]
        ]
        return [record_of_pieces(pieces, place)]
    except (LookupError, TypeError, AttributeError):
        raise place.bad(f"Expected pieces of text under 'data', not {show(utterance)}.") from None


FORMAT = RowFormat("Snips", _find)
