"""The new labels' scores, and the old labels' scores apart from what the new ones took."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from spacy.tokens import Doc

from spacy_crup.annotations import Entity, entities_of
from spacy_crup.report.measurements import NewLabel, OldLabel
from spacy_crup.report.verdict import FLOOD_RATE
from spacy_crup.scoring import Counts, Region, score_agreement, score_entities
from spacy_crup.workflow.compare.evidence import carved_from, caveats_for
from spacy_crup.workflow.compare.intended import IntendedChanges
from spacy_crup.workflow.compare.snapshot import Snapshot, Texts

#: Fewer predictions are never called a flood: a short text can have any rate.
_FLOOD_MINIMUM = 20


def judge_new_labels(
    before: Snapshot,
    after: Snapshot,
    texts: Texts,
    labels: Collection[str],
    intended: IntendedChanges,
) -> dict[str, NewLabel]:
    docs, annotated = texts.docs, set(labels) & set(texts.gold_labels)
    earlier = score_entities(docs, before.entities, annotated & before.labels).per_label
    later = score_entities(docs, after.entities, annotated).per_label
    predictions, words = _label_counts(after.entities), sum(map(len, docs))
    raw = [position for position, doc in enumerate(docs) if not doc.has_annotation("ENT_IOB")]
    raw_predictions = _label_counts(after.entities[position] for position in raw)
    raw_words = sum(len(docs[position]) for position in raw)
    gold_and_earlier = list(zip(texts.annotations, before.entities, strict=True))
    if not texts.only_examples:
        gold_and_earlier += zip(texts.examples, before.examples, strict=True)

    results = {}
    for label in sorted(labels):
        is_orphan = label not in before.labels and not intended.parents.get(label)
        counts = later.get(label, Counts())
        if label in annotated:
            mostly_wrong = counts.predicted >= max(_FLOOD_MINIMUM, 2 * counts.support + 1)
            flood = mostly_wrong or _too_dense(raw_predictions[label], raw_words)
        else:
            flood = _too_dense(predictions[label], words)
        results[label] = NewLabel(
            scores=counts if counts.support else None,
            f1_before=earlier[label].f1 if counts.support and label in earlier else None,
            predictions=predictions[label],
            per_thousand_words=1000 * predictions[label] / words if words else 0.0,
            flood=flood,
            caveats=caveats_for(label, texts.annotations, texts.trained_on),
            carved_from=carved_from(label, gold_and_earlier) if is_orphan else None,
        )
    return results


def judge_old_labels(
    before: Snapshot,
    after: Snapshot,
    docs: Sequence[Doc],
    new_labels: Mapping[str, NewLabel],
    gold_labels: Collection[str],
) -> dict[str, OldLabel]:
    """Spans that a new label takes are left out of these scores, unlike the strict count's.

    There are two exceptions. Gold that is annotated for both labels decides between them, and a
    label that floods is not excused, or tagging every word would pass as harmless.
    """
    labels = (before.labels | after.labels) - set(new_labels)
    excused = {label for label, result in new_labels.items() if not result.flood}

    unjudged = [_only(excused - set(gold_labels), entities) for entities in after.entities]
    earlier, later = (
        score_entities(docs, snapshot.entities, labels & set(gold_labels), away_from=unjudged)
        for snapshot in (before, after)
    )
    claimed = (
        _only(excused, entities) + _only(new_labels, entities_of(doc))
        for doc, entities in zip(docs, after.entities, strict=True)
    )
    agreement = score_agreement(before.entities, after.entities, labels, away_from=claimed)
    counts_before, counts_after = _label_counts(before.entities), _label_counts(after.entities)
    taken = _taken(before, after, new_labels)

    results = {}
    for label, agreed in agreement.per_label.items():
        result = OldLabel(counts_before[label], counts_after[label], dict(taken[label]))
        if (gold := later.per_label.get(label, Counts())).support:
            f1_before = earlier.per_label[label].f1
            result = replace(
                result, measure="f1", before=f1_before, after=gold.f1, support=gold.support
            )
        elif agreed != Counts():
            result = replace(
                result, measure="agreement", before=1.0, after=agreed.f1, support=agreed.support
            )
        results[label] = result
    return results


def _taken(
    before: Snapshot, after: Snapshot, new_labels: Collection[str]
) -> defaultdict[str, Counter[str]]:
    """For each label, how many of its entities each new label now overlaps."""
    taken: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for earlier, later in zip(before.entities, after.entities, strict=True):
        takers = sorted({entity.label for entity in later}.intersection(new_labels))
        regions = {label: Region(_only([label], later)) for label in takers}
        for entity in earlier:
            if taker := next((label for label in takers if regions[label].touches(entity)), None):
                taken[entity.label][taker] += 1
    return taken


def _too_dense(predictions: int, words: int) -> bool:
    return predictions >= _FLOOD_MINIMUM and 1000 * predictions > FLOOD_RATE * words


def _only(labels: Collection[str], entities: Iterable[Entity]) -> list[Entity]:
    return [entity for entity in entities if entity.label in labels]


def _label_counts(entities: Iterable[Sequence[Entity]]) -> Counter[str]:
    return Counter(entity.label for doc_entities in entities for entity in doc_entities)
