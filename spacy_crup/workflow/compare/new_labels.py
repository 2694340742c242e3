"""How well the new labels score, and how often they fire."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from spacy_crup.annotations import Entity, is_annotated
from spacy_crup.report.measurements import FLOOD_RATE, NewLabel
from spacy_crup.scoring import Counts, score_entities
from spacy_crup.workflow.compare.evidence import carved_from, caveats_for, gold_beside_earlier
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
    earlier = score_entities(docs, before.own.entities, annotated & before.labels).per_label
    later = score_entities(docs, after.own.entities, annotated).per_label
    predictions, words = _label_counts(after.own.entities), sum(map(len, docs))
    raw = [position for position, doc in enumerate(docs) if not is_annotated(doc)]
    raw_predictions = _label_counts(after.own.entities[position] for position in raw)
    raw_words = sum(len(docs[position]) for position in raw)
    gold_and_earlier = gold_beside_earlier(before, texts)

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


def _too_dense(predictions: int, words: int) -> bool:
    return predictions >= _FLOOD_MINIMUM and 1000 * predictions > FLOOD_RATE * words


def _label_counts(entities: Iterable[Sequence[Entity]]) -> Counter[str]:
    return Counter(entity.label for doc_entities in entities for entity in doc_entities)
