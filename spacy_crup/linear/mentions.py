"""Each label finds its mentions by itself. Only labels that claim the very same words compete."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.corrected import with_corrections
from spacy_crup.linear.form import are_caseless, form_scores, form_weights, forms_of, uncapitalized
from spacy_crup.linear.head import LinearHead
from spacy_crup.linear.resemblance import resemblance
from spacy_crup.linear.revising import RevisingDecoder
from spacy_crup.nn.confidence import likely_spans, reweighted
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.decoding import Found, Group
from spacy_crup.pipeline.joints import joint_scores
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.pipeline.trace import LEAST_PROBABILITY, Outcome, is_tracing
from spacy_crup.prior.scores import Design
from spacy_crup.words import Joint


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
        layout = group.unbroken_layout()
        claims = Claims(head, self.table, design, group.words, group.joints, layout, indices)
        group.report_marginals(claims.tag_probabilities)
        winners = claims.winners()
        for loss in claims.losses(winners) if is_tracing() else ():
            group.record(self.table, *loss)
        return group.balance(winners)


class Loss(NamedTuple):
    outcome: Outcome
    found: Found
    rival: Found | None = None
    needed: float | None = None


class Claims:
    """What the labels at `indices` each find in some texts, before they meet."""

    def __init__(
        self,
        head: LinearHead,
        table: LabelTable,
        design: Design,
        words: Sequence[str],
        joints: Tensor,
        layout: RaggedLayout,
        indices: list[int],
    ) -> None:
        self._head, self._design, self._indices = head, design, indices
        self._names = dict(enumerate(table.names))
        self._words, self._joints = words, joints
        self._thresholds = [
            table.thresholds.get(self._name(index), head.scoring.threshold) for index in indices
        ]
        self._scores = head.posterior(design, indices)
        self._scores[:, :, 1] += head.scoring.inside_share * head.posterior.recall_offsets[indices]
        of_joints = joint_scores(joints, table, indices)
        self._marginals = head(self._scores + of_joints, layout).marginals

    def candidates(self, least: Sequence[float]) -> list[Found]:
        """The spans with each label's `least` probability as wholes, the likeliest first."""
        scoring, words = self._head.scoring, len(self._words)
        starts, ends, chances = likely_spans(self._marginals, scoring.candidate_threshold)
        # In the chains, each label has its own copy of the words.
        columns = starts // words
        indices = columns.new_tensor(self._indices)[columns]
        places = (starts - columns * words, ends - columns * words, indices)
        scores = self._span_scores(*places, self._touching(starts, ends))
        # Single precision drops the digits that depend on how many chains were summed together.
        chances = reweighted(starts, ends, chances, scores, scoring.least_doubt).float()
        kept = (chances >= chances.new_tensor(least)[columns]).nonzero().flatten()
        kept = kept[chances[kept].argsort(descending=True, stable=True)]
        return list(map(Found, *(column[kept].tolist() for column in (*places, chances))))

    def mentions(self) -> list[Found]:
        """The candidates that reach their threshold. Of a label's that overlap, the likeliest."""
        return [one for one, likelier in self._overlaps(self._thresholds) if likelier is None]

    def winners(self) -> list[Found]:
        """The mentions in order, without those whose words a rival claims on better evidence."""
        by_words: dict[tuple[int, int], list[Found]] = defaultdict(list)
        for mention in self.mentions():
            by_words[mention.start, mention.end].append(mention)
        return sorted(self._best(list(by_words.values())))

    def losses(self, winners: Sequence[Found]) -> Iterator[Loss]:
        """Why the other candidates lose. A threshold is named only if nothing else is a cause."""
        thresholds = dict(zip(self._indices, self._thresholds, strict=True))
        by_words = {one[:2]: one for one in winners}
        for one, likelier in self._overlaps([LEAST_PROBABILITY] * len(self._indices)):
            winner = by_words.get(one[:2], one)
            if likelier:
                yield Loss(Outcome.OUTSCORED, one, likelier)
            elif winner[:3] != one[:3] and self._best([[one, winner]]) == [winner]:
                yield Loss(Outcome.OUTCLAIMED, one, winner)
            elif one.confidence < (needed := thresholds[one.label_index]):
                yield Loss(Outcome.BELOW_THRESHOLD, one, needed=needed)

    def evidence(self, mentions: Sequence[Found]) -> list[float]:
        """Each one's mean score plus its `likeness`.

        Labels that were taught apart never saw each other's mentions, so their scores alone
        cannot tell them apart.
        """
        if not mentions:
            return []
        starts, ends, indices = self._joints.new_tensor([one[:3] for one in mentions]).T
        columns = torch.searchsorted(indices.new_tensor(self._indices), indices.clone())
        insides = pad(self._scores[:, :, 1].double().cumsum(dim=0), (0, 0, 1, 0))
        totals = self._scores[starts, columns, 0] + insides[ends, columns]
        means = (totals - insides[starts + 1, columns]) / (ends - starts)
        return (means + self.likeness(mentions)).tolist()

    def likeness(self, mentions: Sequence[Found]) -> Tensor:
        """How like its label's marked mentions each is in meaning and in form, in logits."""
        starts, ends, indices = self._joints.new_tensor([one[:3] for one in mentions]).T
        cosines = self._head.posterior.likeness(self._design.pool(mentions), indices)
        of_spans = self._span_scores(starts, ends, indices, touching=0.0)
        return self._head.scoring.likeness_weight * cosines + of_spans

    def span_gains(self, marked: Sequence[Found]) -> Tensor:
        """What the `marked` mention or the likeliest one at each word gains whole: (words,)."""
        gains, found = self._scores.new_zeros(len(self._words)), self.mentions()
        if spans := list({one.start: one[:3] for one in (*found, *marked)}.values()):
            starts, ends, indices = self._joints.new_tensor(spans).T
            gains[starts] = self._span_scores(starts, ends, indices, touching=0.0).to(gains.dtype)
        return gains

    def tag_probabilities(self) -> Tensor:
        """Each label's probabilities of B and I, in the layout of one chain: (words, tags)."""
        own = self._marginals[:, 1:].unflatten(0, (len(self._indices), -1)).transpose(0, 1)
        every = own.new_zeros(len(own), self._head.label_count, 2)
        every[:, self._indices] = own
        return pad(every.flatten(1), (1, 0))

    def _overlaps(self, least: Sequence[float]) -> Iterator[tuple[Found, Found | None]]:
        """Each candidate, with a likelier one of its label that has taken some of its words."""
        owners: dict[tuple[int, int], Found] = {}
        for one in self.candidates(least):
            words = [(one.label_index, word) for word in range(one.start, one.end)]
            if (likelier := next(filter(None, map(owners.get, words)), None)) is None:
                owners.update(dict.fromkeys(words, one))
            yield one, likelier

    def _best(self, contests: Sequence[Sequence[Found]]) -> list[Found]:
        """Of each group of rivals, the one with the most `evidence`."""
        contested = [one for rivals in contests if len(rivals) > 1 for one in rivals]
        evidence = dict(zip(contested, self.evidence(contested), strict=True))
        # The name settles a tie, since an index would go by the order of teaching.
        return [
            max(rivals, key=lambda one: (evidence.get(one), self._name(one.label_index)))
            for rivals in contests
        ]

    def _span_scores(
        self, starts: Tensor, ends: Tensor, indices: Tensor, touching: Tensor | float
    ) -> Tensor:
        """What only a whole span shows: its form, and how much it resembles its label."""
        posterior, scoring = self._head.posterior, self._head.resemblance_scoring
        of_meaning = resemblance(posterior, self._design, starts, ends, indices, scoring)
        return self._form_scores(starts, ends, indices, touching) + of_meaning

    def _form_scores(
        self, starts: Tensor, ends: Tensor, indices: Tensor, touching: Tensor | float
    ) -> Tensor:
        posterior, scoring = self._head.posterior, self._head.form_scoring
        counts, joints = posterior.form_counts, self._joints

        def scored(words: Sequence[str]) -> Tensor:
            forms = forms_of(words, joints, starts, ends)
            return form_scores(forms, touching, indices, counts, scoring)

        scores = scored(self._words).maximum(scored(uncapitalized(self._words, joints)))
        if (is_caseless := are_caseless(counts)[indices]).any():
            scores = scored([word.lower() for word in self._words]).where(is_caseless, scores)
        return form_weights(counts, posterior.mention_counts, scoring)[indices] * scores

    def _touching(self, starts: Tensor, ends: Tensor) -> Tensor:
        """How many mentions are expected to touch each span of the chains, within its cell."""
        outside, begin, inside = self._marginals.T
        in_cell = (self._joints < Joint.CELL).repeat(len(self._indices))
        ending = 1 - outside.roll(1) - inside
        return (in_cell * ending)[starts] + (in_cell * begin)[ends % len(begin)]

    def _name(self, index: int) -> str:
        return self._names.get(index, "")
