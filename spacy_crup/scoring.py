"""Exact-span scores, by character offsets and limited to the labels that were annotated.

spaCy's own scorer does not fit data that is annotated for some labels only: it counts every other
entity as wrong or, where tokens are marked missing, ignores the false positives.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, filterfalse
from statistics import fmean
from typing import Any, NamedTuple

from spacy.tokens import Doc

from spacy_crup.annotations import (
    Entity,
    entities_of,
    gold_spans,
    mentions_of,
    rejected_entities,
    unaligned_entities,
    unknown_tokens,
    unsought_labels,
)

Nesting = Collection[tuple[str, str]]


@dataclass(frozen=True)
class Counts:
    """Right and wrong entities. Ratios are in [0, 1], and 0 where there is nothing to divide by."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0

    @property
    def support(self) -> int:
        """The number of entities that there were to find."""
        return self.true_positives + self.false_negatives

    @property
    def predicted(self) -> int:
        return self.true_positives + self.false_positives

    @property
    def precision(self) -> float:
        return _ratio(self.true_positives, self.predicted)

    @property
    def recall(self) -> float:
        return _ratio(self.true_positives, self.support)

    @property
    def f1(self) -> float:
        return _ratio(2 * self.true_positives, self.predicted + self.support)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.true_positives + other.true_positives,
            self.false_positives + other.false_positives,
            self.false_negatives + other.false_negatives,
        )

    def to_dict(self) -> dict[str, float]:
        ratios = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        return {**ratios, "support": self.support, **asdict(self)}


@dataclass(frozen=True)
class Scores:
    """Counts for each scored label, in alphabetical order, and their averages."""

    per_label: dict[str, Counts]

    @property
    def micro(self) -> Counts:
        return sum(self.per_label.values(), Counts())

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that occur, in the gold or in the predictions."""
        f1s = [counts.f1 for counts in self.per_label.values() if counts != Counts()]
        return fmean(f1s) if f1s else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "per_label": {label: counts.to_dict() for label, counts in self.per_label.items()},
            "micro": self.micro.to_dict(),
            "macro_f1": self.macro_f1,
        }


class Region:
    """The characters that some spans cover, for overlap tests in logarithmic time."""

    def __init__(self, spans: Iterable[Entity]) -> None:
        self._spans = sorted(spans)
        self._starts = [span.start for span in self._spans]
        self._furthest_ends = list(accumulate((span.end for span in self._spans), max))

    def touching(self, entity: Entity) -> Iterator[Entity]:
        first = bisect_right(self._furthest_ends, entity.start)
        spans = map(self._spans.__getitem__, range(first, bisect_left(self._starts, entity.end)))
        return (span for span in spans if span.end > entity.start)

    def touches(self, entity: Entity) -> bool:
        return bisect_right(self._furthest_ends, entity.start) < bisect_left(
            self._starts, entity.end
        )

    def counterpart(self, entity: Entity) -> Entity | None:
        """The span on the same words, or else the first that overlaps, of its label if any does."""
        return min(
            self.touching(entity),
            key=lambda span: (span[:2] != entity[:2], span.label != entity.label),
            default=None,
        )


class Prediction(NamedTuple):
    """What a pipeline found in one text."""

    #: `doc.ents`.
    flat: Sequence[Entity]
    #: All that our components found, in `doc.ents` or not.
    mentions: Sequence[Entity] = ()

    @classmethod
    def of(cls, doc: Doc) -> "Prediction":
        return cls(list(map(Entity.of, doc.ents)), list(mentions_of(doc)))

    @property
    def hidden(self) -> set[Entity]:
        """The mentions that are only in the span group."""
        return set(self.mentions).difference(self.flat)


class Annotation:
    """What a doc that is annotated for `labels` says about any entity. A raw doc says nothing.

    `nesting` holds the pairs of labels that overlap somewhere in the doc's corpus.
    """

    def __init__(self, doc: Doc, labels: Collection[str], nesting: Nesting = ()) -> None:
        self.doc, self.nesting = doc, nesting
        self.labels = frozenset(labels) - unsought_labels(doc)
        marked = entities_of(doc)
        self.entities = {entity for entity in marked if entity.label in labels}
        self._covered = Region(self.entities)
        self._rejected = set(rejected_entities(doc))
        # What sticks out of a longer entity is marked missing, but is known.
        in_entity = Region(map(Entity.of, gold_spans(doc))).touches
        self._missing = Region(filterfalse(in_entity, unknown_extents(doc)))

    def counted(self, prediction: Prediction) -> list[Entity]:
        """The entities to judge: `doc.ents`, and the mentions that are merely nested with those."""
        flat, ours = Region(prediction.flat), set(prediction.mentions)
        nested = (one for one in prediction.hidden if self._is_nested(one, flat, ours))
        return sorted([*prediction.flat, *nested])

    def _is_nested(self, mention: Entity, flat: Region, ours: Collection[Entity]) -> bool:
        """Whether it can stand beside all of ours that overlap it, or else beside any other."""
        others = list(flat.touching(mention))
        if own := [other for other in others if other in ours]:
            return all(self._can_nest(mention, other, is_ours=True) for other in own)
        return any(self._can_nest(mention, other, is_ours=False) for other in others)

    def _can_nest(self, mention: Entity, other: Entity, *, is_ours: bool) -> bool:
        if mention[:2] == other[:2] or mention.label == other.label:
            return False
        if (mention.label, other.label) in self.nesting:
            return True
        # Gold that is annotated for both labels, and never nests them, sets one against the other.
        return is_ours and not (mention.label in self.labels and self.scores(other))

    def scores(self, entity: Entity) -> bool:
        """Whether a prediction counts, as right or as wrong, in its label's score."""
        known = entity in self.entities or entity in self._rejected
        return entity.label in self.labels and (known or not self._missing.touches(entity))

    def is_right(self, entity: Entity, *, can_nest: bool = False) -> bool | None:
        """None if it cannot tell.

        Gold rules out any other label on the same words and, unless it `can_nest`, on some of them.
        """
        rivals = (
            one
            for one in self._covered.touching(entity)
            if not can_nest or one[:2] == entity[:2] or one.label == entity.label
        )
        return entity in self.entities if self.scores(entity) or any(rivals) else None

    def count(self, predicted: Iterable[Entity], label: str) -> Counts:
        expected = {entity for entity in self.entities if entity.label == label}
        found = {entity for entity in predicted if entity.label == label and self.scores(entity)}
        return Counts(len(expected & found), len(found - expected), len(expected - found))


