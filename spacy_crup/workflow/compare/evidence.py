"""What the texts show about a new label: how far to trust its score, and where it came from."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from spacy_crup.annotations import Entity, is_annotated
from spacy_crup.report.measurements import Caveat
from spacy_crup.scoring import Annotation, Region, has_negatives
from spacy_crup.workflow.compare.snapshot import Snapshot, Texts

GoldAndEarlier = tuple[Annotation, Sequence[Entity]]

#: Picked texts nearly all mention the label, and are short. CoNLL has 36 PER per 1,000 words.
_PICKED_SHARE = 2 / 3
_PICKED_RATE = 50
#: A stock model calls about half of all unknown names ORG, and they are no kind of ORG for that.
_CARVED_SHARE = 2 / 3
_CARVED_MINIMUM = 3
_NESTED_ODDS = 2


def caveats_for(
    label: str, scored: Sequence[Annotation], trained_on: Collection[str] = ()
) -> tuple[Caveat, ...]:
    """Why `label`'s score on these docs flatters it. `trained_on` holds the examples' texts."""
    docs = [gold for gold in scored if label in gold.labels and is_annotated(gold.doc)]
    counts = [sum(entity.label == label for entity in gold.entities) for gold in docs]
    if not (mentions := sum(counts)):
        return ()
    dense = 1000 * mentions > _PICKED_RATE * sum(len(gold.doc) for gold in docs)
    picked = dense and sum(map(bool, counts)) > _PICKED_SHARE * len(docs)
    pairs = zip(counts, docs, strict=True) if trained_on else ()
    seen = sum(count for count, gold in pairs if count and gold.doc.text in trained_on)
    found: dict[Caveat, bool] = {
        "picked": picked or not has_negatives(gold.doc for gold in docs),
        "seen": 2 * seen > mentions,
    }
    return tuple(caveat for caveat, holds in found.items() if holds)


def gold_beside_earlier(before: Snapshot, texts: Texts) -> list[GoldAndEarlier]:
    """The user's docs and examples, each with the old pipeline's entities."""
    own = zip(texts.annotations, before.own.entities, strict=True)
    examples = zip(texts.examples, before.examples.entities, strict=True)
    return [*own] if texts.only_examples else [*own, *examples]


def takes_in(docs: Iterable[GoldAndEarlier]) -> set[tuple[str, str]]:
    """Each gold label, with every other label that the old pipeline gave to some of its words."""
    return {
        (marked.label, old.label)
        for gold, entities in docs
        for region in [Region(entities)]
        for marked in gold.entities
        for old in region.touching(marked)
        if old.label != marked.label
    }


def nested_labels(before: Snapshot, after: Snapshot) -> set[tuple[str, str]]:
    """Each old label, with those that the texts show around or inside it, not in its place."""
    nested: Counter[tuple[str, str]] = Counter()
    replaced: Counter[tuple[str, str]] = Counter()
    pairs = zip(
        [*before.own.predictions, *before.examples.predictions],
        [*after.own.predictions, *after.examples.predictions],
        strict=True,
    )
    for earlier, later in pairs:
        region = Region(mentions := set(later.mentions))
        for old in earlier.mentions:
            counts = nested if old in mentions else replaced
            counts.update((old.label, new.label) for new in region.touching(old) if new != old)
    return {pair for pair, count in nested.items() if count > _NESTED_ODDS * (replaced[pair] + 1)}


def carved_from(label: str, docs: Iterable[GoldAndEarlier]) -> str | None:
    """The label that the old pipeline's entities give to most of `label`'s gold mentions."""
    earlier_labels: Counter[str | None] = Counter()
    for gold, entities in docs:
        by_span = {entity[:2]: entity.label for entity in entities}
        earlier_labels.update(by_span.get(one[:2]) for one in gold.entities if one.label == label)
    enough = max(_CARVED_MINIMUM, _CARVED_SHARE * earlier_labels.total())
    return next((name for name, count in earlier_labels.items() if count >= enough), None)
