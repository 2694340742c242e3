"""Training texts as the heads read them."""

from collections.abc import Sequence

import torch
from spacy.util import minibatch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.gold import Gold, end_to_end
from spacy_crup.prior.scores import Design, LinearScores

#: Bounds the memory of the prior's hidden layers.
TEXTS_AT_ONCE = 256


def features_of(encoder: Encoder, golds: Sequence[Gold]) -> Tensor:
    """The texts end to end, through the encoder's cache: (words, width)."""
    texts = encoder.forward_frozen([gold.words for gold in golds], use_cache=True)
    return encoder.forward_trained(texts, encoder.upper)


def layout_of(encoder: Encoder, golds: Sequence[Gold]) -> RaggedLayout:
    return RaggedLayout.of([gold.words for gold in golds], encoder.device)


def design_of(encoder: Encoder, linear: LinearScores, golds: Sequence[Gold]) -> Design:
    """The texts end to end, without the prior's hidden layer."""
    parts = [
        linear.read(features_of(encoder, batch), layout_of(encoder, batch))[:3]
        for batch in minibatch(golds, TEXTS_AT_ONCE)
    ]
    return Design(*map(torch.cat, zip(*parts, strict=True)))


def mention_embeddings(
    encoder: Encoder, linear: LinearScores, golds: Sequence[Gold], label: str
) -> Tensor:
    """The prior's embedding of each mention of `label`, of which there is one at least."""
    texts = [gold.only([label]) for gold in golds if label in gold.labels]
    parts = [
        design_of(encoder, linear, batch).pool(end_to_end(batch, [one.entities for one in batch]))
        for batch in minibatch(texts, TEXTS_AT_ONCE)
    ]
    return torch.cat([part.embeddings for part in parts])
