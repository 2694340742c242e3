"""Several annotations of one text in, one record out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from spacy_crup.annotations import Entity
from spacy_crup.corpus.problems import show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord

#: One annotator's way through one file.
_Pass = tuple[str | None, str | None]


def merge_repeats(records: Iterable[TextRecord], reading: Reading) -> Iterator[TextRecord]:
    """Merge annotations of the same text, in order of first appearance.

    Tokenized and raw records stream through. Others are held, since a repeat may come last.
    """
    groups: dict[str | int, list[TextRecord]] = {}
    labels: dict[_Pass, set[str]] = defaultdict(set)
    for number, record in enumerate(records):
        if record.words is None and record.coverage is not Coverage.RAW:
            groups.setdefault(record.text, []).append(record)
            labels[_pass_of(record)].update(entity.label for entity in record.entities)
        elif groups:
            groups[number] = [record]
        else:
            yield record
    for group in groups.values():
        yield group[0] if len(group) == 1 else _merge(group, labels, reading)


def _pass_of(record: TextRecord) -> _Pass:
    return record.collection, record.annotator


def _merge(group: list[TextRecord], labels: dict[_Pass, set[str]], reading: Reading) -> TextRecord:
    first = group[0]
    cause = f"The text occurs {len(group)} times, next at {group[1].place}. They were merged."
    reading.report(first.place, "merged", cause, text=first.text)
    entities = {entity for record in group for entity in record.entities}
    disputed = _disputed(group, labels)
    for entity in sorted(disputed):
        reading.report(
            first.place,
            "contradiction",
            f"One annotation of this text marks {show(entity.label)} here and another does not, "
            "so the tokens count as unknown.",
            "Settle it, or keep one person's work with --annotator.",
            first.text[entity.start : entity.end],
        )
    complete = [record for record in group if record.coverage is Coverage.COMPLETE]
    return replace(
        first,
        coverage=Coverage.COMPLETE if complete else Coverage.PARTIAL,
        unsought=frozenset.intersection(*(record.unsought for record in complete or group)),
        entities=sorted(entities - disputed),
        rejected=sorted({span for record in group for span in record.rejected} - disputed),
        unknown=[span for record in group for span in record.unknown]
        + [(entity.start, entity.end) for entity in disputed],
    )


def _disputed(group: list[TextRecord], labels: dict[_Pass, set[str]]) -> set[Entity]:
    """Entities that an annotation lacks although it was looking for their label."""
    tasks: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
    for record in group:
        if record.task is not None:
            tasks[record.place.file, record.task].update(span.label for span in record.entities)
    visits = Counter(map(_pass_of, group))
    lookers: Counter[str] = Counter()
    supporters: Counter[Entity] = Counter()
    for record in group:
        if record.coverage is not Coverage.COMPLETE or (
            record.maybe_unseen and not record.entities
        ):
            continue
        sought = {entity.label for entity in record.entities}
        sought |= tasks[record.place.file, record.task]
        # A pass that returns to a text probably does so once a label, if it has several.
        if visits[_pass_of(record)] == 1 or len(labels[_pass_of(record)]) == 1:
            sought |= labels[_pass_of(record)]
        lookers.update(sought)
        supporters.update(set(record.entities))
    entities = {entity for record in group for entity in record.entities}
    rejected = {span for record in group for span in record.rejected}
    outvoted = {entity for entity in entities if supporters[entity] < lookers[entity.label]}
    return outvoted | (entities & rejected)
