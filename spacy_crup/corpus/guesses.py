"""The mark that tells a model's guesses, as `suggest` writes them, from a person's answers."""

import zlib
from collections.abc import Iterable
from typing import Any

from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.spans import parse_span

KEY = "unreviewed"
UNREVIEWED = (
    "The record holds a model's guesses, which nobody has reviewed. "
    f'Correct its spans or, if they are right, delete its "{KEY}" key.'
)


def mark_of(spans: Iterable[Any], place: Place) -> str:
    """A checksum of the spans, which is the same however a tool writes and orders them."""
    parsed = (span for value in spans if (span := parse_span(value, place)))
    triples = sorted(ascii((span.start, span.end, span.labels)) for span in parsed)
    return f"guess-{zlib.crc32(str(triples).encode()):08x}"


def is_unchanged(row: dict[str, Any], spans: list[Any], place: Place) -> bool:
    return KEY in row and row[KEY] == mark_of(spans, place)
