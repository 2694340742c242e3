"""What a `Doc` carries beyond `doc.ents`, in forms that survive `DocBin` and `n_process`."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span, SpanGroup

#: Span group of a gold doc: spans known *not* to have their label.
REJECTED_KEY = "crup_rejected"
#: Span group of a gold doc whose `attrs["entities"]` lists `[start_char, end_char, label]` for
#: entities that cut a token. Their tokens are marked missing, but evaluation counts them.
UNALIGNED_KEY = "crup_unaligned"
#: Span group of a gold doc whose `attrs["labels"]` lists labels for which it was not annotated.
UNSOUGHT_KEY = "crup_unsought"
#: Span group of all mentions of our labels, nested ones too. In a predicted doc its
#: `attrs["entities"]` lists, in order, `[start_char, end_char, label, confidence]` for each, since
#: offsets, unlike spans, outlive merged tokens. Without those the group is gold.
MENTIONS_KEY = "crup_entities"
#: Span group of a predicted doc: other components' entities whose place in `doc.ents` ours took.
REPLACED_KEY = "crup_replaced"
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


def gold_spans(doc: Doc) -> list[Span]:
    """`doc.ents`, and the nested or overlapping ones of a gold doc, in order."""
    group = doc.spans.get(MENTIONS_KEY)
    nested = () if group is None or "entities" in group.attrs else group
    spans = {(span.start, span.end, span.label_): span for span in (*nested, *doc.ents)}
    return [spans[key] for key in sorted(spans)]


def entities_of(doc: Doc) -> list[Entity]:
    """The doc's `gold_spans` in order, and the entities that cut a token."""
    entities = [Entity(span.start_char, span.end_char, span.label_) for span in gold_spans(doc)]
    if UNALIGNED_KEY in doc.spans:
        entities += [Entity(*entity) for entity in doc.spans[UNALIGNED_KEY].attrs["entities"]]
    return sorted(entities)


def unsought_labels(doc: Doc) -> frozenset[str]:
    """The labels that the doc's unmarked words may have, as nobody looked for them."""
    return frozenset(doc.spans[UNSOUGHT_KEY].attrs["labels"] if UNSOUGHT_KEY in doc.spans else ())


def set_confidences(doc: Doc, scored: Sequence[tuple[Span, float]]) -> None:
    """Make these the doc's predicted mentions, whether or not `doc.ents` has room for them."""
    scored = sorted(scored, key=lambda pair: (pair[0].start, pair[0].end, pair[0].label_))
    rows = [[span.start_char, span.end_char, span.label_, score] for span, score in scored]
    spans = [span for span, _ in scored]
    doc.spans[MENTIONS_KEY] = SpanGroup(
        doc, name=MENTIONS_KEY, spans=spans, attrs={"entities": rows}
    )
    for span, score in scored:
        span._.set(SCORED_EXTENSION, (span._.get(SCORED_EXTENSION) or {}) | {span.label_: score})


def mentions_of(doc: Doc) -> dict[Entity, float]:
    """All that our components found in a predicted doc, in order, each with its confidence."""
    return {Entity(start, end, label): score for start, end, label, score in _rows(doc)}


def confidence(entity: Span) -> float | None:
    """How sure our component was of an entity.

    entity: One of a doc's `ents`, or of its `spans["crup_entities"]`.
    RETURNS: A score from 0 to 1, or None if the entity came from another component.
    """
    rows, wanted = _rows(entity.doc), [entity.start_char, entity.end_char, entity.label_]
    index = bisect_left(rows, wanted, key=lambda row: list(row[:3]))
    for *scored, score in rows[index : index + 1]:
        if scored == wanted:
            return float(score)
    return (entity._.get(SCORED_EXTENSION) or {}).get(entity.label_)


def _rows(doc: Doc) -> list[list[Any]]:
    group = doc.spans.get(MENTIONS_KEY)
    return [] if group is None else group.attrs.get("entities", [])
