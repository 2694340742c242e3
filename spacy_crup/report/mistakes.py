"""False alarms and misses, with the words around them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from spacy_crup.annotations import Entity
from spacy_crup.report.candidates import Cause
from spacy_crup.scoring import Annotation, Region

_CONTEXT_CHARACTERS = 50


@dataclass(frozen=True)
class Mistake:
    kind: Literal["false_alarm", "miss"]
    label: str
    #: The text's position in the data, from 0, and the entity's characters in that text.
    index: int
    start: int
    end: int
    left: str
    text: str
    right: str
    #: What the other side has there: the gold for a false alarm, and the prediction for a miss.
    instead_text: str | None
    instead_label: str | None
    #: As `explain` gives them. Only `evaluate` fills them in.
    cause: Cause | None = None
    reason: str | None = None
    probability: float | None = None


def find_mistakes(
    annotations: Iterable[Annotation], predicted: Iterable[Sequence[Entity]]
) -> Iterator[Mistake]:
    """Exactly the false positives and false negatives that `score_entities` counts, in order."""
    for index, (gold, found) in enumerate(zip(annotations, predicted, strict=True)):
        wrong = sorted(gold.entities ^ set(filter(gold.scores, found)))
        text = gold.doc.text if wrong else ""
        # What both sides have stands beside a nested mistake, and not in its place.
        in_gold, in_found = (
            Region(gold.entities.difference(found)),
            Region({*found} - gold.entities),
        )
        for entity in wrong:
            missed = entity in gold.entities
            other = (in_found if missed else in_gold).counterpart(entity)
            left, right = _context(text, entity)
            yield Mistake(
                kind="miss" if missed else "false_alarm",
                label=entity.label,
                index=index,
                start=entity.start,
                end=entity.end,
                left=left,
                text=text[entity.start : entity.end],
                right=right,
                instead_text=other and text[other.start : other.end],
                instead_label=other and other.label,
            )


def _context(text: str, entity: Entity) -> tuple[str, str]:
    """Each side on one line, and without a word that the cut has split."""
    start, end = entity.start - _CONTEXT_CHARACTERS, entity.end + _CONTEXT_CHARACTERS
    left = re.sub(r"\s+", " ", text[max(start, 0) : entity.start])
    right = re.sub(r"\s+", " ", text[entity.end : end])
    if start > 0:
        left = "..." + left.split(" ", 1)[-1]
    if end < len(text):
        right = right.rsplit(" ", 1)[0] + "..."
    return left, right
