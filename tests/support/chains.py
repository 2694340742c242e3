"""Small random CRFs, and what they mean when every path is written out."""

from itertools import pairwise, product

import torch

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import transition_matrix


def random_chain(lengths, label_count=2, *, scale=1.0):
    prior = transition_matrix(label_count).double()
    emissions = scale * torch.randn(sum(lengths), len(prior), dtype=torch.float64)
    transitions = prior + torch.randn_like(prior)
    return LinearChain(
        emissions.requires_grad_(), transitions.requires_grad_(), RaggedLayout(lengths)
    )


def is_legal(path):
    """Each I (even, from 2) follows its own B or itself."""
    pairs = pairwise([0, *path])
    return all(tag == 0 or tag % 2 or previous in (tag - 1, tag) for previous, tag in pairs)


def path_scores(chain):
    """For each text, every legal path with its score."""
    texts = []
    for emissions in chain.emissions.split(chain.layout.lengths):
        length, tag_count = emissions.shape
        paths = list(filter(is_legal, product(range(tag_count), repeat=length)))
        tags, previous = torch.tensor(paths), torch.tensor([(0, *path[:-1]) for path in paths])
        scores = emissions[torch.arange(length), tags] + chain.transitions[previous, tags]
        texts.append(dict(zip(paths, scores.sum(dim=1), strict=True)))
    return texts


def path_probabilities(chain):
    """For each text, every legal path with its probability."""
    return [
        dict(zip(scores, torch.stack(list(scores.values())).softmax(dim=0), strict=True))
        for scores in path_scores(chain)
    ]


def allowing(*tags_by_word, tag_count=5):
    return torch.tensor([[tag in tags for tag in range(tag_count)] for tags in tags_by_word])
