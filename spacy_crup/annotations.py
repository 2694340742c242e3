"""What a `Doc` carries beyond `doc.ents`, in forms that survive `DocBin` and `n_process`."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span, SpanGroup, Token
from spacy.util import filter_spans

#: Span group of a gold doc: spans known *not* to have their label. Those that cut a token are in
#: its `attrs["entities"]`, as `[start_char, end_char, label]`.
REJECTED_KEY = "crup_rejected"
#: Span group of a gold doc whose `attrs["entities"]` lists `[start_char, end_char, label]` for
#: entities that cut a token. Their tokens are marked missing, so that spaCy's `ner` leaves them
#: out. `attrs["unknown"]` has the first character of each such token that is missing in any case.
UNALIGNED_KEY = "crup_unaligned"
#: Span group of a gold doc whose `attrs["labels"]` lists labels for which it was not annotated.
UNSOUGHT_KEY = "crup_unsought"
#: Span group of all mentions of our labels, nested ones too. In a predicted doc its
#: `attrs["entities"]` lists, in order, `[start_char, end_char, label, confidence]` for each, since
#: offsets, unlike spans, outlive merged tokens. A span without a confidence is gold.
MENTIONS_KEY = "crup_entities"
#: Span group of a predicted doc: the earlier entities that ours replaced, or corrected away.
REPLACED_KEY = "crup_replaced"
#: Span extension with the same scores, as `{label: confidence}`. A `DocBin` keeps only the group by
#: default, while `Doc.from_docs`, `Span.as_doc` and `Doc.to_json` can carry only an extension.
SCORED_EXTENSION = "crup_confidence"

_MISSING, _OUTSIDE = 0, 2

Span.set_extension(SCORED_EXTENSION, default=None, force=True)
# Otherwise `to_json` refuses the name for a doc that has no entities.
Doc.set_extension(SCORED_EXTENSION, default=None, force=True)


class Entity(NamedTuple):
    """An entity by character offsets, so that it compares across tokenizations."""

    start: int
    end: int
    label: str

    @classmethod
    def of(cls, span: Span) -> "Entity":
        return cls(span.start_char, span.end_char, span.label_)


class AnchoredGroup(SpanGroup):
    """A span group that stays on its characters when the doc is retokenized.

    A plain one keeps its token indices, so that after `merge_entities` the doc cannot even be
    serialized. A span that now lies inside a token drops out.
    """

    def __init__(self, doc: Doc, *, name: str, spans: Iterable[Span], attrs: Any = None) -> None:
        spans = list(spans)
        super().__init__(doc, name=name, spans=spans, attrs=attrs)
        self._tokens = len(doc)
        self._anchors = [(*Entity.of(span), span.kb_id, span.id) for span in spans]

    def __len__(self) -> int:
        self._realign()
        return super().__len__()

    def __getitem__(self, index: int) -> Span:
        self._realign()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Span]:
        self._realign()
        return super().__iter__()

    def to_bytes(self) -> bytes:
        self._realign()
        return super().to_bytes()

    def copy(self, doc: Doc | None = None) -> "AnchoredGroup":
        plain = super().copy(doc)
        return AnchoredGroup(plain.doc, name=plain.name, spans=plain, attrs=plain.attrs)

    def _realign(self) -> None:
        if self._tokens != len(doc := self.doc):
            self._tokens = len(doc)
            spans = (doc.char_span(*anchor[:4], span_id=anchor[4]) for anchor in self._anchors)
            kept = SpanGroup(doc, name=self.name, spans=[*filter(None, spans)], attrs=self.attrs)
            self.from_bytes(kept.to_bytes())


def gold_spans(doc: Doc) -> list[Span]:
    """`doc.ents`, and the nested or overlapping ones of a gold doc, in order."""
    group = doc.spans.get(MENTIONS_KEY)
    unlisted = () if group is None or "entities" in group.attrs else group
    nested = (span for span in unlisted if confidence(span) is None)
    spans = {(span.start, span.end, span.label_): span for span in (*nested, *doc.ents)}
    return [spans[key] for key in sorted(spans)]


def set_gold_spans(doc: Doc, spans: Iterable[Span], *, default: str = "outside") -> None:
    """Put the longest in `doc.ents` and, if that leaves any out, all of them in the group."""
    spans = list(spans)
    flat = filter_spans(spans)
    doc.set_ents(flat, default=default)
    if len(flat) < len(spans):
        doc.spans[MENTIONS_KEY] = spans
        # What sticks out of a longer entity is no O.
        loose = {token.i for span in spans for token in span if not token.ent_type}
        doc.set_ents([], missing=[doc[at : at + 1] for at in loose], default="unmodified")


def entities_of(doc: Doc) -> list[Entity]:
    """The doc's `gold_spans` in order, and the entities that cut a token."""
    return sorted([*map(Entity.of, gold_spans(doc)), *unaligned_entities(doc)])


