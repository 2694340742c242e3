"""What the history, and so the model card, keeps of a comparison."""

from collections.abc import Collection
from typing import Any

from spacy_crup.report import Comparison


def outcome(comparison: Comparison | None, labels: Collection[str] = ()) -> dict[str, Any]:
    """The verdict and the scores of `labels`. A reason or advice may quote a text or a path."""
    if comparison is None:
        return {"verdict": None}
    # Whole points, since spaCy's JSON does not read a float back exactly.
    scores = {
        label: {
            name: round(100 * getattr(new.scores, name)) for name in ("f1", "precision", "recall")
        }
        | {"flattered": bool(new.caveats)}
        for label, new in comparison.new_labels.items()
        if label in labels and new.scores
    }
    scored = {"scores": scores, "scored_on": comparison.scored_on} if scores else {}
    return {"verdict": comparison.verdict.status, **scored}
