"""Texts as evidence for the linear scores, in each of the three ways that a label is decoded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import torch
from spacy.util import minibatch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.head import Head
from spacy_crup.nn.posterior import Design, Posterior
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, per_tag
from spacy_crup.pipeline.labels import LabelTable
from spacy_crup.pipeline.revision import Mention, child_chain, inherited_chain, pool
from spacy_crup.pipeline.targets import Gold, allowed_tags

#: Each text's entities, by the components before this one and, if asked, by this one too.
Recognize = Callable[[Sequence[Gold], bool], list[list[Mention]]]

_READ_AT_ONCE = 256


class View(NamedTuple):
    """What a decoder makes of some texts, whose annotation is `golds`."""

    golds: Sequence[Gold]
    design: Design
    chain: LinearChain


@dataclass(frozen=True)
class Viewer:
    encoder: Encoder
    head: Head
    posterior: Posterior
    table: LabelTable
    recognize: Recognize

    def own(self, golds: Sequence[Gold]) -> View:
        """The head's own labels."""
        designs, emissions = [], []
        for batch in minibatch(golds, _READ_AT_ONCE):
            features, layout = features_of(self.encoder, batch), self._layout(batch)
            design = self.posterior.read(features, layout)
            chain = self.head(features, layout, design)
            designs.append(design[:3])
            emissions.append(chain.emissions)
        whole = LinearChain(torch.cat(emissions), chain.transitions, self._layout(golds))
        return View(golds, _joined(designs), whole)

    def inherited(self, golds: Sequence[Gold]) -> View:
        """The corrected labels of a stock recognizer."""
        design, decided = self.design(golds), end_to_end(golds, self.recognize(golds, False))
        layout = self._layout(golds)
        chain = inherited_chain(self.posterior, self.table, design, layout, decided)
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
        pooled = pool(self.design(golds), mentions)
        parents = [parent_of[label] for _, _, label in mentions]
        return View(units, pooled, child_chain(self.posterior, self.table, pooled, parents))

    def design(self, golds: Sequence[Gold]) -> Design:
        batches = minibatch(golds, _READ_AT_ONCE)
        read = self.posterior.read
        return _joined([read(features_of(self.encoder, b), self._layout(b))[:3] for b in batches])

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

    def _layout(self, golds: Sequence[Gold]) -> RaggedLayout:
        return RaggedLayout.of([gold.words for gold in golds], self.encoder.device)


def features_of(encoder: Encoder, golds: Sequence[Gold]) -> Tensor:
    texts = encoder.forward_frozen([gold.words for gold in golds], use_cache=True)
    return encoder.forward_trained(texts, encoder.upper)


def end_to_end(golds: Sequence[Gold], entities: Sequence[Sequence[Mention]]) -> list[Mention]:
    """Each text's entities, by the words of all the texts."""
    offsets = accumulate((len(gold.words) for gold in golds), initial=0)
    return [
        (offset + start, offset + end, label)
        for offset, own in zip(offsets, entities, strict=False)
        for start, end, label in own
    ]


def _joined(designs: Sequence[Sequence[Tensor]]) -> Design:
    """From designs without the prior's hidden layer, which fitting would hold for nothing."""
    return Design(*map(torch.cat, zip(*designs, strict=True)))
