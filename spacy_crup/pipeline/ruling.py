"""What the matches of rules decide in one text, and how that changes its doc."""

from collections.abc import Iterable
from itertools import filterfalse
from typing import cast

from spacy.tokens import Doc, Span

from spacy_crup.annotations import (
    MENTIONS_KEY,
    REPLACED_KEY,
    AnchoredGroup,
    Entity,
    confidence,
    longest,
    set_confidences,
)
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.entities import add_entities
from spacy_crup.pipeline.splitting import split_tokens
from spacy_crup.scoring import Region


class Ruling:
    def __init__(self, matches: Iterable[tuple[Rule, Entity]]) -> None:
        matches = list(matches)
        self._bans = Region(entity for rule, entity in matches if rule.forbid)
        # On the same words the last rule wins, and among overlaps of one label the longest.
        latest = {one[:2]: (one, rule.id) for rule, one in matches if not self.forbids(one)}
        self._ids = ids = dict(latest.values())
        groups = ([one for one in ids if one.label == name] for name in {one.label for one in ids})
        self.required = [entity for group in groups for entity in longest(group)]
        self._required = Region(self.required)

    def forbids(self, entity: Entity) -> bool:
        bans = (ban for ban in self._bans.touching(entity) if ban.label == entity.label)
        return any(ban.start <= entity.start and entity.end <= ban.end for ban in bans)

    def allows(self, entity: Entity) -> bool:
        """Whether a model's mention may stay, if only nested."""
        rivals = self._required.touching(entity)
        is_beaten = any(one.label == entity.label or one[:2] == entity[:2] for one in rivals)
        return not (is_beaten or self.forbids(entity))

    def annotate(self, doc: Doc) -> None:
        def is_allowed(span: Span) -> bool:
            return self.allows(Entity.of(span))

        split_tokens(doc, (offset for entity in self.required for offset in entity[:2]))
        spans = {e: cast(Span, doc.char_span(*e, span_id=self._ids[e])) for e in self.required}
        flat = [(spans.pop(entity), 1.0) for entity in longest(self.required)]
        earlier = filter(is_allowed, doc.spans.get(MENTIONS_KEY, ()))
        kept = [(span, score) for span in earlier if (score := confidence(span)) is not None]
        freed = Region(filter(self.forbids, map(Entity.of, doc.ents)))
        dropped = {entity.start for entity in filterfalse(is_allowed, doc.ents)}
        set_confidences(doc, kept)
        # A rival without a label is a token that spaCy was told to keep out of entities.
        add_entities(doc, flat, may_replace=lambda old, _: bool(old.label), dropped=dropped)
        if others := kept + [(span, 1.0) for span in spans.values()]:
            add_entities(doc, others, may_replace=lambda old, _: False)

        # An entity that had given way to a forbidden one comes back.
        for span in filter(is_allowed, list(doc.spans[REPLACED_KEY])):
            is_freed = any(one.label != span.label_ for one in freed.touching(Entity.of(span)))
            if is_freed and not any(token.ent_type for token in span):
                doc.set_ents([span], default="unmodified")
                losers = [other for other in doc.spans[REPLACED_KEY] if other != span]
                doc.spans[REPLACED_KEY] = AnchoredGroup(doc, name=REPLACED_KEY, spans=losers)
