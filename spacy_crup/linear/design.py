"""Training texts as the linear scores see them, in each of the three ways to decode a label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.linear.head import LinearHead
from spacy_crup.linear.revision import child_chain, inherited_chain
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.tags import OUTSIDE, per_tag
from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.features import design_of, layout_of
from spacy_crup.pipeline.gold import Gold, allowed_tags, end_to_end
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.prior.scores import Design

#: Each text's entities, by the components before this one and, if asked, by this one too.
Recognize = Callable[[Sequence[Gold], bool], list[list[Mention]]]


class View(NamedTuple):
    """What a decoder makes of some texts, whose annotation is `golds`."""

    golds: Sequence[Gold]
    design: Design
    chain: LinearChain


@dataclass(frozen=True)
class DesignBuilder:
    encoder: Encoder
    head: LinearHead
    table: LabelTable
    recognize: Recognize

    def own(self, golds: Sequence[Gold]) -> View:
        """The head's own labels."""
        design = self._design(golds)
        return View(golds, design, self.head.chain(design, layout_of(self.encoder, golds)))

    def inherited(self, golds: Sequence[Gold]) -> View:
        """The corrected labels of an earlier recognizer."""
        design, decided = self._design(golds), end_to_end(golds, self.recognize(golds, False))
        layout = layout_of(self.encoder, golds)
        chain = inherited_chain(self.head.posterior, self.table, design, layout, decided)
        return View(golds, design, chain)

    def children(self, golds: Sequence[Gold]) -> View | None:
        """Labels that are kinds of another: each entity of a parent becomes a text of one word."""
        parent_of = {parent: parent for parent in self.table.parents.values()}
        parent_of |= self.table.child_labels
        units, spans = [], []
        for gold, found in zip(golds, self.recognize(golds, True), strict=True):
            marked = [entity for entity in gold.entities if entity[2] in self.table.child_labels]
            taken = {word for start, end, _ in marked for word in range(start, end)}
            others = [e for e in found if e[2] in parent_of and taken.isdisjoint(range(*e[:2]))]
            units += [gold.as_word(start, end) for start, end, _ in (*marked, *others)]
            spans.append([*marked, *others])
        if not units:
            return None
        mentions = end_to_end(golds, spans)
        pooled = self._design(golds).pool(mentions)
        parents = [parent_of[label] for _, _, label in mentions]
        return View(units, pooled, child_chain(self.head.posterior, self.table, pooled, parents))

    def allowed(self, view: View, labels: Sequence[str]) -> Tensor:
        """The tags that the annotation leaves each word of `view`: (words, tags)."""
        possible = view.chain.emissions.isfinite()
        allowed = allowed_tags(view.golds, self.table, labels).to(possible.device)
        is_child = torch.zeros_like(self.head.taught)
        is_child[list(self.table.parents)] = True
        # Another decoder's gold entity is O here, but a child's says nothing against its parent.
        foreign = ~(allowed & possible).any(dim=1, keepdim=True)
        carved = (allowed & per_tag(is_child, outside=False)).any(dim=1, keepdim=True)
        allowed[:, OUTSIDE] |= foreign[:, 0]
        return allowed | (foreign & carved)

    def _design(self, golds: Sequence[Gold]) -> Design:
        return design_of(self.encoder, self.head.posterior, golds)
