"""Prediction for labels that revise a doc's entities: corrected labels, and child labels."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import cast

import torch
from spacy.tokens import Doc, Span
from torch import Tensor

from spacy_crup.annotations import MENTIONS_KEY, Entity
from spacy_crup.linear.posterior import Posterior
from spacy_crup.linear.revision import child_chain, inherited_chain
from spacy_crup.nn.tags import label_of
from spacy_crup.pipeline.decoding import Decoder, Found, Group, Mention, OnMarginals
from spacy_crup.pipeline.entities import Ruled, Scored, add_entities, is_replaceable
from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.trace import LEAST_PROBABILITY, Decision, Outcome, is_tracing, record
from spacy_crup.prior.scores import Design
from spacy_crup.words import is_blank


class RevisingDecoder(Decoder):
    @torch.no_grad()
    def __call__(
        self,
        docs: Sequence[Doc],
        *,
        use_cache: bool = False,
        on_marginals: OnMarginals | None = None,
    ) -> list[list[Found]]:
        """Each doc's own entities, then its inherited and its child ones, which may overlap."""
        head, table, posterior = self.head, self.table, cast(Posterior, self.head.linear)
        if not (table.inherited or table.parents):
            return super().__call__(docs, use_cache=use_cache, on_marginals=on_marginals)
        kinds: list[list[list[Found]]] = [[[] for _ in docs] for _ in range(3)]
        own, inherited, children = kinds
        present = [list(map(Entity.of, doc.ents)) for doc in docs]
        shown, parents = table.shown, table.child_labels.values()
        for group, features in self._groups(docs, use_cache, on_marginals):
            design, decided = posterior.read(features, group.layout), group.locate(present)
            found = self._find(group, features, design) if head.taught.any() else []
            group.hand_out(found, own)
            if table.inherited_labels:
                chain = inherited_chain(posterior, table, design, group.layout, decided)
                group.hand_out(revised := group.decode(chain, table, whole=decided), inherited)
                found += revised
            mentions = {*decided, *((a, b, shown[index] or "") for a, b, index, _ in found)}
            if of_parents := sorted(one for one in mentions if one[2] in parents):
                group.hand_out(self._children(group, design, of_parents), children)
        return [[*first, *second, *third] for first, second, third in zip(*kinds, strict=True)]

    def _children(self, group: Group, design: Design, mentions: Sequence[Mention]) -> list[Found]:
        posterior, parents = cast(Posterior, self.head.linear), [one[2] for one in mentions]
        chain = child_chain(posterior, self.table, design.pool(mentions), parents)
        scores, tags = chain.marginals.max(dim=1)
        rows = zip(mentions, label_of(tags).tolist(), scores.tolist(), strict=True)
        chosen = [Found(a, b, index, score) for (a, b, _), index, score in rows]
        if is_tracing():
            self._record_passed_over(group, chosen, chain.marginals[:, 1::2])
        return [one for one in chosen if one.label_index >= 0]

    def _record_passed_over(self, group: Group, chosen: Sequence[Found], chances: Tensor) -> None:
        """`chances` (mentions, labels) are each child's. An index under 0 chooses the parent."""
        for row, index in (chances >= LEAST_PROBABILITY).nonzero().tolist():
            best = chosen[row]
            child = best._replace(label_index=index, confidence=float(chances[row, index]))
            if best.label_index < 0:
                group.record(self.table, Outcome.LEFT_TO_PARENT, child)
            elif best.label_index != index:
                group.record(self.table, Outcome.OUTSCORED, child, best)


class RevisingRecognizer(Recognizer):
    def _annotate(
        self,
        doc: Doc,
        found: Sequence[Found],
        overwritable: Collection[str],
        ruled: Callable[[], Collection[Ruled]],
    ) -> None:
        """Correct the earlier entities, add our own, and hand parents' on to their children."""
        table, rule = self.table, partial(is_replaceable, labels=overwritable, ruled=ruled)
        if table.inherited_labels:
            spans = self.shown_spans(doc, [f for f in found if f.label_index in table.inherited])
            _revise_entities(doc, spans, table.inherited_labels, is_open=rule)
        own = [f for f in found if f.label_index not in (*table.inherited, *table.parents)]
        super()._annotate(doc, own, overwritable, ruled)
        if children := [f for f in found if f.label_index in table.parents]:
            present = set(map(_visible_extent, (*doc.ents, *doc.spans[MENTIONS_KEY])))
            kept = [f for f in children if (*f[:2], table.parents[f.label_index]) in present]
            orphans = [f for f in children if f not in kept] if is_tracing() else []
            for entity, score in self.shown_entities(orphans):
                record(doc, Decision(Outcome.PARENT_NOT_KEPT, entity, score))
            rule = partial(rule, labels=table.parents.values())
            add_entities(doc, self.shown_spans(doc, kept), may_replace=lambda old, _: rule(old))


def _revise_entities(
    doc: Doc,
    candidates: Sequence[Scored],
    labels: Collection[str],
    *,
    is_open: Callable[[Span], bool],
) -> None:
    """Make the candidates the doc's entities of `labels`. One that it has stays untouched."""
    wanted = {Entity.of(span): (span, score) for span, score in candidates}
    present = [entity for entity in doc.ents if entity.label_ in labels]
    unwanted = [entity for entity in present if wanted.pop(_visible_extent(entity), None) is None]
    dropped = {entity.start for entity in unwanted if is_open(entity)}
    if wanted or dropped:
        add_entities(doc, wanted.values(), may_replace=lambda old, _: is_open(old), dropped=dropped)


def _visible_extent(entity: Span) -> Entity:
    """An entity without blank tokens at its ends, which is how our decoders see it."""
    visible = [token for token in entity if not is_blank(token.text)] or [entity[0]]
    return Entity(visible[0].idx, visible[-1].idx + len(visible[-1]), entity.label_)
