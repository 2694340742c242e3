"""What gold shows about a new label: how far to trust its score, and where it came from."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from spacy_crup.annotations import Entity, is_annotated
from spacy_crup.report.measurements import Caveat
from spacy_crup.scoring import Annotation, has_negatives

#: Picked texts nearly all mention the label, and are short. CoNLL has 36 PER per 1,000 words.
_PICKED_SHARE = 2 / 3
_PICKED_RATE = 50
#: A stock model calls about half of all unknown names ORG, and they are no kind of ORG for that.
_CARVED_SHARE = 2 / 3
_CARVED_MINIMUM = 3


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


def carved_from(label: str, docs: Iterable[tuple[Annotation, Sequence[Entity]]]) -> str | None:
    """The label that the old pipeline's entities give to most of `label`'s gold mentions."""
    earlier_labels: Counter[str | None] = Counter()
    for gold, entities in docs:
        by_span = {entity[:2]: entity.label for entity in entities}
        earlier_labels.update(by_span.get(one[:2]) for one in gold.entities if one.label == label)
    enough = max(_CARVED_MINIMUM, _CARVED_SHARE * earlier_labels.total())
    return next((name for name, count in earlier_labels.items() if count >= enough), None)
