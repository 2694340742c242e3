"""The labels that users see, and the head's slots behind them.

Edits change only this table. A merged label has several slots, and a removed label's slot goes
on competing for words unseen, so no edit can move another entity.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spacy_crup.errors import CrupError


@dataclass
class LabelTable:
    #: Each slot's label.
    names: list[str] = field(default_factory=list)
    #: The slots of removed labels.
    removed: list[int] = field(default_factory=list)
    #: The least confidence at which a label's entities are shown.
    thresholds: dict[str, float] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.shown)))

    @property
    def shown(self) -> list[str | None]:
        """Each slot's label, or None if it was removed."""
        return [None if slot in self.removed else name for slot, name in enumerate(self.names)]

    def slots(self, labels: Iterable[str]) -> list[int]:
        wanted = set(labels)
        return [slot for slot, name in enumerate(self.shown) if name in wanted]

    def merge(self, labels: Iterable[str], into: str) -> None:
        """Give `labels` the name `into`. Unless it has a threshold, it takes their lowest."""
        check_name(into)
        labels = self.require(labels)
        for slot in self.slots(labels):
            self.names[slot] = into
        moved = [self.thresholds.pop(label, 0.0) for label in labels if label != into]
        if lowest := min(moved, default=0.0):
            self.thresholds.setdefault(into, lowest)

    def remove(self, labels: Iterable[str]) -> None:
        labels = self.require(labels)
        self.removed += self.slots(labels)
        for label in labels:
            self.thresholds.pop(label, None)

    def require(self, labels: Iterable[str]) -> list[str]:
        labels = list(labels)
        if unknown := [label for label in labels if label not in self.labels]:
            raise CrupError(
                f"There is no label {', '.join(unknown)}. "
                f"The labels are: {', '.join(self.labels) or 'none'}."
            )
        return labels


def check_name(label: object) -> None:
    if not isinstance(label, str) or not label.strip() or label == "O":
        raise CrupError(f"{label!r} cannot be a label. Use a name that is neither empty nor 'O'.")
