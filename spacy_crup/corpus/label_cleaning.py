"""The labels of spans: checked, and joined where an annotator wrote tags such as `B-FOOD`."""

import unicodedata
from collections.abc import Iterable, Iterator

from spacy_crup.annotations import Entity
from spacy_crup.corpus.problems import BadRecordError
from spacy_crup.corpus.records import Reading, TextRecord, checked_label
from spacy_crup.corpus.tags import (
    CLOSING_ROLES,
    OPENING_ROLES,
    OUTSIDE_TAG,
    PREFIXED,
    is_placeholder,
    report_placeholder,
)


def with_final_labels(records: Iterable[TextRecord], reading: Reading) -> Iterator[TextRecord]:
    """One file's records. Those with spans by offset are held, since all their labels count."""
    held: list[TextRecord] = []
    for record in records:
        if held or (record.entities and record.words is None):
            held.append(record)
        else:
            yield _checked(record, reading)
    join_tagged_spans(held, reading)
    for record in held:
        yield _checked(record, reading)


def join_tagged_spans(records: list[TextRecord], reading: Reading) -> None:
    """Make one entity of `B-FOOD` and the `I-FOOD` after it, if the labels prove to be tags."""
    labels = {entity.label for record in records for entity in record.entities} - {OUTSIDE_TAG}
    tags = {tag: match for tag in labels if (match := PREFIXED.fullmatch(tag))}
    # A lone "B-cell" is a name, and so are "E-mail" and "S-Bahn" together.
    begun, continued = (
        {match["label"] for match in tags.values() if match["role"].upper() == role}
        for role in "BI"
    )
    others = [label for label in labels - tags.keys() if not is_placeholder(label, reading)]
    if others:
        tags = {
            tag: match
            for tag, match in tags.items()
            if begun & continued and match["label"] in begun
        }
    if len(tags) < 2 or not begun:
        return
    first = next(record for record in records if record.entities)
    cause = "The labels are tags, so spans such as B-X and I-X were joined into entities."
    reading.report(first.place, "tags-as-labels", cause)
    for record in records:
        joined: list[Entity] = []
        is_open = False
        for start, end, tag in sorted(set(record.entities)):
            if tag not in tags:
                joined += [Entity(start, end, tag)] * (tag != OUTSIDE_TAG)
                is_open = False
                continue
            role, label = tags[tag]["role"].upper(), tags[tag]["label"]
            continues = is_open and role not in OPENING_ROLES and joined[-1].label == label
            if continues and not any(map(str.isalnum, record.text[joined[-1].end : start])):
                joined[-1] = joined[-1]._replace(end=max(end, joined[-1].end))
            else:
                joined.append(Entity(start, end, label))
            is_open = role not in CLOSING_ROLES
        record.entities = joined


def _checked(record: TextRecord, reading: Reading) -> TextRecord:
    for entities in (record.entities, record.rejected):
        kept = []
        for start, end, label in entities:
            # Tags have lost their placeholders by now, and "B-NA" names a label.
            if record.words is None and is_placeholder(label, reading):
                report_placeholder(label, record.place, record.text[start:end], reading)
                record.unknown.append((start, end))
                continue
            try:
                name = checked_label(label, record.place)
                name = reading.spellings.setdefault(unicodedata.normalize("NFC", name), name)
                kept.append(Entity(start, end, name))
            except BadRecordError as error:
                reading.skip(error, record.text[start:end])
                record.unknown.append((start, end))
        entities[:] = kept
    return record
