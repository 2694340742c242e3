"""What `choose_threshold` returns."""

from dataclasses import dataclass

from spacy_crup.report.layout import Table
from spacy_crup.report.wording import counted, percent
from spacy_crup.scoring import Scores


@dataclass(frozen=True)
class ThresholdChoice:
    label: str
    threshold: float
    previous: float
    #: What `evaluate` gives on the data, with the previous threshold and with the chosen one.
    before: Scores
    after: Scores

    @property
    def table(self) -> Table:
        before, after = self.before.per_label, self.after.per_label
        old, new = before[self.label], after[self.label]
        rows = [
            (name, f"{threshold:g}", *map(percent, (one.precision, one.recall, one.f1)))
            for name, threshold, one in [
                ("Before", self.previous, old),
                ("Chosen", self.threshold, new),
            ]
        ]
        notes = [
            f"The F1 of {label} goes from {percent(counts.f1)} to {percent(after[label].f1)}."
            for label, counts in before.items()
            if label != self.label and counts.f1 != after[label].f1
        ]
        if self.threshold == self.previous:
            notes.append("No other threshold does better.")
        else:
            mentions = counted(new.support, "mention")
            notes.append(f"It is fitted to these {mentions}, so expect less on other text.")
        header = ("", "Threshold", "Precision", "Recall", "F1")
        return Table(f"The threshold of {self.label}", header, rows, notes)
