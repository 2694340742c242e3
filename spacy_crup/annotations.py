"""What a `Doc` carries beyond `doc.ents`, in forms that survive `DocBin` and `n_process`."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Span, SpanGroup

#: Span group of a gold doc: spans known *not* to have their label.
REJECTED_KEY = "crup_rejected"
#: Span group of a gold doc whose `attrs["entities"]` lists `[start_char, end_char, label]` for
#: entities that cut a token. Their tokens are marked missing, but evaluation counts them.
UNALIGNED_KEY = "crup_unaligned"
#: Span group of a gold doc whose `attrs["labels"]` lists labels for which it was not annotated.
UNSOUGHT_KEY = "crup_unsought"
#: Span group of a predicted doc whose `attrs["entities"]` lists, in order, `[start_char, end_char,
#: label, confidence]` for our components' entities. Offsets, unlike spans, outlive merged tokens.
SCORED_KEY = "crup_entities"
#: Span extension with the same scores, as `{label: confidence}`. A `DocBin` keeps only the group by
#: default, while `Doc.from_docs`, `Span.as_doc` and `Doc.to_json` can carry only an extension.
SCORED_EXTENSION = "crup_confidence"

Span.set_extension(SCORED_EXTENSION, default=None, force=True)
# Otherwise `to_json` refuses the name for a doc that has no entities.
Doc.set_extension(SCORED_EXTENSION, default=None, force=True)


class Entity(NamedTuple):
    """An entity by character offsets, so that it compares across tokenizations."""

    start: int
    end: int
    label: str


def entities_of(doc: Doc) -> list[Entity]:
    """The doc's entities in order, those that cut a token included."""
    entities = [Entity(span.start_char, span.end_char, span.label_) for span in doc.ents]
    if UNALIGNED_KEY in doc.spans:
        entities += [Entity(*entity) for entity in doc.spans[UNALIGNED_KEY].attrs["entities"]]
    return sorted(entities)


def unsought_labels(doc: Doc) -> frozenset[str]:
    """The labels that the doc's unmarked words may have, as nobody looked for them."""
    return frozenset(doc.spans[UNSOUGHT_KEY].attrs["labels"] if UNSOUGHT_KEY in doc.spans else ())


def set_confidences(doc: Doc, scored: Sequence[tuple[Span, float]]) -> None:
    rows = sorted([span.start_char, span.end_char, span.label_, score] for span, score in scored)
    doc.spans[SCORED_KEY] = SpanGroup(doc, name=SCORED_KEY, attrs={"entities": rows})
    for span, score in scored:
        span._.set(SCORED_EXTENSION, {span.label_: score})


def confidence(entity: Span) -> float | None:
    """How sure our component was of an entity.

    entity: One of a doc's `ents`.
    RETURNS: A score from 0 to 1, or None if the entity came from another component.
    """
    group = entity.doc.spans.get(SCORED_KEY)
    rows = [] if group is None else group.attrs.get("entities", [])
    index = bisect_left(rows, entity.start_char, key=lambda row: row[0])
    for *scored, score in rows[index : index + 1]:
        if scored == [entity.start_char, entity.end_char, entity.label_]:
            return float(score)
    return (entity._.get(SCORED_EXTENSION) or {}).get(entity.label_)
