"""Scores for `spacy train` and `nlp.evaluate` under which forgetting cannot win."""

from collections.abc import Collection, Sequence
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from spacy_crup.annotations import Entity, entities_of, longest, unaligned_entities
from spacy_crup.scoring import (
    Counts,
    Prediction,
    Region,
    Scores,
    annotations_of,
    count_entities,
    score_agreement,
    score_entities,
    unknown_extents,
)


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
    return {
        **_named(_score_all_labels(examples), "ents"),
        **_named(scores, "ents_annotated"),
        "ents_agreement": agreement,
        "ents_retained_f": retained,
    }


def _score_all_labels(examples: Sequence[Example]) -> Scores:
    """As spaCy scores `doc.ents`, but by characters: to it, any part of a token is the whole."""
    pairs = []
    for example in examples:
        gold = example.reference
        expected = set(longest([*map(Entity.of, gold.ents), *unaligned_entities(gold)]))
        found = on_reference(list(map(Entity.of, example.predicted.ents)), example)
        is_unknown = Region(unknown_extents(gold)).touches
        pairs.append((expected, {one for one in found if one in expected or not is_unknown(one)}))
    return count_entities(pairs, {one.label for pair in pairs for side in pair for one in side})


def _named(scores: Scores, prefix: str) -> dict[str, Any]:
    per_type = {label: _ratios(counts) for label, counts in scores.per_label.items()}
    named = {**_ratios(scores.micro), "per_type": per_type}
    is_measured = scores.micro != Counts()
    return {f"{prefix}_{key}": value if is_measured else None for key, value in named.items()}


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