def unknown_extents(doc: Doc) -> list[Entity]:
    """The characters of each token about which the gold says nothing, without a label."""
    return [Entity(token.idx, token.idx + len(token), "") for token in unknown_tokens(doc)]


def nesting_in(gold_docs: Iterable[Doc]) -> Nesting:
    """The labels of entities that overlap, in both orders."""
    pairs: set[tuple[str, str]] = set()
    for entities in map(entities_of, gold_docs):
        region = Region(entities)
        pairs.update((a.label, b.label) for a in entities for b in region.touching(a) if a != b)
    return pairs


def annotations_of(gold_docs: Sequence[Doc], labels: Collection[str]) -> list[Annotation]:
    """One for each doc of a corpus."""
    nesting = nesting_in(gold_docs)
    return [Annotation(doc, labels, nesting) for doc in gold_docs]


def has_negatives(gold_docs: Iterable[Doc]) -> bool:
    """Whether any word is marked as outside an entity, or any span as rejected."""
    return any(
        rejected_entities(doc)
        or any(token.ent_iob_ == "O" for token in doc)
        or (unaligned_entities(doc) and not unknown_extents(doc))
        for doc in gold_docs
    )


def score_entities(
    gold_docs: Iterable[Doc], predicted: Iterable[Sequence[Entity]], labels: Iterable[str]
) -> Scores:
    """Score each doc's predicted entities against its gold ones, for `labels` only.

    A wrong prediction that touches an unknown token cannot be judged and is left out,
    unless an annotator rejected that very span.
    """
    labels = set(labels)
    annotations = (Annotation(doc, labels) for doc in gold_docs)
    pairs = (
        (gold.entities, set(filter(gold.scores, entities)))
        for gold, entities in zip(annotations, predicted, strict=True)
    )
    return count_entities(pairs, labels)


def score_agreement(
    reference: Iterable[Sequence[Entity]],
    predicted: Iterable[Sequence[Entity]],
    labels: Iterable[str],
    *,
    away_from: Iterable[Sequence[Entity]],
) -> Scores:
    """Score one pipeline's entities against another's, doc by doc.

    Entities that overlap a span of `away_from` are left out on both sides.
    """
    triples = zip(reference, predicted, map(Region, away_from), strict=True)
    return count_entities(
        ((_outside(at, old), _outside(at, new)) for old, new, at in triples), labels
    )


def _outside(region: Region, entities: Iterable[Entity]) -> set[Entity]:
    return {entity for entity in entities if not region.touches(entity)}


def count_entities(
    pairs: Iterable[tuple[set[Entity], set[Entity]]], labels: Iterable[str]
) -> Scores:
    """From each doc's expected entities, and those that were found."""
    right: Counter[str] = Counter()
    spurious: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    for expected, found in pairs:
        right.update(entity.label for entity in expected & found)
        spurious.update(entity.label for entity in found - expected)
        missed.update(entity.label for entity in expected - found)
    return Scores(
        {label: Counts(right[label], spurious[label], missed[label]) for label in sorted(labels)}
    )


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
