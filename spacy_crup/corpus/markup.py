"""What the formats that mark entities inside the text have in common."""

from collections.abc import Iterable

from spacy_crup.annotations import Entity
from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.records import TextRecord


def trimmed(text: str, start: int, end: int, label: str) -> list[Entity]:
    """The entity without the whitespace at its edges, or none if that is all it has."""
    covered = text[start:end]
    start += len(covered) - len(covered.lstrip())
    return [Entity(start, start + len(covered.strip()), label.strip())] if covered.strip() else []


def record_of_pieces(pieces: Iterable[tuple[str, list[str]]], place: Place) -> TextRecord:
    """Join pieces of text, each with the labels that it has."""
    record = TextRecord(place, "")
    for piece, labels in pieces:
        start = len(record.text)
        record.text += piece
        for label in labels:
            record.entities += trimmed(record.text, start, len(record.text), label)
    return record
