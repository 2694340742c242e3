"""How sure a tagger is of each entity that it found."""

from itertools import product

import torch
from torch import Tensor

from spacy_crup.nn.tags import OUTSIDE, begin_tag, find_spans, repair

# A doubtful word joins its neighbours' span at the lower of these, and not at the higher.
_WORD_PROBABILITIES = (0.3, 0.1, 0.02)


def span_confidence(marginals: Tensor, tags: Tensor, firsts: Tensor, lasts: Tensor) -> Tensor:
    """The probability of each entity's least sure word, less the chance that it runs further.

    Shapes: marginals (words, tags), tags (words,), firsts and lasts (entities,).
    """
    if not len(firsts):
        return marginals.new_zeros(0)
    words = (tags > OUTSIDE).nonzero().flatten()
    entities = torch.searchsorted(lasts, words)
    begin = tags[firsts]
    inside = begin + 1
    has_label = marginals[words, begin[entities]] + marginals[words, inside[entities]]
    weakest = torch.ones_like(marginals[firsts, OUTSIDE])
    weakest = weakest.scatter_reduce(0, entities, has_label, reduce="amin")
    # A text's first word is never an I, so looking past the end of a text finds zero.
    following = (lasts + 1) % len(tags)
    bounded = (1 - marginals[firsts, inside]) * (1 - marginals[following, inside])
    return (weakest * bounded).clamp(0, 1)


def possible_spans(
    marginals: Tensor, starts: Tensor, least: float
) -> list[tuple[int, int, int, float]]:
    """Start, end, label and `span_confidence` of the runs of words that may have a label.

    They need not be on the best path. Shapes: marginals (words, tags), starts of texts (words,).
    """
    spans = {}
    for label, level in product(range(marginals.shape[1] // 2), _WORD_PROBABILITIES):
        begins, insides = marginals[:, begin_tag(label) :][:, :2].T
        tags = (begin_tag(label) + (insides > begins).long()) * (begins + insides >= level)
        firsts, lasts = find_spans(tags := repair(tags, starts))
        scores = span_confidence(marginals, tags, firsts, lasts)
        for first, last, score in zip(
            firsts.tolist(), lasts.tolist(), scores.tolist(), strict=True
        ):
            spans[first, last + 1, label] = score
    return [(*span, score) for span, score in spans.items() if score >= least]


def likely_spans(marginals: Tensor, least: float) -> tuple[Tensor, Tensor, Tensor]:
    """The start, end and exact probability of each span that has at least the probability `least`.

    `marginals` (words, 3) are those of one label's chain, in which B and I have the same
    transitions.
    """
    # The chance that an entity goes on after a word. A text's first word is never an I.
    going_on = marginals[:, 2].roll(-1) / marginals[:, 1:].sum(dim=1).clamp(min=1e-300)
    going_on = going_on.clamp(max=1)
    starts = (marginals[:, 1] >= least).nonzero().flatten()
    ends, reaching = starts + 1, marginals[starts, 1]
    found = [(starts[:0], ends[:0], reaching[:0])]
    while len(starts):
        longer = reaching * going_on[ends - 1]
        found.append((starts, ends, reaching - longer))
        kept = longer >= least
        starts, ends, reaching = starts[kept], ends[kept] + 1, longer[kept]
    starts, ends, probabilities = map(torch.cat, zip(*found, strict=True))
    kept = probabilities >= least
    return starts[kept], ends[kept], probabilities[kept]


def reweighted(
    starts: Tensor, ends: Tensor, probabilities: Tensor, scores: Tensor, least_doubt: float
) -> Tensor:
    """The probabilities of a chain's spans once `scores` are added to their log odds: (spans,).

    A word is in one of the spans that cover it or, with a chance of at least `least_doubt`, in
    none. Each span is normalized at the word where it has the most competition.
    """
    if not len(starts):
        return probabilities
    lengths = ends - starts
    spans = torch.repeat_interleave(lengths)
    words = torch.arange(len(spans), device=spans.device) + (ends - lengths.cumsum(0))[spans]
    weights, zeros = probabilities * scores.exp(), probabilities.new_zeros(int(ends.max()))
    outside = (1 - zeros.index_add(0, words, probabilities[spans])).clamp(min=least_doubt)
    totals = outside.index_add(0, words, weights[spans])
    return weights / torch.zeros_like(weights).scatter_reduce(0, spans, totals[words], "amax")
