"""The labels that users see, and the head's label indices behind them.

A merged label has several indices. Where all labels share one chain, a removed label's index goes
on competing for words unseen, so that no edit moves another entity.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from spacy_crup.annotations import plain_name
from spacy_crup.errors import CrupError


@dataclass
class LabelTable:
    #: The label at each index.
    names: list[str] = field(default_factory=list)
    #: The indices of removed labels.
    removed: list[int] = field(default_factory=list)
    #: The least confidence at which a label's entities are shown.
    thresholds: dict[str, float] = field(default_factory=dict)
    #: The indices that correct an earlier recognizer's label of the same name.
    inherited: list[int] = field(default_factory=list)
    #: The indices that only take over entities of another label, each with that label.
    parents: dict[int, str] = field(default_factory=dict)
    #: By index, and by an earlier recognizer's label: how many of those entities the examples'
    #: mentions overlap, and how many they leave alone.
    overlaps: dict[int, dict[str, tuple[int, int]]] = field(default_factory=dict)
    #: By label, and by the length and checksum of a corrected text: the offsets of its mentions.
    corrected: dict[str, dict[str, list[list[int]]]] = field(default_factory=dict)
    #: By index, the `Habit`s that its examples have shown.
    habits: dict[int, list[str]] = field(default_factory=dict)
    #: The score of a mention's edge at a mark that ties a name together, as in setup.py.
    link_score: float = -2.0
    #: Whether tokens are read uncut, as they are in an older format until it next learns.
    reads_tokens: bool = False

    def __post_init__(self) -> None:
        # JSON's keys are strings.
        self.parents = {int(index): label for index, label in self.parents.items()}
        self.overlaps = {int(index): counts for index, counts in self.overlaps.items()}
        self.habits = {int(index): own for index, own in self.habits.items()}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.shown)))

    @property
    def shown(self) -> list[str | None]:
        """The label at each index, or None if it was removed."""
        return [None if index in self.removed else name for index, name in enumerate(self.names)]

    def indices(self, labels: Iterable[str]) -> list[int]:
        wanted = set(labels)
        return [index for index, name in enumerate(self.shown) if name in wanted]

    def own_indices(self, labels: Iterable[str]) -> list[int]:
        """The indices whose entities the head finds by itself."""
        return [
            i for i in self.indices(labels) if i not in self.inherited and i not in self.parents
        ]

    @property
    def inherited_labels(self) -> dict[str, list[int]]:
        labels: dict[str, list[int]] = {}
        for index in self.inherited:
            if index not in self.removed:
                labels.setdefault(self.names[index], []).append(index)
        return labels

    @property
    def child_labels(self) -> dict[str, str]:
        """Each label that is a kind of another, with that parent."""
        pairs = self.parents.items()
        return {self.names[index]: parent for index, parent in pairs if index not in self.removed}

    def with_children(self, label: str) -> set[str]:
        """The labels whose mentions are also mentions of `label`."""
        return {label, *(child for child, own in self.child_labels.items() if own == label)}

    def count_overlaps(self, index: int, earlier_label: str, taken: int, left: int) -> None:
        counts = self.overlaps.setdefault(index, {})
        old_taken, old_left = counts.get(earlier_label, (0, 0))
        counts[earlier_label] = (old_taken + taken, old_left + left)

    def merge(self, labels: Sequence[str], into: str) -> None:
        """Give `labels` the name `into`. If that is new, it takes their lowest threshold."""
        check_name(into)
        is_new, own = into not in self.labels, [one for one in labels if one in self.labels]
        for index in self.indices(labels):
            self.names[index] = into
        self.parents = {i: into if old in labels else old for i, old in self.parents.items()}
        for index, counts in self.overlaps.items():
            for label in counts.keys() & labels:
                self.count_overlaps(index, into, *counts.pop(label))
        # A text that was corrected for one label says nothing of those that now join it.
        texts = [self.corrected.pop(label, {}) for label in {*labels, into}]
        if len(self.indices([into])) == 1 and any(texts):
            self.corrected[into] = max(texts, key=len)
        moved = [self.thresholds.pop(label, 0.0) for label in own if label != into]
        if is_new and min(moved, default=0.0):
            self.thresholds[into] = min(moved)

    def remove(self, labels: Sequence[str]) -> None:
        self.removed += self.indices(labels)
        self.overlaps = {i: own for i, own in self.overlaps.items() if i not in self.removed}
        for label in labels:
            self.thresholds.pop(label, None)
            self.corrected.pop(label, None)


def as_labels(labels: Iterable[str]) -> list[str]:
    """Each label once, in order. A lone string is one label."""
    return list(dict.fromkeys([labels] if isinstance(labels, str) else labels))


def check_name(label: object) -> None:
    if not isinstance(label, str) or not label.strip() or label == "O":
        raise CrupError(f"{label!r} cannot be a label. Use a name that is neither empty nor 'O'.")


def twin_of(label: str, others: Iterable[str]) -> str | None:
    """The first of `others` that differs from `label` only by case or joiners."""
    return next((other for other in others if plain_name(other) == plain_name(label) != ""), None)
