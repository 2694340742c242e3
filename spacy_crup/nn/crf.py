"""A linear-chain CRF as a distribution over the tag sequences of a batch of texts."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.nn import scan
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE

# The sums run on rescaled probabilities, where a step is one matrix product. A finite score is
# kept within this many nats of its word's best, so that no possible path underflows to zero.
_WIDEST_GAP = 200.0
# One step of a loop over positions takes about as long as this many of a scan's additions.
_STEP_COST = 2000
# Summing probabilities makes each of those additions this many times dearer than taking the best.
_SUM_COST = 5


class LinearChain:
    """P(tags | text), in proportion to exp(emissions + transitions). A score of -inf forbids.

    Shapes: emissions (words, tags), transitions (from tag, to tag). A text starts as if after O.
    """

    def __init__(self, emissions: Tensor, transitions: Tensor, layout: RaggedLayout) -> None:
        self.emissions = emissions
        self.transitions = transitions
        self.layout = layout

    @cached_property
    def log_partition(self) -> Tensor:
        """The log of the summed weight of all paths: (texts,)."""
        _, scales = self._forward
        per_word = self.layout.from_steps(scales).squeeze(1).log() + self._shift.squeeze(1)
        return self.layout.sum(per_word)

    @cached_property
    def marginals(self) -> Tensor:
        """Each word's tag probabilities, by the forward-backward algorithm: (words, tags)."""
        needs_gradient = self._gaps.requires_grad or self._moves.requires_grad
        is_half_done = "_forward" in vars(self)  # As it is once `log_partition` has been read.
        if self._suits_scan(_SUM_COST) and not (needs_gradient or is_half_done):
            return scan.marginals(self._potentials(self._gaps))
        prefixes, _ = self._forward
        backward_moves = self._moves.T
        suffixes = [torch.ones_like(prefixes[-1])]
        for step in range(len(prefixes) - 1, 0, -1):
            suffix = (suffixes[-1] * self._weights[step]) @ backward_moves
            suffix = suffix / suffix.sum(dim=1, keepdim=True)
            ending = len(prefixes[step - 1]) - len(suffix)
            suffixes.append(pad(suffix, (0, 0, 0, ending), value=1.0) if ending else suffix)
        joint = self.layout.from_steps(prefixes) * self.layout.from_steps(suffixes[::-1])
        return joint / joint.sum(dim=1, keepdim=True)

    def local_log_marginals(self) -> Tensor:
        """Log marginals whose gradient reaches only the word's own emissions: (words, tags).

        Cross-entropy on them has the gradient of the whole path's likelihood, but lets each word
        have a soft target and a weight, and needs no backward pass through the sums.
        """
        fixed = self.emissions.detach()
        marginals = LinearChain(fixed, self.transitions.detach(), self.layout).marginals
        change = (self.emissions - fixed).masked_fill(fixed.isneginf(), 0.0)
        return (marginals.log().to(fixed.dtype) + change).log_softmax(dim=1)

    def log_probability(self, paths: Tensor) -> Tensor:
        """Log P of whole tag sequences: (..., words) to (..., texts)."""
        previous = paths.roll(1, dims=-1).masked_fill(self.layout.starts, OUTSIDE)
        words = torch.arange(paths.shape[-1], device=paths.device)
        scores = self.emissions[words, paths].double() + self.transitions[previous, paths]
        return self.layout.sum(scores) - self.log_partition

    def log_likelihood(self, allowed: Tensor) -> Tensor:
        """Log P that every word has one of its allowed tags: (words, tags) to (texts,)."""
        return self.given(allowed).log_partition - self.log_partition

    def given(self, allowed: Tensor) -> "LinearChain":
        """The distribution, given that every word has one of its allowed tags (words, tags)."""
        return self.with_emissions(self.emissions.masked_fill(~allowed, -torch.inf))

    def with_emissions(self, emissions: Tensor) -> "LinearChain":
        return LinearChain(emissions, self.transitions, self.layout)

    @property
    def argmax(self) -> Tensor:
        """The best path of each text: (words,)."""
        if self._suits_scan():
            return scan.best_path(self._potentials(self.emissions).detach())
        return self.topk(1)[0][0]

    @torch.no_grad()
    def topk(self, count: int) -> tuple[Tensor, Tensor]:
        """The `count` best paths (count, words), by Viterbi, and their scores (count, texts).

        A text with fewer legal paths than that has -inf for the rest, whose tags mean nothing.
        """
        steps = self.layout.by_step(self.emissions)
        # A state is a tag and a rank among the paths that end in it: `tag * count + rank`.
        # Scores are doubles, so that a close call deep into a long text is not rounded away.
        first = (steps[0].double() + self.transitions[OUTSIDE]).unsqueeze(2)
        scores = pad(first, (0, count - 1), value=-torch.inf).flatten(1)
        moves = self.transitions.T.contiguous()
        pointers = []
        for emissions in steps[1:]:
            best, sources = _best_arrivals(scores[: len(emissions)], moves, count)
            scores[: len(emissions)] = (best + emissions.unsqueeze(2)).flatten(1)
            pointers.append(sources.flatten(1).int())

        totals, states = scores.topk(count, dim=1)
        trail = []
        for sources in reversed(pointers):
            current = states[: len(sources)]
            trail.append(current.clone())
            current.copy_(sources.gather(1, current))
        paths = self.layout.from_steps([states, *reversed(trail)]).T // count
        longest_first = self.layout.by_step(self.layout.texts)[0]
        return paths, totals[longest_first.argsort()].T

    def _suits_scan(self, cost: int = 1) -> bool:
        """Whether a scan beats a loop, as it does for a few long texts with few tags."""
        words, tags = self.emissions.shape
        return cost * words * tags**3 < _STEP_COST * max(self.layout.lengths)

    def _potentials(self, emissions: Tensor) -> Tensor:
        """All texts as one chain, in which each starts as if after O: (words, from tag, to tag)."""
        starts = self.layout.starts[:, None, None]
        moves = torch.where(starts, self.transitions[OUTSIDE], self.transitions)
        return moves.double() + emissions[:, None, :]

    @cached_property
    def _forward(self) -> tuple[list[Tensor], list[Tensor]]:
        """For each step, the prefix weights rescaled to sum to one, and the scale taken out."""
        prefixes: list[Tensor] = []
        scales = []
        for weights in self._weights:
            arriving = (
                prefixes[-1][: len(weights)] @ self._moves if prefixes else self._moves[OUTSIDE]
            )
            prefix = arriving * weights
            scales.append(prefix.sum(dim=1, keepdim=True))
            prefixes.append(prefix / scales[-1])
        return prefixes, scales

    @cached_property
    def _shift(self) -> Tensor:
        return self.emissions.detach().amax(dim=1, keepdim=True).double()

    @cached_property
    def _gaps(self) -> Tensor:
        gaps = self.emissions.double() - self._shift
        return gaps.clamp(min=-_WIDEST_GAP).masked_fill(gaps.isneginf(), -torch.inf)

    @cached_property
    def _weights(self) -> tuple[Tensor, ...]:
        return self.layout.by_step(self._gaps.exp())

    @cached_property
    def _moves(self) -> Tensor:
        return self.transitions.double().exp()


def _best_arrivals(scores: Tensor, moves: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` best ways into each tag, and the states that they leave: (texts, tags, count).

    Shapes: scores (texts, states), moves (to tag, from tag).
    """
    ranked = scores.unflatten(1, (-1, count))
    leaders = ranked[:, None, :, 0] + moves
    if count == 1:
        return leaders.max(dim=2, keepdim=True)
    # Only the tags whose best paths lead can supply any, which spares a factor of `count`.
    tags = leaders.topk(min(count, len(moves)), dim=2).indices
    texts = torch.arange(len(scores), device=scores.device)[:, None, None]
    candidates = ranked[texts, tags] + moves.expand_as(leaders).gather(2, tags).unsqueeze(3)
    best, picks = candidates.flatten(2).topk(count, dim=2)
    return best, tags.gather(2, picks // count) * count + picks % count
