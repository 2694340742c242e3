"""Put predicted mentions on a doc without disturbing the entities that are there."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

import numpy
from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from spacy_crup.annotations import (
    MENTIONS_KEY,
    REPLACED_KEY,
    AnchoredGroup,
    Entity,
    confidence,
    set_confidences,
)
from spacy_crup.pipeline.stock import LabelMap
from spacy_crup.pipeline.trace import Decision, Outcome, is_tracing, record
from spacy_crup.scoring import Region

_BEGIN = 3
_FREE = -1
_Placed = TypeVar("_Placed", Span, Entity)

#: Start, end and label of a ruler's match.
Ruled = tuple[int, int, str]
#: A mention and its confidence.
Scored = tuple[Span, float]
#: Whether a mention may take the place of an entity, which is given first.
MayReplace = Callable[[Span, Scored], bool]


def add_entities(
    doc: Doc, mentions: Iterable[Scored], *, may_replace: MayReplace, dropped: Collection[int] = ()
) -> None:
    """Add all `mentions` to the span group, and those that find room to `doc.ents`.

    The entities that start at `dropped` go in any case.
    """
    # A B without a type is spaCy's mark for a token that must stay outside any entity.
    marks = doc.to_array(["ENT_IOB", "ENT_TYPE"]).reshape(-1, 2)
    blocked_tokens = ((marks[:, 0] == _BEGIN) & (marks[:, 1] == 0)).nonzero()[0].tolist()
    blocked = [doc[index : index + 1] for index in blocked_tokens]
    entities, mentions = doc.ents, list(mentions)
    present = [*entities, *blocked]
    owners = numpy.full(len(doc), _FREE)
    for index, entity in enumerate(present):
        owners[entity.start : entity.end] = index

    def rivals(span: Span) -> set[int]:
        return set(owners[span.start : span.end].tolist()) - {_FREE}

    gone = {index for index, entity in enumerate(present) if entity.start in dropped}

    def blocker(mention: Scored) -> Span | None:
        earlier = (present[rival] for rival in sorted(rivals(mention[0])))
        return next((entity for entity in earlier if not may_replace(entity, mention)), None)

    blockers = list(map(blocker, mentions))
    added = flatten(one for one, rival in zip(mentions, blockers, strict=True) if rival is None)
    if is_tracing():
        for index in gone:
            record(doc, Decision(Outcome.DROPPED, Entity.of(present[index])))
        _record_places(doc, zip(mentions, blockers, strict=True), added)
    replaced = gone.union(*(rivals(span) for span, _ in added))
    kept = [entity for index, entity in enumerate(entities) if index not in replaced]

    # An earlier mention of ours stays in the group, unless it was wrong or has lost its words.
    lost = {_extent(span) for span, _ in mentions} | {_extent(present[index]) for index in gone}
    earlier = [span for span in doc.spans.get(MENTIONS_KEY, ()) if _extent(span) not in lost]
    scored = [(span, old) for span in (*earlier, *kept) if (old := confidence(span)) is not None]
    group = {(*_extent(span), span.label): (span, score) for span, score in (*mentions, *scored)}
    losers = [present[index] for index in replaced]
    losers = [span for span in losers if (*_extent(span), span.label) not in group]

    for index in replaced:
        for token in present[index]:  # `set_ents` would leave these to whatever comes there.
            token.ent_id = token.ent_kb_id = 0
    doc.set_ents(kept + [span for span, _ in added], blocked=blocked, default="outside")
    set_confidences(doc, list(group.values()))
    losers = sorted([*doc.spans.get(REPLACED_KEY, ()), *losers], key=_extent)
    doc.spans[REPLACED_KEY] = AnchoredGroup(doc, name=REPLACED_KEY, spans=losers)


def _record_places(
    doc: Doc, blocked_by: Iterable[tuple[Scored, Span | None]], added: Iterable[Scored]
) -> None:
    winners = Region(Entity.of(span) for span, _ in added)
    for (span, _), blocker in blocked_by:
        entity = Entity.of(span)
        if blocker is not None:
            record(doc, Decision(Outcome.BLOCKED, entity, rival=Entity.of(blocker)))
        elif (winner := winners.counterpart(entity)) != entity:
            record(doc, Decision(Outcome.CROWDED_OUT, entity, rival=winner))


def flatten(mentions: Iterable[tuple[_Placed, float]]) -> list[tuple[_Placed, float]]:
    """The mentions that do not overlap and have the highest total confidence, in order.

    That choice is expected to hold the most right entities. It is weighted interval scheduling.
    """
    ordered = sorted(mentions, key=lambda one: (one[0].end, one[0].start, _label_of(one[0])))
    ends = [span.end for span, _ in ordered]
    # How many mentions end before each one, and the best total of the first so many.
    earlier, totals = [bisect_right(ends, span.start) for span, _ in ordered], [0.0]
    for count, (_, score) in zip(earlier, ordered, strict=True):
        totals.append(max(totals[-1], totals[count] + score))
    flat, count = [], len(ordered)
    while count:
        count -= 1
        if totals[earlier[count]] + ordered[count][1] >= totals[count]:
            flat.append(ordered[count])
            count = earlier[count]
    return flat[::-1]


def _label_of(mention: Span | Entity) -> str:
    return mention.label_ if isinstance(mention, Span) else mention.label


def _extent(span: Span) -> tuple[int, int]:
    return span.start, span.end


def is_replaceable(
    entity: Span, labels: Collection[str], ruled: Callable[[], Collection[Ruled]]
) -> bool:
    """Whether `entity` has one of `labels`, and is no ruler's."""
    return entity.label_ in labels and (*_extent(entity), entity.label_) not in ruled()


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
