"""Put predicted entities on a doc without disturbing the ones that are there."""

from collections.abc import Callable, Collection, Iterable

import numpy
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from spacy_crup.annotations import confidence, set_confidences
from spacy_crup.pipeline.stock import LabelMap

_BEGIN = 3
_FREE = -1

#: Start, end and label of a ruler's match.
Ruled = tuple[int, int, str]


def add_entities(
    doc: Doc,
    candidates: Iterable[tuple[Span, float]],
    *,
    may_replace: Callable[[Span, float], bool],
    dropped: Collection[int] = (),
) -> None:
    """Add each candidate, unless it overlaps an entity that its confidence may not replace.

    The entities that start at `dropped` go in any case.
    """
    # A B without a type is spaCy's mark for a token that must stay outside any entity.
    marks = doc.to_array(["ENT_IOB", "ENT_TYPE"]).reshape(-1, 2)
    blocked_tokens = ((marks[:, 0] == _BEGIN) & (marks[:, 1] == 0)).nonzero()[0].tolist()
    blocked = [doc[index : index + 1] for index in blocked_tokens]
    present = [*doc.ents, *blocked]
    owners = numpy.full(len(doc), _FREE)
    for index, entity in enumerate(present):
        owners[entity.start : entity.end] = index

    added = []
    replaced = {index for index, entity in enumerate(present) if entity.start in dropped}
    for span, score in candidates:
        rivals = set(owners[span.start : span.end].tolist()) - {_FREE}
        if all(may_replace(present[rival], score) for rival in rivals):
            added.append((span, score))
            replaced |= rivals

    kept = [entity for index, entity in enumerate(doc.ents) if index not in replaced]
    scored = added + [(span, old) for span in kept if (old := confidence(span)) is not None]
    for index in replaced:
        for token in present[index]:  # `set_ents` would leave these to whatever comes there.
            token.ent_id = token.ent_kb_id = 0
    doc.set_ents(kept + [span for span, _ in added], blocked=blocked, default="outside")
    set_confidences(doc, scored)


def may_replace(
    entity: Span,
    score: float,
    *,
    ruled: Callable[[], Collection[Ruled]],
    labels: Collection[str],
    least: float = 0.0,
) -> bool:
    """Whether a candidate of confidence `score` may take `entity`'s place."""
    return (
        entity.label_ in labels
        and score >= least
        and (entity.start, entity.end, entity.label_) not in ruled()
    )


def ruled_spans(nlp: Language, doc: Doc) -> Collection[Ruled]:
    """What the pipeline's rulers match. A doc does not record which component set an entity."""
    matches: set[Ruled] = set()
    for _, ruler in nlp.pipeline:
        if isinstance(ruler, EntityRuler):
            for key, start, end in ruler.match(doc):
                matches.add((start, end, doc.vocab.strings[key].split(ruler.ent_id_sep)[0]))
        elif isinstance(ruler, SpanRuler) and ruler.annotate_ents:
            matches.update((span.start, span.end, span.label_) for span in ruler.match(doc))
        elif isinstance(ruler, LabelMap):
            matches = {(start, end, ruler.names.get(old) or old) for start, end, old in matches}
    return matches
