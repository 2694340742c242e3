"""One fit of the linear scores: annotated texts in, the labels' posterior updated."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.design import DesignBuilder, Texts, View
from spacy_crup.linear.form import count_forms
from spacy_crup.linear.neighbours import (
    count_overlaps,
    denials,
    rival_margins,
    share_out,
    span_gains,
)
from spacy_crup.linear.posterior import Posterior
from spacy_crup.linear.solver import LossTerm, Solver
from spacy_crup.linear.unannotated import UNANNOTATED_WEIGHT, Unannotated
from spacy_crup.pipeline.gold import Gold, allowed_tags, count_words, end_to_end, in_gold_entity
from spacy_crup.pipeline.label_table import LabelTable

# Texts are corrections if the model makes this few mistakes in them, or has this share wrong.
_FEW_MISTAKES = 3
_MOSTLY_WRONG = 0.9
# The most weight, in texts, that is added to corrections that the model still gets wrong.
_CORRECTION_WEIGHT = 128.0
# How probable each word of a correction must become, which clears the default threshold either way.
_CORRECTED = 0.65


@dataclass
class Effort:
    """The solver's steps, and the loss that the examples had before them."""

    steps: int = 0
    loss: float = 0.0


@dataclass(frozen=True, kw_only=True)
class MapFit:
    """The maximum a posteriori weights, given some more texts."""

    builder: DesignBuilder
    golds: Sequence[Gold]
    #: The labels that `golds` are annotated for.
    labels: Sequence[str]
    unannotated: Unannotated
    #: The label indices that have had no examples before these.
    new: Collection[int]
    #: Whether the task is so small that its texts may be corrections.
    is_small: bool
    effort: Effort = field(default_factory=Effort)

    def run(self) -> None:
        """Fit each kind of label in the order of prediction, since each reads those before it."""
        self._fit_inherited()
        self._fit_own()
        self._fit_children()

    @property
    def _posterior(self) -> Posterior:
        return self.builder.head.posterior

    @cached_property
    def _texts(self) -> Texts:
        return self.builder.read(self.golds)

    def _fit_inherited(self) -> None:
        builder, inherited = self.builder, self.builder.table.inherited_labels
        if inherited.keys().isdisjoint(self.labels):
            return
        # All of them take part, so that the loser of a correction remembers it too.
        indices = [own[0] for own in inherited.values()]
        view = builder.inherited(self._texts, indices)
        examples = self._term(view, indices, 1.0, builder.allowed_revisions(view, self.labels))
        # The recognizer's own training data is gone, so it is distilled on unannotated text.
        others = (builder.inherited(texts, indices) for texts in self.unannotated.texts)
        anchors = [self._term(other, indices, 1.0) for other in others]
        self._revise(self._solver(indices), indices, examples, anchors, insist=True)

    def _fit_own(self) -> None:
        builder, texts = self.builder, self._texts
        shares: dict[int, Sequence[Gold]] = {}
        for label in self.labels:
            shares |= share_out(builder, texts, label)
        count_overlaps(builder, shares)
        for index, golds in (shares | denials(builder, texts, self.labels)).items():
            self._fit_label(index, texts._replace(golds=golds))

    def _fit_label(self, index: int, texts: Texts) -> None:
        """A new label reads nothing of the others, so the order of teaching cannot matter."""
        builder, posterior, indices = self.builder, self._posterior, [index]
        label, shift = builder.table.names[index], self._add_mentions(index, texts)
        if not posterior.started[index]:
            return  # It waits for its first mention.
        annotated = [gold for gold in texts.golds if label not in gold.silent_on]
        posterior.add_words(index, count_words(annotated))

        lookalikes = None if index in self.new else self.unannotated.lookalikes(index)
        solver, view = self._solver(indices, shift[None], lookalikes), builder.own(texts, indices)
        allowed = allowed_tags(texts.golds, LabelTable([label]), [label]).to(shift.device)
        examples = self._term(view, indices, 1.0, allowed)
        if index in self.new:
            self._solve_first(solver, examples)
            if (ordinary := self.unannotated.ordinary_texts) is not None:
                term = self._term(builder.own(ordinary, indices), indices, UNANNOTATED_WEIGHT)
                negatives = self.unannotated.negatives(term, solver.change, label, texts.golds)
                solver.solve([examples, negatives])
            self._remember(solver, indices, examples)
            posterior.rival_means[index] = self.unannotated.rival_mean(index)
        else:
            margins = rival_margins(builder, texts, self.labels)[:, None].expand(-1, 2)
            chain = examples.chain.with_emissions(examples.chain.emissions - pad(margins, (1, 0)))
            gains = span_gains(builder, texts, index) if self.is_small else None
            self._revise(solver, indices, replace(examples, chain=chain), gains=gains)

    def _fit_children(self) -> None:
        builder, table = self.builder, self.builder.table
        indices = [index for index in table.indices(self.labels) if index in table.parents]
        shifts = None
        # Without a prior, a child starts at even odds.
        if indices and self._posterior.prior is not None:
            shifts = torch.stack([self._add_mentions(index, self._texts) for index in indices])
        if not indices or (view := builder.children(self._texts, indices)) is None:
            return
        solver = self._solver(indices, shifts)
        examples = self._term(view, indices, 1.0, builder.allowed_revisions(view, self.labels))
        # A child is not rare among its parent's entities, so other text gives it no negatives.
        if set(indices) <= set(self.new):
            self._solve_first(solver, examples)
            self._remember(solver, indices, examples)
        else:
            self._revise(solver, indices, examples)

    def _solver(
        self, indices: list[int], shifts: Tensor | None = None, lookalikes: Tensor | None = None
    ) -> Solver:
        deviations = torch.stack([self._posterior.deviations(index) for index in indices])
        shifts = torch.zeros_like(deviations) if shifts is None else shifts
        return Solver(deviations, shifts, self._posterior.curvature(indices, lookalikes))

    def _solve_first(self, solver: Solver, examples: LossTerm, *others: LossTerm) -> None:
        self.effort.loss += examples.loss(solver.change)[0].item()
        solver.solve([examples, *others])

    def _revise(
        self,
        solver: Solver,
        indices: list[int],
        examples: LossTerm,
        anchors: Sequence[LossTerm] = (),
        *,
        insist: bool = False,
        gains: Tensor | None = None,
    ) -> None:
        """Fit known labels, and double the weight of corrections that stay wrong, within a budget.

        One text is weak evidence against all that a label has seen, but it was sent to be obeyed.
        It is judged as it will be predicted, and so with the `gains` (words,) of one label's spans.
        """
        judged = examples
        if gains is not None:
            emissions = examples.chain.emissions + pad(gains[:, None], (1, 1))
            judged = replace(examples, chain=examples.chain.with_emissions(emissions))
        offsets = torch.zeros_like(solver.change)
        offsets[:, 0, 0] = self._posterior.recall_offsets[indices]
        insist = insist or (self.is_small and _are_corrections(judged, offsets))
        self._solve_first(solver, examples, *anchors)
        while True:
            mistakes = judged.agreement(solver.change + offsets) < _CORRECTED
            wrong = examples.chain.layout.sum(mistakes.long()) > 0
            doubled = examples.weights * (1 + wrong)
            if not (insist and wrong.any()) or (doubled - 1).sum() > _CORRECTION_WEIGHT:
                return self._remember(solver, indices, examples)
            examples = replace(examples, weights=doubled)
            solver.solve([examples, *anchors])

    def _remember(self, solver: Solver, indices: list[int], examples: LossTerm) -> None:
        posterior, allowed = self._posterior, cast(Tensor, examples.allowed)
        marked = allowed[:, examples.tags].any(dim=2) & in_gold_entity(allowed)[:, None]
        posterior.marked_sums[indices] += marked.T.float() @ examples.design
        posterior.information[indices] += examples.fisher_weights(solver.change).sum(dim=0)
        posterior.weights[indices] += solver.change
        self.effort.steps += solver.steps

    def _term(
        self, view: View, indices: list[int], weight: float, allowed: Tensor | None = None
    ) -> LossTerm:
        texts, chain, tags = view
        offsets = self._posterior.recall_offsets[indices].expand(len(chain.emissions), -1)
        chain = chain.with_emissions(chain.emissions.index_add(1, tags[:, 0], -offsets))
        weights = chain.emissions.new_full((len(chain.layout),), weight)
        return LossTerm(texts.matrix, chain, tags, weights, allowed)

    def _add_mentions(self, index: int, texts: Texts) -> Tensor:
        """Start a new label from its mentions, or return how far a known one's start moves."""
        posterior, label = self._posterior, self.builder.table.names[index]
        mentions = end_to_end(texts.golds, [gold.only([label]).entities for gold in texts.golds])
        if mentions:
            bounds = texts.joints.new_tensor([one[:2] for one in mentions]).T
            posterior.form_counts[index] += count_forms(texts.words, texts.joints, *bounds)
            shift = posterior.add_mentions(index, texts.design.pool(mentions).embeddings)
            if index not in self.new:
                return shift
            posterior.weights[index] += shift
        return torch.zeros_like(posterior.weights[index, 0])


def _are_corrections(examples: LossTerm, change: Tensor) -> bool:
    """Whether they hold only a few mistakes, or hardly anything else. Other examples are noisy."""
    wrong = examples.agreement(change) < 0.5
    mistakes = (wrong & (examples.chain.layout.starts | ~wrong.roll(1))).sum()
    concerned = wrong | in_gold_entity(cast(Tensor, examples.allowed))
    return bool(mistakes <= _FEW_MISTAKES or wrong.sum() > _MOSTLY_WRONG * concerned.sum())
