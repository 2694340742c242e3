"""Continual prototype evolution (De Lange and Tuytelaars 2021), with a word as the sample."""

from collections.abc import Sequence

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from benchmarks.baselines.network import TaggerNetwork
from benchmarks.baselines.replay import BalancedMemory, Replaying
from benchmarks.recipe import Recipe
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.crup.contrastive import balanced_sample
from spacy_crup.papers.crup.prototypes import class_means
from spacy_crup.pipeline.gold import Gold
from spacy_crup.settings import Share

_VECTOR_WIDTH = 64


class CopeNetwork(TaggerNetwork):
    """Words and prototypes are unit vectors, and a tag's score is their cosine."""

    prototypes: Tensor

    def __init__(self, feature_width: int, hidden_width: int) -> None:
        super().__init__(feature_width, hidden_width)
        self.projection = nn.Linear(self.width, _VECTOR_WIDTH)
        self.register_buffer("prototypes", torch.zeros(0, _VECTOR_WIDTH))

    def add_outputs(self, count: int) -> None:
        added = normalize(torch.randn(count, _VECTOR_WIDTH)).to(self.prototypes)
        self.prototypes = torch.cat([self.prototypes, added])

    def embed(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        return normalize(self.projection(super().embed(features, layout)))

    def forward(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        return self.embed(features, layout) @ self.prototypes.T

    def evolve(self, vectors: Tensor, tags: Tensor, momentum: float) -> None:
        means, counts = class_means(vectors.detach(), tags, len(self.prototypes))
        moved = normalize(means.lerp(self.prototypes, momentum))
        self.prototypes = torch.where(counts[:, None] > 0, moved, self.prototypes)


class Cope(Replaying):
    """No gradient reaches a prototype: it follows its words in batches that a memory balances."""

    class Options(Replaying.Options):
        momentum: Share = 0.1
        temperature: PositiveFloat = 0.1
        pseudo_prototypes: PositiveInt = 64

    options: Options
    network: CopeNetwork
    network_class = CopeNetwork

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.memory = BalancedMemory()

    def remember(self, golds: Sequence[Gold], labels: Sequence[str], *, ends_task: bool) -> None:
        self.memory.offer(golds, labels, self.options.memory, self.generator)
        self.stored = self.memory.sentences

    def loss(self, texts: Sequence[Words], allowed: Tensor, word_weights: Tensor) -> Tensor:
        network, options = self.network, self.options
        vectors = network.embed(self.features(texts), self.layout(texts))
        tags = allowed.byte().argmax(dim=1)
        peers = balanced_sample(tags, options.pseudo_prototypes)
        losses = proxy_losses(vectors, allowed, network.prototypes, peers, options.temperature)
        network.evolve(vectors, tags, options.momentum)
        return (losses * word_weights).mean()


def proxy_losses(
    vectors: Tensor, allowed: Tensor, prototypes: Tensor, peers: Tensor, temperature: float
) -> Tensor:
    """The PPP loss of each word. The words at `peers` stand in for their tags' prototypes too.

    Each proxy competes with the other tags' prototypes. It attracts the words of its own tag and
    repels the rest, which is a binary cross-entropy.
    """
    tags = allowed.byte().argmax(dim=1)
    every_tag = torch.arange(len(prototypes), device=tags.device)
    proxy_tags = torch.cat([every_tag, tags[peers]])
    scores = vectors @ torch.cat([prototypes, vectors[peers]]).T / temperature
    rivals = torch.where(every_tag[:, None] == every_tag, -torch.inf, scores[:, None, every_tag])
    log_odds = scores - rivals.logsumexp(dim=2)[:, proxy_tags]
    attracts = (tags[:, None] == proxy_tags).float()
    losses = binary_cross_entropy_with_logits(log_odds, attracts, reduction="none")
    # Each tag counts once, however many proxies it has, and no word is its own proxy.
    shares = (1 / proxy_tags.bincount()[proxy_tags]).repeat(len(tags), 1)
    shares[peers, len(prototypes) + torch.arange(len(peers), device=tags.device)] = 0
    # A word that may have several tags is only repelled from those that it cannot have.
    is_open = allowed[:, proxy_tags] & (allowed.sum(dim=1, keepdim=True) > 1)
    return (losses * shares * ~is_open).sum(dim=1)
