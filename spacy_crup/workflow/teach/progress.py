"""What tells the user when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.report import harm
from spacy_crup.report.terms import Find
from spacy_crup.report.wording import counted
from spacy_crup.scoring import Counts
from spacy_crup.workflow.compare.intended import coming_changes
from spacy_crup.workflow.compare.samples import own_sample
from spacy_crup.workflow.compare.snapshot import Snapshot, Texts, take_snapshot


@dataclass(frozen=True)
class OldLabels:
    status: Literal["held", "doubtful", "harmed"]
    sentence: str


@dataclass(frozen=True)
class Progress:
    answered: int
    #: How many of those answers the model has learned.
    learned: int
    skipped: int
    mentions: int
    #: For each question that was answered, whether its guess needed no fix.
    right: list[bool]
    finds: list[Find]
    words_read: int
    old_labels: OldLabels | None


class OldLabelCheck:
    """The report's own test of the old labels, on a sample of raw `docs` that is quick to run."""

    def __init__(self, nlp: Language, docs: Sequence[Doc]) -> None:
        self._nlp, self._texts = nlp, Texts(docs)
        self._before: Snapshot | None = None

    def remember(self) -> Snapshot:
        """What the pipeline found at the first call, which must come before it learns."""
        self._before = self._before or take_snapshot(self._nlp, self._texts)
        return self._before

    def judge(self, taught: Sequence[str]) -> OldLabels:
        before = self.remember()
        if not before.labels - set(taught):
            return OldLabels("held", "The model has no other labels to lose.")
        after, lesson = take_snapshot(self._nlp, self._texts), coming_changes(self._nlp, taught, {})
        sample = own_sample(before, after, self._texts, lesson)
        # No ordinary text is there to expose a grasping label, so no take passes as taught.
        rows = [replace(row, as_taught=Counts()) for row in sample.retention]
        rows = sorted((row for row in rows if row.label not in taught), key=lambda row: -row.lost)
        for status in ("harmed", "doubtful"):
            for row in (row for row in rows if harm.judged(row) == status):
                return OldLabels(status, harm.describe(row, sample))
        total, lost = sum(row.before.support for row in rows), sum(row.lost for row in rows)
        kept = f"{total - lost:,} of their {counted(total, 'entity', 'entities')}"
        return OldLabels("held", f"They keep {kept} in {sample.words:,} words of your text.")
