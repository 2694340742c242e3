"""The decisions that prediction makes, noted where it makes them, if this thread has asked."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import NamedTuple

from spacy.tokens import Doc

from spacy_crup.annotations import Entity

#: Less probable spans are not noted.
LEAST_PROBABILITY = 0.01


class Outcome(Enum):
    ABOVE_THRESHOLD = auto()
    IN_CORRECTED_TEXT = auto()
    MATCHED = auto()

    BELOW_THRESHOLD = auto()
    #: The decoder preferred a rival, or else no entity.
    OUTSCORED = auto()
    #: Another label claims the very same words on better evidence.
    OUTCLAIMED = auto()
    LEFT_TO_PARENT = auto()
    PARENT_NOT_KEPT = auto()
    NOT_IN_CORRECTED_TEXT = auto()
    DROPPED = auto()
    #: An earlier entity kept its place in `doc.ents`.
    BLOCKED = auto()
    #: Other new mentions got the place in `doc.ents`.
    CROWDED_OUT = auto()
    FORBIDDEN = auto()

    @property
    def is_gain(self) -> bool:
        return self in (Outcome.ABOVE_THRESHOLD, Outcome.IN_CORRECTED_TEXT, Outcome.MATCHED)


class Decision(NamedTuple):
    outcome: Outcome
    entity: Entity
    probability: float | None = None
    rival: Entity | None = None
    #: The probability that it had to reach.
    needed: float | None = None
    #: The rule that decided, as its file has it.
    rule: str = ""


_DECISIONS: ContextVar[dict[Doc, list[Decision]] | None] = ContextVar("decisions", default=None)


@contextmanager
def tracing() -> Iterator[dict[Doc, list[Decision]]]:
    """Collect each doc's decisions, in order."""
    decisions: dict[Doc, list[Decision]] = defaultdict(list)
    token = _DECISIONS.set(decisions)
    try:
        yield decisions
    finally:
        _DECISIONS.reset(token)


def is_tracing() -> bool:
    return _DECISIONS.get() is not None


def record(doc: Doc, decision: Decision) -> None:
    if (decisions := _DECISIONS.get()) is not None:
        decisions[doc].append(decision)


def record_correction(doc: Doc, label: str, passage: range) -> None:
    """A correction rules out `label` in these characters, whatever has been decided there."""
    decisions = (_DECISIONS.get() or {}).get(doc, [])
    for index, one in enumerate(decisions):
        if one.entity.label == label and one.entity.start in passage:
            decisions[index] = Decision(Outcome.NOT_IN_CORRECTED_TEXT, one.entity, one.probability)
