"""Whether the old labels held, were harmed, or could not be watched, and how to say so."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from spacy_crup.report.measurements import Measurements, Retention, Sample, Watch
from spacy_crup.report.wording import counted, listed, percent, such_as
from spacy_crup.scoring import Counts

#: Harm takes this many points, midway between a harmless 2 and a harmful 5, and this many entities.
#: A label with fewer entities is not measured.
HARMFUL_POINTS = 3.5
ENOUGH_ENTITIES = 5


class Standing(NamedTuple):
    """How an old label fared, and the evidence, if any, of its loss."""

    label: str
    status: Literal["held", "doubtful", "unwatched", "harmed"]
    reason: str = ""
    #: The taught labels that took its entities, or may have.
    takers: tuple[str, ...] = ()
    #: Whether that rests on what the label keeps, and on no text.
    is_inferred: bool = False


def standings(report: Measurements) -> list[Standing]:
    """One for each label that the verdict covers. Those that lost most come first."""
    rows = [(row, sample) for sample in report.samples for row in sample.retention]
    rows.sort(key=lambda pair: (_entities(_settled(pair[0])), pair[0].lost), reverse=True)
    labels = dict.fromkeys([*(row.label for row, _ in rows), *sorted(report.known)])
    return [
        _standing(label, [pair for pair in rows if pair[0].label == label], report)
        for label in labels
        if label in report.covered
    ]


def _judged(row: Retention) -> Literal["held", "doubtful", "harmed"]:
    """By this row alone, and without the changes that are just what the user taught."""
    if (row := _settled(row)).loss < HARMFUL_POINTS:
        return "held"
    return "harmed" if _entities(row) >= ENOUGH_ENTITIES else "doubtful"


def _describe(row: Retention, sample: Sample) -> str:
    """A sentence about what happened to the label, with some of the words."""
    lost = [words.text for words in sample.changed_words if words.before == row.label]
    added = [words.text for words in sample.changed_words if words.after == row.label]
    if row.measure == "f1":
        return (
            f"{row.label} fell from F1 {percent(row.before.f1)} to {percent(row.after.f1)} in "
            f"{sample.name}, on words{such_as(lost + added).removeprefix(',')}."
        )
    if row.added > row.lost:
        gained = counted(row.added, "entity", "entities")
        return (
            f"{row.label} has {gained} in {sample.name} that it did not have before"
            f"{such_as(added)}."
        )
    entities = counted(row.before.support, f"{row.label} entity", f"{row.label} entities")
    what = f"{row.lost:,} of {entities}"
    if sum(row.taken_by.values()) == row.lost:
        return f"{listed(row.taken_by)} took {what} in {sample.name}{such_as(lost)}."
    return f"It lost {what} in {sample.name}{such_as(lost)}."


def _standing(label: str, rows: list[tuple[Retention, Sample]], report: Measurements) -> Standing:
    watch, moves = report.watched.get(label), []
    if watch and label in report.taught:
        # It is meant to move, so only gold and the watch can say that it moved the wrong way.
        moves = [pair for pair in rows if pair[0].measure != "f1" and pair[1] is report]
        rows = [pair for pair in rows if pair[0].measure == "f1"]
    steady = {
        row.measure
        for row, _ in rows
        if row.before.support >= ENOUGH_ENTITIES and row.loss < HARMFUL_POINTS
    }
    if "f1" in steady:
        watch, moves = None, []

    for row, sample in rows:
        if _judged(row) == "harmed":
            return Standing(label, "harmed", _describe(row, sample), tuple(row.taken_by))
    if watch and watch.status == "harmed":
        return _inferred(label, watch)
    for row, sample in _largest(rows):
        if _judged(row) == "doubtful" and row.before.support >= ENOUGH_ENTITIES:
            return Standing(label, "doubtful", _describe(row, sample), tuple(row.taken_by))
    for row, sample in moves:
        if _judged(row) == "harmed":
            return Standing(label, "doubtful", _describe(row, sample))
    if watch and watch.status == "unclear":
        return _inferred(label, watch)
    return Standing(label, "held" if watch or steady else "unwatched")


def _inferred(label: str, watch: Watch) -> Standing:
    if watch.rival is None:
        reason = (
            f"The new examples of {label} contradict its earlier ones: they mark other kinds of "
            "words, or leave its mentions unmarked."
        )
        return Standing(label, "harmed", reason, is_inferred=True)
    if watch.status == "harmed":
        reason = f"{watch.rival} claims the very words that {label} was taught, and will take many."
        return Standing(label, "harmed", reason, (watch.rival,), is_inferred=True)
    reason = f"{watch.rival} resembles {label}, and only text annotated for {label} can clear it."
    return Standing(label, "unwatched", reason, (watch.rival,), is_inferred=True)


def _largest(rows: Iterable[tuple[Retention, Sample]]) -> Iterator[tuple[Retention, Sample]]:
    """For each measure, the row with the most entities. In a smaller one, a slip means little."""
    by_size = sorted(rows, key=lambda pair: pair[0].before.support)
    yield from {row.measure: (row, sample) for row, sample in by_size}.values()


def _settled(row: Retention) -> Retention:
    added, lost = row.as_taught.false_positives, row.as_taught.false_negatives
    return replace(row, after=row.after + Counts(lost, -added, -lost), as_taught=Counts())


def _entities(row: Retention) -> int:
    """Not the sum, because an entity that moves is both lost and added."""
    return max(row.lost, row.added)
