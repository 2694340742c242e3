"""What changed in the user's text, in ordinary text, and in the examples that were learned."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spacy_crup.annotations import is_annotated
from spacy_crup.report.measurements import Fit, OrdinarySample, Retention, Sample
from spacy_crup.report.mistakes import find_mistakes
from spacy_crup.scoring import Annotation, Counts
from spacy_crup.workflow.compare.changes import find_changes
from spacy_crup.workflow.compare.difference import Difference
from spacy_crup.workflow.compare.evidence import gold_beside_earlier, takes_in
from spacy_crup.workflow.compare.intended import IntendedChanges
from spacy_crup.workflow.compare.retention import against_gold, against_old, changed_words
from spacy_crup.workflow.compare.snapshot import Found, Snapshot, Texts


def ordinary_sample(
    before: Snapshot, after: Snapshot, texts: Texts, intended: IntendedChanges
) -> OrdinarySample | None:
    if not texts.ordinary:
        return None
    annotations = texts.ordinary_annotations
    differences = _differences(annotations, before.ordinary, after.ordinary, intended)
    new_labels = after.labels - before.labels
    takers = new_labels | intended.taught
    rows = (against_old(differences, label, takers) for label in sorted(before.labels))
    strays = Counter(entity.label for one in differences for entity in one.added)
    return OrdinarySample(
        "ordinary text",
        len(texts.ordinary),
        sum(map(len, texts.ordinary)),
        _measured(rows),
        changed_words(differences, listed=after.labels),
        *find_changes(before.ordinary.entities, after.ordinary.entities, texts.ordinary, takers),
        _moved(differences),
        strays={label: strays[label] for label in sorted(new_labels)},
    )


def own_sample(
    before: Snapshot, after: Snapshot, texts: Texts, intended: IntendedChanges
) -> Sample:
    """Takes pass as taught only here. In ordinary text they expose a label that grasps at any."""
    docs, annotations = texts.docs, texts.annotations
    differences = _differences(annotations, before.own, after.own, intended)
    raw = [one for one in differences if not is_annotated(one.gold.doc)]
    in_gold = {entity.label for gold in annotations for entity in gold.entities}
    takers = (after.labels - before.labels) | intended.taught
    presumed = intended.taught | (takers & in_gold)
    shown = takes_in(gold_beside_earlier(before, texts))

    # The user taught these too, and only a count can tell what a take costs them.
    strict = before.memory.trained - before.memory.imported - intended.taught

    rows = []
    for label in sorted(before.labels):
        excuses = () if label in strict else (shown, presumed)
        if label in in_gold and not texts.only_examples:
            rows.append(against_gold(differences, label, takers))
            # A label that was taught again is meant to move, and gold has just said how well.
            if label not in intended.taught:
                rows.append(against_old(raw, label, takers, *excuses))
            continue
        row = against_old(differences, label, takers, *excuses)
        # Keeping what it was trained to keep proves nothing.
        if row.loss or not (texts.only_examples and label in intended.taught):
            rows.append(row)
    return Sample(
        "your examples" if texts.only_examples else "your text",
        len(docs),
        sum(map(len, docs)),
        _measured(rows),
        changed_words(differences, listed=before.labels),
        *find_changes(before.own.entities, after.own.entities, docs, takers),
        _moved(differences),
    )


def fit_of(before: Snapshot, after: Snapshot, examples: Sequence[Annotation]) -> Fit | None:
    if not examples:
        return None
    earlier, later = (
        tuple(find_mistakes(examples, one.examples.entities)) for one in (before, after)
    )
    right = (len(examples) - len({one.index for one in found}) for found in (earlier, later))
    return Fit(len(examples), next(right), next(right), later)


def _differences(
    annotations: Sequence[Annotation],
    earlier: Found,
    later: Found,
    intended: IntendedChanges,
) -> list[Difference]:
    sides = zip(annotations, earlier.predictions, later.predictions, strict=True)
    return [Difference(*one, intended) for one in sides]


def _moved(differences: Iterable[Difference]) -> dict[str, int]:
    counts = Counter(entity.label for one in differences for entity in one.moved)
    return dict(sorted(counts.items()))


def _measured(rows: Iterable[Retention]) -> tuple[Retention, ...]:
    return tuple(row for row in rows if row.after != Counts())
