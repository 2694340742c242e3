"""What tells the user when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from spacy_crup.report import Comparison
from spacy_crup.report.estimate import estimate
from spacy_crup.report.terms import Find
from spacy_crup.report.verdict import Status
from spacy_crup.scoring import Counts
from spacy_crup.workflow.teach.answers import Marks


class Score(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    precision: Score
    recall: Score

    @classmethod
    def of(cls, counts: Counts) -> Self:
        likely = estimate(counts)
        return cls(Score(counts.precision, *likely.precision), Score(counts.recall, *likely.recall))


@dataclass(frozen=True)
class Outlook:
    """What the report would say, had the model been saved after this many `answers`."""

    answers: int
    status: Status
    headline: str
    reason: str
    scores: dict[str, Scores]

    @classmethod
    def of(cls, answers: int, report: Comparison) -> Self:
        verdict = report.verdict
        scores = {label: Scores.of(counts) for label, counts in fair_counts(report).items()}
        return cls(answers, verdict.status, verdict.headline, verdict.reason, scores)


@dataclass(frozen=True)
class Disagreement:
    """An answer that the model does not give, by the words of the marks that differ."""

    text: str
    missed: list[str]
    added: list[str]

    @classmethod
    def of(cls, text: str, answer: Marks, guess: Marks) -> Self:
        def only_in(marks: Marks, others: Marks) -> list[str]:
            return [text[one.start : one.end] for one in marks if one not in others]

        return cls(text, only_in(answer, guess), only_in(guess, answer))


@dataclass(frozen=True)
class Progress:
    answered: int
    #: How many of those answers the model has learned.
    learned: int
    skipped: int
    mentions: int
    #: Grows whenever the marks of any text may have changed.
    version: int
    finds: list[Find]
    words_read: int
    disagreements: list[Disagreement]
    outlook: Outlook | None
    #: The scores of all labels together, by the number of answers.
    curve: Sequence[tuple[int, Scores]]


def fair_counts(report: Comparison) -> dict[str, Counts]:
    return {label: new.fair for label, new in report.new_labels.items() if new.fair}
