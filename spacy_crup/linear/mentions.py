"""Each label finds its mentions by itself. Only labels that claim the very same words compete."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.corrected import with_corrections
from spacy_crup.linear.head import LinearHead
from spacy_crup.linear.revising import RevisingDecoder
from spacy_crup.nn.confidence import likely_spans
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.decoding import Found, Group
from spacy_crup.pipeline.joints import joint_scores
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.prior.scores import Design

# Every word begins some span above a threshold of zero.
_LOWEST_THRESHOLD = 0.01


class LinearDecoder(RevisingDecoder):
    head: LinearHead

    def __call__(self, docs: Sequence[Doc], **options: Any) -> list[list[Found]]:
        found = super().__call__(docs, **options)
        if not any(self.table.corrected.values()):
            return found
        return list(with_corrections(self.table, docs, found))

    def _find(self, group: Group, features: Tensor, design: Design | None = None) -> list[Found]:
        head, indices = self.head, self.head.taught.nonzero().flatten().tolist()
        design = design or head.posterior.read(features, group.layout)
        claims = Claims(head, self.table, design, group.joints, group.unbroken_layout(), indices)
        group.report_marginals(claims.tag_probabilities)
        return group.balance(claims.winners())


class Claims:
    """What the labels at `indices` each find in some texts, before they meet."""

    def __init__(
        self,
        head: LinearHead,
        table: LabelTable,
        design: Design,
        joints: Tensor,
        layout: RaggedLayout,
        indices: list[int],
    ) -> None:
        self._head, self._design, self._indices = head, design, indices
        self._names = dict(enumerate(table.names))
        self._thresholds = [
            max(table.thresholds.get(self._name(index), head.scoring.threshold), _LOWEST_THRESHOLD)
            for index in indices
        ]
        self._scores = head.posterior(design, indices)
        self._scores[:, :, 1] += head.scoring.inside_share * head.posterior.recall_offsets[indices]
        of_joints = joint_scores(joints, table.habits_of(indices))
        self._marginals = head(self._scores + of_joints, layout).marginals

    def mentions(self) -> list[Found]:
        """Of a label's spans that overlap, the most probable."""
        words = len(self._scores)
        least = self._marginals.new_tensor(self._thresholds).repeat_interleave(words)
        starts, ends, probabilities = likely_spans(self._marginals, least)
        # In single precision they do not depend on how many chains were summed together.
        probabilities = probabilities.float()
        order = probabilities.argsort(descending=True, stable=True)
        found, taken = [], bytearray(len(self._marginals))
        columns = (column[order].tolist() for column in (starts, ends, probabilities))
        for start, end, probability in zip(*columns, strict=True):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                column, first = divmod(start, words)
                found.append(Found(first, first + end - start, self._indices[column], probability))
        return found

    def winners(self) -> list[Found]:
        """The mentions in order, without those whose words a rival claims on better evidence."""
        by_words: dict[tuple[int, int], list[Found]] = defaultdict(list)
        for mention in self.mentions():
            by_words[mention.start, mention.end].append(mention)
        contested = [one for rivals in by_words.values() if len(rivals) > 1 for one in rivals]
        evidence = dict(zip(contested, self.evidence(contested), strict=True))
        # The name settles a tie, since an index would go by the order of teaching.
        return sorted(
            max(rivals, key=lambda one: (evidence.get(one), self._name(one.label_index)))
            for rivals in by_words.values()
        )

    def evidence(self, mentions: Sequence[Found]) -> list[float]:
        """Each one's mean score, plus the likeness of its words to those marked for its label.

        Labels that were taught apart never saw each other's mentions, so their scores alone
        cannot tell them apart.
        """
        if not mentions:
            return []
        device = self._scores.device
        starts, ends, indices = torch.tensor([one[:3] for one in mentions], device=device).T
        columns = torch.searchsorted(torch.tensor(self._indices, device=device), indices.clone())
        insides = pad(self._scores[:, :, 1].double().cumsum(dim=0), (0, 0, 1, 0))
        totals = self._scores[starts, columns, 0] + insides[ends, columns]
        means = (totals - insides[starts + 1, columns]) / (ends - starts)
        likeness = self._head.posterior.likeness(self._design.pool(mentions), indices)
        return (means + self._head.scoring.likeness_weight * likeness).tolist()

    def tag_probabilities(self) -> Tensor:
        """Each label's probabilities of B and I, in the layout of one chain: (words, tags)."""
        own = self._marginals[:, 1:].unflatten(0, (len(self._indices), -1)).transpose(0, 1)
        every = own.new_zeros(len(own), self._head.label_count, 2)
        every[:, self._indices] = own
        return pad(every.flatten(1), (1, 0))

    def _name(self, index: int) -> str:
        return self._names.get(index, "")
