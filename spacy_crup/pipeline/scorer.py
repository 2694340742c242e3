"""Scores for `spacy train` and `nlp.evaluate` under which forgetting cannot win."""

from collections.abc import Collection, Sequence
from typing import Any

from spacy.scorer import get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example

from spacy_crup.annotations import Entity, entities_of
from spacy_crup.scoring import Counts, Prediction, annotations_of, score_agreement, score_entities


def score_examples(
    examples: Sequence[Example],
    *,
    gold_labels: Collection[str],
    old_labels: Collection[str],
    old_entities: Sequence[Sequence[Entity]],
    is_learning: bool,
) -> dict[str, Any]:
    """spaCy's scores, F1 on `gold_labels` alone, agreement on `old_labels`, and their product.

    What was not measured is None. Only a task knows whether there was anything to forget.
    """
    references = [example.reference for example in examples]
    predicted = [
        gold.counted(Prediction(*(on_reference(part, eg) for part in Prediction.of(eg.predicted))))
        for gold, eg in zip(annotations_of(references, gold_labels), examples, strict=True)
    ]
    scores = score_entities(references, predicted, gold_labels)
    agreement = retained = None
    if old_labels:
        before = [on_reference(old, eg) for old, eg in zip(old_entities, examples, strict=True)]
        gold = [entities_of(doc) for doc in references]
        kept = score_agreement(before, predicted, old_labels, away_from=gold).micro
        agreement = kept.f1 if kept != Counts() else None
    # `spacy train` drops for good the weight of a score that is None even once.
    if is_learning:
        retained = scores.micro.f1 * (1.0 if agreement is None else agreement)
    annotated: dict[str, Any] = _ratios(scores.micro)
    annotated["per_type"] = {label: _ratios(counts) for label, counts in scores.per_label.items()}
    if scores.micro == Counts():
        annotated = dict.fromkeys(annotated)
    return {
        **get_ner_prf(examples),
        **{f"ents_annotated_{key}": value for key, value in annotated.items()},
        "ents_agreement": agreement,
        "ents_retained_f": retained,
    }


def _ratios(counts: Counts) -> dict[str, float]:
    return {"p": counts.precision, "r": counts.recall, "f": counts.f1}


def on_reference(entities: Sequence[Entity], example: Example) -> Sequence[Entity]:
    """Move offsets from the predicted text to the reference's, which may differ in whitespace."""
    if not entities or example.predicted.text == example.reference.text:
        return entities
    moved = dict(zip(_visible(example.predicted), _visible(example.reference), strict=False))
    return [
        Entity(moved.get(start, start), moved.get(end - 1, end - 1) + 1, label)
        for start, end, label in entities
    ]


def _visible(doc: Doc) -> list[int]:
    return [index for index, character in enumerate(doc.text) if not character.isspace()]
