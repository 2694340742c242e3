"""Figures and users' words as the report writes them, so that every medium says the same."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from spacy_crup.annotations import Entity
from spacy_crup.report.candidates import probability_text
from spacy_crup.report.mistakes import Mistake

NOT_MEASURED = "not measured"


class Piece(NamedTuple):
    """A stretch of a sentence: an entity if it has a label."""

    text: str
    label: str | None = None
    differs: bool = False
    #: An entity's text, cut at the entities inside it.
    inner: tuple["Piece", ...] = ()


def pieces(text: str, entities: Sequence[Entity], others: Sequence[Entity]) -> Iterator[Piece]:
    """`text` cut at its `entities`, noting which of them are not among `others`.

    Marks cannot cross, so an entity that runs out of another is repeated after the text.
    """
    waiting = deque(sorted(entities, key=lambda entity: (entity.start, -entity.end)))
    crossing = []

    def cut(start: int, end: int) -> Iterator[Piece]:
        while waiting and waiting[0].start < end:
            entity = waiting.popleft()
            piece = Piece(text[entity.start : entity.end], entity.label, entity not in others)
            if entity.end > end:
                crossing.append(piece)
                continue
            yield Piece(text[start : entity.start])
            yield piece._replace(inner=tuple(cut(entity.start, entity.end)))
            start = entity.end
        yield Piece(text[start:end])

    yield from cut(0, sys.maxsize)
    for piece in crossing:
        yield from (Piece(" (also "), piece, Piece(")"))


def instead(mistake: Mistake) -> str:
    """What the other side has in the mistake's place, or nothing."""
    if mistake.instead_text is None:
        return ""
    side = "found" if mistake.kind == "miss" else "gold"
    return f'{side}: "{mistake.instead_text}" as {mistake.instead_label}'


def why(mistake: Mistake) -> str:
    if mistake.probability is None:
        return mistake.reason or ""
    return f"({probability_text(mistake.probability)}) {mistake.reason}"


def such_as(texts: Iterable[str]) -> str:
    """A clause with the first few of `texts`, or nothing."""
    quoted = [f'"{text}"' for text in islice(dict.fromkeys(texts), 3)]
    return f", such as {listed(quoted)}" if quoted else ""


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def points(ratio: float) -> str:
    """In whole points, for a figure that is no more certain than that. Never rounded up to 100."""
    return f"{100 * ratio if ratio == 1 else min(100 * ratio, 99):.0f}"


def percent(ratio: float) -> str:
    """Never rounded up to a perfect score."""
    return f"{100 * ratio if ratio == 1 else min(100 * ratio, 99.9):.1f}"
