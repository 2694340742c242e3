"""How sure a tagger is of each entity that it found."""

import torch
from torch import Tensor

from spacy_crup.nn.tags import OUTSIDE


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
