"""Online discrepancy distance learning (Ye and Bors 2022): a mixture of taggers that grows."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, cast

import torch
from pydantic import PositiveInt
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor, nn

from benchmarks.baselines.network import TaggerNetwork
from benchmarks.baselines.replay import Replaying
from benchmarks.baselines.tagger import TEXTS_AT_ONCE, Snapshot
from benchmarks.recipe import Recipe
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, tag_count
from spacy_crup.pipeline.gold import Gold, in_gold_entity
from spacy_crup.settings import Share

_LATENT_WIDTH = 32
_COMPARED_WORDS = 500


class OddlNetwork(TaggerNetwork):
    """A component: a tagger, and a variational autoencoder of the words of its mentions."""

    def __init__(self, feature_width: int, hidden_width: int) -> None:
        super().__init__(feature_width, hidden_width)
        self.to_latent = nn.Linear(feature_width, 2 * _LATENT_WIDTH)
        self.from_latent = nn.Linear(_LATENT_WIDTH, feature_width)

    def evidence(self, features: Tensor) -> Tensor:
        """The evidence lower bound for each feature, less a constant: (words,)."""
        inputs = self.standardizer(features)
        mean, log_variance = self.to_latent(inputs).chunk(2, dim=1)
        noise = torch.randn_like(mean) * (log_variance / 2).exp() if self.training else 0.0
        error = (self.from_latent(mean + noise) - inputs).square().sum(dim=1)
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=1)
        return -(error + divergence) / (2 * inputs.shape[1])

    def generate(self, count: int) -> Tensor:
        latent = torch.randn(count, _LATENT_WIDTH).to(self.from_latent.weight)
        return self.restore_scale(self.from_latent(latent))


class Oddl(Replaying):
    """Once the memory is unlike all that the frozen components know, the last one joins them."""

    class Options(Replaying.Options):
        threshold: Share = 0.2
        check_every: PositiveInt = 10

    options: Options
    network: OddlNetwork
    network_class = OddlNetwork

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.frozen: list[Snapshot] = []
        self._batches = 0

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        return super().learn(docs, labels) | {"frozen_components": len(self.frozen)}

    def loss(self, texts: Sequence[Words], allowed: Tensor, word_weights: Tensor) -> Tensor:
        evidence = self.network.evidence(self.features(texts).detach()[in_gold_entity(allowed)])
        return super().loss(texts, allowed, word_weights) - evidence.sum() / max(len(evidence), 1)

    def scores(self, texts: Sequence[Words]) -> Tensor:
        """Each word is tagged by the component whose autoencoder explains it best."""
        layout, evidence, opinions = self.layout(texts), [], []
        for model in (Snapshot(self.network, self.encoder.upper), *self.frozen):
            features = self.features(texts, model)
            evidence.append(cast(OddlNetwork, model.network).evidence(features))
            opinions.append(self._opinion(model.network, features, layout))
        chosen = torch.stack(evidence).argmax(dim=0)
        return torch.stack(opinions).take_along_dim(chosen[None, :, None], 0)[0].clamp(1e-9).log()

    @torch.no_grad()
    def remember(self, golds: Sequence[Gold], labels: Sequence[str], *, ends_task: bool) -> None:
        self.stored += [(gold, labels) for gold in golds]
        self._batches += 1
        is_full = len(self.stored) > self.options.memory
        if not (ends_task or (is_full and self._batches % self.options.check_every == 0)):
            return
        golds = [gold for gold, _ in self.stored]
        if all(self.discrepancy(model, golds) > self.options.threshold for model in self.frozen):
            self.frozen.append(self.snapshot())
            self.stored = []
            # The tagger goes on from here, but its autoencoder must not claim the old words.
            self.network.to_latent.reset_parameters()
            self.network.from_latent.reset_parameters()
        elif is_full:
            novelty = torch.cat(list(map(self._novelty, minibatch(golds, TEXTS_AT_ONCE))))
            kept = novelty.topk(self.options.memory).indices.tolist()
            self.stored = [self.stored[index] for index in kept]

    def discrepancy(self, model: Snapshot, golds: Sequence[Gold]) -> float:
        """How far a frozen component's generated words are from the words of these mentions.

        It is the most by which two hypotheses' disagreement differs between the two samples. The
        hypotheses are that component, the current one, and one that always says O.
        """
        if not (golds := [gold for gold in golds if gold.entities]):
            return 0.0
        golds = self.generator.sample(golds, min(len(golds), _COMPARED_WORDS))
        real = self.features([gold.words for gold in golds])[in_gold_entity(self.allowed(golds))]
        disagreements = []
        for words in (real, cast(OddlNetwork, model.network).generate(_COMPARED_WORDS)):
            alone = RaggedLayout([1] * len(words), words.device)
            opinions = [self._opinion(one, words, alone) for one in (model.network, self.network)]
            opinions.append(torch.eye(opinions[0].shape[1]).to(words)[OUTSIDE])
            pairs = combinations(opinions, 2)
            disagreements.append(torch.stack([_disagreement(*pair).mean() for pair in pairs]))
        return (disagreements[0] - disagreements[1]).abs().max().item()

    def _novelty(self, golds: Sequence[Gold]) -> Tensor:
        """How much the frozen components disagree with the current one on each sentence."""
        texts = [gold.words for gold in golds]
        layout = self.layout(texts)
        own = self.logits(texts).softmax(dim=1)
        others = [self._opinion(m.network, self.features(texts, m), layout) for m in self.frozen]
        return layout.sum(_disagreement(own, torch.stack(others)).mean(dim=0))

    def _opinion(self, network: TaggerNetwork, features: Tensor, layout: RaggedLayout) -> Tensor:
        """Probabilities (words, tags), with zero for the tags that came after the component."""
        known = network(features, layout).softmax(dim=1)
        return nn.functional.pad(known, (0, tag_count(len(self.labels)) - known.shape[1]))


def _disagreement(first: Tensor, second: Tensor) -> Tensor:
    """The total variation distance: (..., tags) to (...)."""
    return (first - second).abs().sum(dim=-1) / 2
