"""GDumb (Prabhu et al. 2020): keep a balanced memory of sentences, and train afresh on it alone."""

import random
from collections.abc import Sequence
from typing import Any

from pydantic import PositiveInt
from spacy.tokens import Doc

from benchmarks.baselines.fine_tuning import FineTuning
from benchmarks.baselines.replay import BalancedMemory, silenced
from benchmarks.recipe import Recipe


class GDumb(FineTuning):
    class Options(FineTuning.Options):
        memory: PositiveInt = 1000
        retrain_every: PositiveInt = 10

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.memory = BalancedMemory()
        self._batches = 0
        weights = self.weights().items()
        self._pretrained = [(w, w.detach().clone()) for name, w in weights if "encoder" in name]

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        self._remember(docs, labels)
        return {"training_steps": self._retrain()}

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        self._remember(docs, labels)
        # Counted so that a batch which brings a new type is learned at once.
        if self._batches % self.options.retrain_every == 0:
            self._retrain()
        self._batches += 1

    def _remember(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        generator = random.Random(repr((self.recipe.seed, len(self.labels), self._batches)))
        self.memory.offer(self.read(docs, labels), labels, self.options.memory, generator)
        self.add_labels(labels)

    def _retrain(self) -> int:
        for weight, pretrained in self._pretrained:
            weight.data.copy_(pretrained)
        self.new_network()
        golds = silenced(self.memory.sentences, self.labels)
        random.Random(self.recipe.seed).shuffle(golds)
        return self.train(golds, self.labels)
