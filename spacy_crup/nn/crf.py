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
# One step of a loop over positions takes about as long as this many of a scan's operations.
_STEP_COST = 2000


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
        return self.layout.sum(self._forward.sum(dim=1).log() + self._shift.squeeze(1))

    @cached_property
    def marginals(self) -> Tensor:
        """Each word's tag probabilities, by the forward-backward algorithm: (words, tags)."""
        joint = self._forward * self._backward()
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
        if self._suits_scan:
            scores = self._entering(self.transitions.double()) + self.emissions.T.contiguous()
            return scan.best_path(scores)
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

    @cached_property
    def _suits_scan(self) -> bool:
        """A scan beats a loop for a few long texts with few tags, but passes no gradient."""
        scores = (self.emissions, self.transitions)
        if torch.is_grad_enabled() and any(one.requires_grad for one in scores):
            return False
        words, tags = self.emissions.shape
        return words * tags**3 < _STEP_COST * max(self.layout.lengths)

    def _entering(self, transitions: Tensor) -> Tensor:
        """All texts as one chain, in which each starts as if after O: (from tag, to tag, words)."""
        moves = transitions[..., None]
        return torch.where(self.layout.starts, moves[OUTSIDE], moves)

    @cached_property
    def _forward(self) -> Tensor:
        """The weight of the paths to each word and tag, if those before it weigh 1."""
        if self._suits_scan:
            return scan.forward(self._matrices)
        first, *others = self._weights
        prefixes = [self._moves[OUTSIDE] * first]
        for weights in others:
            before = prefixes[-1][: len(weights)]
            prefixes.append(before / before.sum(dim=1, keepdim=True) @ self._moves * weights)
        return self.layout.from_steps(prefixes)

    def _backward(self) -> Tensor:
        """In proportion to the weight of the paths after each word and tag."""
        if self._suits_scan:
            return scan.backward(self._matrices)
        steps, backward_moves = self._weights, self._moves.T
        suffixes = [torch.ones_like(steps[-1])]
        for step in range(len(steps) - 1, 0, -1):
            suffix = (suffixes[-1] * steps[step]) @ backward_moves
            suffix = suffix / suffix.sum(dim=1, keepdim=True)
            ending = len(steps[step - 1]) - len(suffix)
            suffixes.append(pad(suffix, (0, 0, 0, ending), value=1.0) if ending else suffix)
        return self.layout.from_steps(suffixes[::-1])

    @cached_property
    def _matrices(self) -> Tensor:
        return self._entering(self._moves) * self._gaps.T.contiguous().exp()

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
