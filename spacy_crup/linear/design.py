"""Training texts as the linear scores see them, in each of the three ways to decode a label."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.linear.head import LinearHead
from spacy_crup.linear.revision import child_chain, inherited_chain
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, begin_tag, inside_tag, per_tag
from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.features import design_of, layout_of
from spacy_crup.pipeline.gold import Gold, allowed_tags, end_to_end
from spacy_crup.pipeline.joints import joint_scores
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.prior.scores import Design
from spacy_crup.words import Joint

#: Each text's entities, by the components before this one and, if asked, by this one too.
Recognize = Callable[[Sequence[Gold], bool], list[list[Mention]]]


class Texts(NamedTuple):
    """Texts that have been read once for all labels. `design` shares the memory of `matrix`."""

    golds: Sequence[Gold]
    layout: RaggedLayout
    design: Design
    matrix: Tensor
    #: Each word's `Joint`: (words,).
    joints: Tensor

    @classmethod
    def of(cls, golds: Sequence[Gold], layout: RaggedLayout, design: Design) -> "Texts":
        matrix, widths = design.matrix(), [1, *(part.shape[1] for part in design[:2])]
        _, features, embeddings = matrix.split(widths, dim=1)
        joints = torch.tensor([one for gold in golds for one in gold.joints], device=layout.device)
        joints[layout.starts] = Joint.STOP
        return cls(golds, layout, Design(features, embeddings, design.boundaries), matrix, joints)

    @property
    def words(self) -> list[str]:
        return [word for gold in self.golds for word in gold.words]


class View(NamedTuple):
    """What a decoder makes of some texts, and the B and I tags (labels, 2) that are to change."""

    texts: Texts
    chain: LinearChain
    tags: Tensor


@dataclass(frozen=True)
class DesignBuilder:
    encoder: Encoder
    head: LinearHead
    table: LabelTable
    recognize: Recognize

    def read(self, golds: Sequence[Gold]) -> Texts:
        design = design_of(self.encoder, self.head.posterior, golds)
        return Texts.of(golds, layout_of(self.encoder, golds), design)

    def own(self, texts: Texts, indices: list[int]) -> View:
        """A label that finds its mentions by itself. There is one index."""
        scores = self.head.posterior(texts.design, indices)
        scores += joint_scores(texts.joints, self.table, indices)
        chain = self.head(scores, texts.layout)
        return View(texts, chain, self._tags([0]))

    def inherited(self, texts: Texts, indices: list[int]) -> View:
        """The corrected labels of an earlier recognizer."""
        golds, layout, design, *_ = texts
        decided = end_to_end(golds, self.recognize(golds, False))
        chain = inherited_chain(self.head.posterior, self.table, design, layout, decided)
        revised = {*self.table.inherited_labels, *self.table.child_labels}
        texts = texts._replace(golds=[gold.only(revised).flat() for gold in golds])
        return View(texts, chain, self._tags(indices))

    def children(self, texts: Texts, indices: list[int]) -> View | None:
        """Labels that are kinds of another: each entity of a parent becomes a text of one word."""
        parent_of = {parent: parent for parent in self.table.parents.values()}
        parent_of |= self.table.child_labels
        units, spans = [], []
        for gold, found in zip(texts.golds, self.recognize(texts.golds, True), strict=True):
            marked = [entity for entity in gold.entities if entity[2] in self.table.child_labels]
            taken = {word for start, end, _ in marked for word in range(start, end)}
            others = [e for e in found if e[2] in parent_of and taken.isdisjoint(range(*e[:2]))]
            units += [gold.as_word(start, end) for start, end, _ in (*marked, *others)]
            spans.append([*marked, *others])
        if not units:
            return None
        mentions = end_to_end(texts.golds, spans)
        pooled = texts.design.pool(mentions)
        parents = [parent_of[label] for _, _, label in mentions]
        chain = child_chain(self.head.posterior, self.table, pooled, parents)
        return View(Texts.of(units, chain.layout, pooled), chain, self._tags(indices))

    def allowed_revisions(self, view: View, labels: Collection[str]) -> Tensor:
        """The tags (words, tags) that the annotation leaves to corrected or child labels."""
        possible = view.chain.emissions.isfinite()
        allowed = allowed_tags(view.texts.golds, self.table, labels).to(possible.device)
        is_child = torch.zeros_like(self.head.taught)
        is_child[list(self.table.parents)] = True
        # Another decoder's gold entity is O here, but a child's says nothing against its parent.
        foreign = ~(allowed & possible).any(dim=1, keepdim=True)
        carved = (allowed & per_tag(is_child, outside=False)).any(dim=1, keepdim=True)
        allowed[:, OUTSIDE] |= foreign[:, 0]
        return allowed | (foreign & carved)

    def _tags(self, indices: list[int]) -> Tensor:
        tags = [[begin_tag(index), inside_tag(index)] for index in indices]
        return torch.tensor(tags, device=self.encoder.device)