def longest(entities: Iterable[Entity]) -> list[Entity]:
    """As `filter_spans`, by characters."""
    kept, taken = [], set[int]()
    for entity in sorted(entities, key=lambda one: (one.start - one.end, one)):
        if taken.isdisjoint(characters := range(entity.start, entity.end)):
            kept.append(entity)
            taken.update(characters)
    return sorted(kept)


def unaligned_entities(doc: Doc) -> list[Entity]:
    return _listed(doc, UNALIGNED_KEY)


def rejected_entities(doc: Doc) -> list[Entity]:
    return [*map(Entity.of, doc.spans.get(REJECTED_KEY, ())), *_listed(doc, REJECTED_KEY)]


def _listed(doc: Doc, key: str) -> list[Entity]:
    rows = doc.spans[key].attrs.get("entities", ()) if key in doc.spans else ()
    return [Entity(*row) for row in rows]


def unknown_tokens(doc: Doc) -> list[Token]:
    """The tokens of a gold doc that are not annotated.

    One that an entity cuts is marked missing too, but the rest of it is known if other tokens are.
    """
    missing = [doc[index] for index in (doc.to_array("ENT_IOB") == _MISSING).nonzero()[0].tolist()]
    entities = unaligned_entities(doc)
    spans = (doc.char_span(start, end, alignment_mode="expand") for start, end, _ in entities)
    cut = {token.idx for span in spans for token in span or ()}
    if cut:
        cut.difference_update(doc.spans[UNALIGNED_KEY].attrs.get("unknown", ()))
    others = [token for token in missing if token.idx not in cut]
    return missing if others and not (doc.to_array("ENT_IOB") == _OUTSIDE).any() else others


def is_annotated(doc: Doc) -> bool:
    """Whether any word is known. A line of CSV may be a single token, which an entity cuts."""
    return doc.has_annotation("ENT_IOB") or bool(unaligned_entities(doc))


def unsought_labels(doc: Doc) -> frozenset[str]:
    """The labels that the doc's unmarked words may have, as nobody looked for them."""
    return frozenset(doc.spans[UNSOUGHT_KEY].attrs["labels"] if UNSOUGHT_KEY in doc.spans else ())


def head_of(gold: Doc, end: int) -> Doc:
    """The tokens of a gold doc before `end`, with the span groups that `Span.as_doc` leaves out."""
    doc = gold[:end].as_doc()
    length = len(doc.text)
    for key, group in gold.spans.items():
        spans = [Span(doc, one.start, one.end, one.label) for one in group if one.end <= end]
        doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs=group.attrs)
        if key in (UNALIGNED_KEY, REJECTED_KEY):
            doc.spans[key].attrs["entities"] = [
                one for one in _listed(gold, key) if one.end <= length
            ]
    return doc


def set_confidences(doc: Doc, scored: Sequence[tuple[Span, float]]) -> None:
    """Make these the doc's predicted mentions, whether or not `doc.ents` has room for them."""
    scored = sorted(scored, key=lambda pair: (pair[0].start, pair[0].end, pair[0].label_))
    rows = [[span.start_char, span.end_char, span.label_, score] for span, score in scored]
    spans = [span for span, _ in scored]
    doc.spans[MENTIONS_KEY] = AnchoredGroup(
        doc, name=MENTIONS_KEY, spans=spans, attrs={"entities": rows}
    )
    for span, score in scored:
        span._.set(SCORED_EXTENSION, (span._.get(SCORED_EXTENSION) or {}) | {span.label_: score})


def joined(docs: Sequence[Doc]) -> Doc:
    """Predicted docs end to end, with their confidences. `user_data` cannot be merged."""
    offsets = accumulate((len(doc.text) for doc in docs), initial=0)
    rows = [
        [offset + start, offset + end, label, score]
        for offset, doc in zip(offsets, docs, strict=False)
        for (start, end, label), score in mentions_of(doc).items()
    ]
    whole = Doc.from_docs(list(docs), ensure_whitespace=False, exclude=["user_data"])  # type: ignore[call-arg]
    if MENTIONS_KEY in whole.spans:
        whole.spans[MENTIONS_KEY].attrs["entities"] = rows
    return whole


def mentions_of(doc: Doc) -> dict[Entity, float]:
    """All that our components found in a predicted doc, in order, each with its confidence."""
    if rows := _rows(doc):
        return {Entity(start, end, label): score for start, end, label, score in rows}
    # `Doc.from_docs` keeps a group's spans and their extension, but not its `attrs`.
    scored = ((Entity.of(span), confidence(span)) for span in doc.spans.get(MENTIONS_KEY, ()))
    return {entity: score for entity, score in scored if score is not None}


def confidence(entity: Span) -> float | None:
    """How sure our component was of an entity.

    entity: One of a doc's `ents`, or of its `spans["crup_entities"]`.
    RETURNS: A score from 0 to 1, which is 1 for a rule's match, or None if the entity came from
        another component.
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


def plain_name(label: str) -> str:
    """Without what does not make it another label: case, spaces and joiners."""
    return re.sub(r"[-_\s]", "", str(label).casefold())
