"""The most probable change to some labels' linear scores, under Laplace's approximation.

With a change d to the weights, their diagonal covariance S before any example and the earlier
examples' curvature H, the objective is

    Σ loss(text; d) + ½ dᵀ(S⁻¹ + H)d - mᵀS⁻¹d

where m is how far the new mentions move the label's start. The loss is a CRF's, so L-BFGS finds the
optimum in a few dozen steps, and there is no learning rate or number of epochs to choose.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import cast

import torch
from torch import Tensor

from spacy_crup.linear.posterior import Curvature
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.prior.scores import BOUNDARY_SHARE, boundary_mix, weight_change

# The largest gradient at which to stop. A tolerance on the gain would not do: torch applies that
# to the step's length too, and a label that has seen much takes short steps.
_CONVERGED = 1e-2
_MOST_STEPS = 100


@dataclass(frozen=True)
class LossTerm:
    """Texts with the tags that their annotation allows. Without those, they should stay put."""

    #: (words, columns).
    design: Tensor
    #: The distribution before the change.
    chain: LinearChain
    #: The B and I tags of the labels that change: (labels, 2).
    tags: Tensor
    #: What each text counts for: (texts,).
    weights: Tensor
    #: (words, tags).
    allowed: Tensor | None = None

    def after(self, change: Tensor) -> LinearChain:
        """The distribution after a change (labels, 2, columns)."""
        return self._with(self.design @ change.flatten(0, 1).T)

    def loss(self, change: Tensor) -> tuple[Tensor, Tensor]:
        """The negative log-likelihood or cross-entropy to the unchanged paths, and its gradient."""
        scores = self.design @ change.flatten(0, 1).T
        chain, tags = self._with(scores), self.tags.flatten()
        wanted, target = self._targets
        target = target + chain.layout.sum((wanted * scores).sum(dim=1))
        # Only in a text with several allowed paths does the change shift what is wanted.
        if self._ambiguous is not None:
            texts, words, layout = self._ambiguous
            consistent = LinearChain(chain.emissions[words], chain.transitions, layout)
            consistent = consistent.given(cast(Tensor, self.allowed)[words])
            target = target.index_put((texts,), consistent.log_partition)
            wanted = wanted.index_put((words,), consistent.marginals[:, tags])
        loss = (self.weights * (chain.log_partition - target)).sum()
        errors = (chain.marginals[:, tags] - wanted) * self.weights[chain.layout.texts, None]
        return loss, (errors.T.float() @ self.design).view_as(change)

    def agreement(self, change: Tensor) -> Tensor:
        """Each word's probability, after a change, of a tag that is allowed: (words,)."""
        return (self.after(change).marginals * cast(Tensor, self.allowed)).sum(dim=1)

    def fisher_weights(self, change: Tensor) -> Tensor:
        """p(1 - p) of each label at each word whose annotation concerns it: (words, labels)."""
        chain = self.after(change)
        probabilities = chain.marginals[:, self.tags].sum(dim=2).float()
        weights = probabilities * (1 - probabilities) * self.weights[chain.layout.texts, None]
        allowed = cast(Tensor, self.allowed)
        return weights * ~(allowed[:, self.tags].any(dim=2) & allowed[:, :1])

    def hardest(self, change: Tensor, words: int) -> "LossTerm":
        """Only the texts, of that many words, that are most wrong after a change."""
        layout, allowed = self.chain.layout, cast(Tensor, self.allowed)
        lengths = torch.tensor(layout.lengths, device=layout.device)
        order = (layout.sum(self.agreement(change)) / lengths).argsort(stable=True)
        texts = (lengths[order].cumsum(0) <= words)[order.argsort()]
        kept = texts[layout.texts]
        layout = RaggedLayout(lengths[texts].tolist(), layout.device)
        chain = LinearChain(self.chain.emissions[kept], self.chain.transitions, layout)
        return LossTerm(self.design[kept], chain, self.tags, self.weights[texts], allowed[kept])

    @cached_property
    def _targets(self) -> tuple[Tensor, Tensor]:
        """The wanted marginals and their paths' log partition, before the change."""
        chain = self.chain if self.allowed is None else self.chain.given(self.allowed)
        return chain.marginals[:, self.tags.flatten()], chain.log_partition

    @cached_property
    def _ambiguous(self) -> tuple[Tensor, Tensor, RaggedLayout] | None:
        """The texts in which a word has several allowed tags: a mask of texts, and of words."""
        if self.allowed is None:
            return None
        layout = self.chain.layout
        texts = layout.sum((self.allowed.sum(dim=1) > 1).long()) > 0
        lengths = list(compress(layout.lengths, texts.tolist()))
        return (
            (texts, texts[layout.texts], RaggedLayout(lengths, layout.device)) if lengths else None
        )

    def _with(self, scores: Tensor) -> LinearChain:
        return self.chain.with_emissions(
            self.chain.emissions.index_add(1, self.tags.flatten(), scores)
        )


class Solver:
    """Keeps its last answer, so that it can go on from there when the terms are reweighted.

    Shapes: deviations (labels, columns), the roots of S; shifts (labels, columns), which is m;
    the curvature is H.
    """

    def __init__(self, deviations: Tensor, shifts: Tensor, curvature: Curvature) -> None:
        self._shares = deviations.new_tensor([[1.0], [BOUNDARY_SHARE]])
        self._deviations = deviations
        # The unknowns are in units of the deviations, where S is the identity.
        self._rows = curvature.rows * deviations[:, None]
        self._diagonal = (curvature.diagonal * deviations.square())[:, None]
        self._unknowns = deviations.new_zeros(len(deviations), 2, deviations.shape[1])
        self._mean = torch.zeros_like(self._unknowns)
        self._mean[:, 0] = torch.where(deviations > 0, shifts / deviations, 0.0)
        self.steps = 0

    @property
    def change(self) -> Tensor:
        """(labels, 2, columns)."""
        return weight_change(self._unknowns, self._deviations)

    def solve(self, terms: Sequence[LossTerm]) -> None:
        unknowns, mix = self._unknowns, boundary_mix(self._unknowns)

        def objective() -> Tensor:
            self.steps += 1
            along = unknowns @ self._rows.mT
            memory = self._shares * (along @ self._rows + self._diagonal * unknowns)
            offset = unknowns - self._mean
            total = (offset.square() + memory * unknowns).sum().double() / 2
            gradient = offset + memory
            for term in terms:
                loss, of_change = term.loss(self.change)
                total += loss
                gradient += mix.T @ of_change * self._deviations[:, None]
            unknowns.grad = gradient
            return total

        torch.optim.LBFGS(
            [unknowns],
            max_iter=_MOST_STEPS,
            tolerance_grad=_CONVERGED,
            tolerance_change=1e-5,
            history_size=20,
            line_search_fn="strong_wolfe",
        ).step(objective)
