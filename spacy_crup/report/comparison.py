"""The result of comparing two pipelines. Scores are in [0, 1]; drops are in points, 0 to 100."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from spacy_crup.annotations import Entity
from spacy_crup.report.html import render_page
from spacy_crup.report.notes import warnings_for
from spacy_crup.scoring import Counts, Scores


@dataclass(frozen=True)
class NewLabel:
    """How well a taught label works, and how often it fires."""

    #: None where there is no gold mention of the label to score against.
    scores: Counts | None
    #: The old pipeline's F1 on the same gold, if it already had the label.
    f1_before: float | None
    predictions: int
    per_thousand_words: float
    flood: bool

    @property
    def drop(self) -> float | None:
        if self.scores is None or self.f1_before is None:
            return None
        return _points(self.f1_before - self.scores.f1)

    def to_dict(self) -> dict[str, Any]:
        scores = None if self.scores is None else self.scores.to_dict()
        return {**asdict(self), "scores": scores, "drop": self.drop}


@dataclass(frozen=True)
class OldLabel:
    """What became of a label that was not taught."""

    entities_before: int
    entities_after: int
    #: How many of its entities each new label took over.
    taken_by: dict[str, int]
    #: F1 against gold, agreement with the old pipeline, or None if the text allows neither.
    measure: Literal["f1", "agreement"] | None = None
    #: For agreement this is 1: the old pipeline agrees with itself.
    before: float | None = None
    after: float | None = None
    support: int = 0

    @property
    def drop(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        return _points(self.before - self.after)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "drop": self.drop}


@dataclass(frozen=True)
class Cost:
    """What it takes to run a pipeline."""

    words_per_second: float
    size_bytes: int


@dataclass(frozen=True)
class Change:
    """A sentence whose entities differ. Offsets are into `text`."""

    text: str
    before: tuple[Entity, ...]
    after: tuple[Entity, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "before": [entity._asdict() for entity in self.before],
            "after": [entity._asdict() for entity in self.after],
        }


@dataclass(frozen=True)
class Comparison:
    """What changed between two pipelines on the same texts."""

    texts: int
    words: int
    new_labels: dict[str, NewLabel]
    #: What the new labels' scores were measured on.
    scored_on: str
    old_labels: dict[str, OldLabel]
    before: Cost
    after: Cost
    changed_sentences: int
    #: Some of the changed sentences, starting with those where an old label changed.
    changes: tuple[Change, ...] = field(repr=False)

    @property
    def drops(self) -> dict[str, float]:
        """The points lost by each label that was measured before and after; a gain is negative."""
        labels: dict[str, NewLabel | OldLabel] = {**self.new_labels, **self.old_labels}
        return {label: result.drop for label, result in labels.items() if result.drop is not None}

    @property
    def largest_drop(self) -> float:
        """The most points of F1 or agreement that any label lost, or 0."""
        return max([0.0, *self.drops.values()])

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        return warnings_for(self)

    def with_scores(self, scores: Scores, source: str) -> "Comparison":
        """A copy whose new labels take their scores from `source`, such as "held-out examples"."""
        supported = {label: counts for label, counts in scores.per_label.items() if counts.support}
        new_labels = {
            # The earlier F1 was measured on other texts, so it is no longer a baseline.
            label: replace(result, scores=supported.get(label), f1_before=None)
            for label, result in self.new_labels.items()
        }
        return replace(self, new_labels=new_labels, scored_on=source)

    def to_dict(self) -> dict[str, Any]:
        scored = any(result.scores for result in self.new_labels.values())
        return {
            "texts": self.texts,
            "words": self.words,
            "new_labels": {label: result.to_dict() for label, result in self.new_labels.items()},
            "scored_on": self.scored_on if scored else None,
            "old_labels": {label: result.to_dict() for label, result in self.old_labels.items()},
            "largest_drop": self.largest_drop,
            "before": asdict(self.before),
            "after": asdict(self.after),
            "changed_sentences": self.changed_sentences,
            "changes": [change.to_dict() for change in self.changes],
            "warnings": self.warnings,
        }

    def to_html(self) -> str:
        """A page that needs no network and no script."""
        return render_page(self)


def _points(difference: float) -> float:
    # Rounded, so that a drop of exactly the allowed size is not pushed over by float error.
    return round(100 * difference, 6)
