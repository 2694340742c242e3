"""Counts every change to an old label, unless gold, a rule or a parent explains it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from spacy_crup.annotations import Entity
from spacy_crup.report.measurements import ChangedWords, Retention
from spacy_crup.scoring import Counts
from spacy_crup.workflow.compare.difference import Difference


def against_gold(
    differences: Sequence[Difference], label: str, takers: Collection[str]
) -> Retention:
    """F1 before and after. `takers` are the labels that count in `taken_by`."""
    before = after = Counts()
    for one in differences:
        before += one.gold.count(one.earlier, label)
        after += one.gold.count(one.undone, label)
    taken = Counter(
        new.label for one, old, new in _taken(differences, label, takers) if one.is_right(old)
    )
    explained = sum(_count(one.explained, label) for one in differences)
    return Retention(label, "f1", before, after, explained, dict(taken))


def against_old(
    differences: Sequence[Difference],
    label: str,
    takers: Collection[str],
    shown: Collection[tuple[str, str]] = (),
    presumed: Collection[str] = (),
) -> Retention:
    """Agreement with the old pipeline, with the explained changes left out on both sides.

    A take is as taught if gold has `shown` that new label taking this old one. So is whatever a
    `presumed` label takes or gains, unless gold says that it is wrong.
    """
    kept = sum(_count(one.earlier & one.later, label) for one in differences)
    lost = sum(_count(one.lost, label) for one in differences)
    added = [(one, new) for one in differences for new in one.added if new.label == label]
    taken = list(_taken(differences, label, takers))

    def is_as_taught(one: Difference, new: Entity) -> bool:
        return (new.label, label) in shown or (new.label in presumed and one.is_right(new) is None)

    return Retention(
        label,
        "agreement",
        before=Counts(kept + lost),
        after=Counts(kept, len(added), lost),
        explained=sum(_count(one.explained, label) for one in differences),
        taken_by=dict(Counter(new.label for _, _, new in taken)),
        as_taught=Counts(
            false_positives=sum(is_as_taught(one, new) for one, new in added),
            false_negatives=sum(is_as_taught(one, new) for one, _, new in taken),
        ),
    )


def changed_words(
    differences: Sequence[Difference], listed: Collection[str]
) -> tuple[ChangedWords, ...]:
    """The words of all lost entities, and of the added ones whose label is `listed`."""
    found: Counter[tuple[str, str | None, str | None, str | None]] = Counter()
    for one in (one for one in differences if one.lost or one.added):
        text = one.gold.doc.text
        for old, new in one.lost.items():
            moved = _words(text, new) if new and new[:2] != old[:2] else None
            found[_words(text, old), old.label, new.label if new else None, moved] += 1
        for new in sorted(one.added - set(one.lost.values())):
            if new.label in listed:
                found[_words(text, new), None, new.label, None] += 1
    return tuple(ChangedWords(*change, times) for change, times in found.most_common())


def _taken(
    differences: Sequence[Difference], label: str, takers: Collection[str]
) -> Iterator[tuple[Difference, Entity, Entity]]:
    for one in differences:
        for old, new in one.lost.items():
            if old.label == label and new and new.label != label and new.label in takers:
                yield one, old, new


def _count(entities: Collection[Entity], label: str) -> int:
    return sum(entity.label == label for entity in entities)


def _words(text: str, entity: Entity) -> str:
    return " ".join(text[entity.start : entity.end].split())
