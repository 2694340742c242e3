"""Elastic weight consolidation (Kirkpatrick et al. 2017), alone and beside distillation."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveInt
from spacy.tokens import Doc
from torch import Tensor

from benchmarks.baselines.consolidation import MovingFisher
from benchmarks.baselines.distillation import ExtendNer
from benchmarks.baselines.fine_tuning import FineTuning
from benchmarks.recipe import Recipe


class Ewc(FineTuning):
    """Fine-tuning, with each weight pulled back as hard as the earlier tasks depended on it."""

    class Options(FineTuning.Options):
        strength: NonNegativeFloat = 1e6
        fisher_texts: PositiveInt = 200

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._fisher: dict[str, Tensor] = {}
        self._anchors: dict[str, Tensor] = {}

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        notes = super().learn(docs, labels)
        self._consolidate(docs)
        return notes

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        # A stream keeps no text, and the Fisher needs no labels: the batch at hand serves.
        if self.ends_task(labels):
            self._consolidate(docs)
        super().update(docs, labels)

    def penalty(self) -> Tensor | float:
        weights = self.weights()
        pulls = (
            (fisher * (weights[name] - self._anchors[name]).square()).sum()
            for name, fisher in self._fisher.items()
        )
        return self.options.strength / 2 * sum(pulls)

    def _consolidate(self, docs: Sequence[Doc]) -> None:
        """Add the Fisher information per word, from tags that the model itself samples."""
        weights = self.weights()
        for name, weight in weights.items():
            self._anchors[name] = weight.detach().clone()
            self._fisher.setdefault(name, torch.zeros_like(weight))
        texts = [gold.words for gold in self.read(docs[: self.options.fisher_texts], [])]
        words = sum(map(len, texts))
        for text in texts:
            opinion = torch.distributions.Categorical(logits=self.logits([text]))
            likelihood = opinion.log_prob(opinion.sample()).sum()
            gradients = torch.autograd.grad(likelihood, [*weights.values()], materialize_grads=True)
            for name, gradient in zip(weights, gradients, strict=True):
                self._fisher[name] += gradient.square() / words


class DistillingEwc(ExtendNer):
    """The few-shot paper's EWC++: distillation on the shots, and a pull in place of replay."""

    class Options(ExtendNer.Options):
        strength: NonNegativeFloat = 1e6

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.consolidation = MovingFisher()

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        notes = super().learn(docs, labels)
        self.consolidation.end_task(self.weights())
        return notes

    def descend(self, optimizer: torch.optim.Optimizer) -> None:
        with self.consolidation.pulling(self.weights(), self.options.strength):
            super().descend(optimizer)
