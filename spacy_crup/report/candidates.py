"""What `explain` returns."""

from dataclasses import dataclass
from typing import Literal

#: In `doc.ents`, only in the span group, or in neither.
Status = Literal["entity", "nested", "lost"]
Cause = Literal[
    "threshold", "unlikely", "boundary", "rival", "stock", "rule", "correction", "parent", "other"
]


@dataclass(frozen=True)
class Candidate:
    """Words that some component considered for a label, and what became of them."""

    text: str
    start: int
    end: int
    label: str
    #: None if its component gives none.
    probability: float | None
    status: Status
    #: What decided the status, by name and in a sentence or two.
    cause: Cause
    reason: str
    #: What put it forward, even if it then gave way. None if nothing did.
    source: Cause | None


def probability_text(probability: float) -> str:
    """Rounded down, so that one under a threshold never seems to reach it."""
    return f"{int(1000 * probability + 1e-9) / 1000:.3f}"
