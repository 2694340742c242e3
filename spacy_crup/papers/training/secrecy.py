"""Initial weights that nobody can draw again without the training text.

A layer's change is a sum over the words that it saw. Whoever knew where it started could subtract
that, and read the words from what is left.
"""

import hashlib
from collections.abc import Sequence

import numpy
import torch
from torch import nn

from spacy_crup.pipeline.gold import Gold


@torch.no_grad()
def draw_in_secret(module: nn.Module, golds: Sequence[Gold]) -> None:
    """Draw each linear layer anew, as torch does, from torch's own seed and `golds` together."""
    secret = ascii([torch.rand(()).item(), *(gold.words for gold in golds)]).encode()
    # torch's generator keeps 32 bits of its seed, which can all be tried.
    generator = numpy.random.default_rng(int.from_bytes(hashlib.sha256(secret).digest()))
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            bound = layer.in_features**-0.5
            for weight in layer.parameters():
                weight.copy_(torch.from_numpy(generator.uniform(-bound, bound, weight.shape)))
