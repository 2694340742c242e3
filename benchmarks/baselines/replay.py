"""Stored sentences, and training on them beside each batch."""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import PositiveInt
from spacy.tokens import Doc

from benchmarks.baselines.fine_tuning import FineTuning
from benchmarks.recipe import Recipe
from spacy_crup.pipeline.gold import Gold

#: A sentence, and the types that it is annotated for.
Stored = tuple[Gold, Sequence[str]]

_NO_ENTITY = ""


def silenced(sentences: Iterable[Stored], labels: Collection[str]) -> list[Gold]:
    """A sentence says nothing about those of `labels` that it was not annotated for."""
    return [replace(gold, silent_on=frozenset(labels).difference(own)) for gold, own in sentences]


class BalancedMemory(dict[str, list[Stored]]):
    """Sentences by class. Each counts for that of its types which has the least memory."""

    @property
    def sentences(self) -> list[Stored]:
        return [sentence for kept in self.values() for sentence in kept]

    def offer(
        self, golds: Iterable[Gold], labels: Sequence[str], capacity: int, generator: random.Random
    ) -> None:
        """When the memory is full, a class under its share takes a place from the largest."""
        for gold in golds:
            name = min(gold.labels or [_NO_ENTITY], key=lambda one: len(self.get(one, ())))
            own = self.setdefault(name, [])
            if sum(map(len, self.values())) >= capacity:
                if len(own) >= capacity // len(self):
                    continue
                largest = max(self.values(), key=len)
                largest.pop(generator.randrange(len(largest)))
            own.append((gold, list(labels)))


class Replaying(FineTuning):
    """Joins each batch with as many stored sentences. Subclasses choose which are stored."""

    class Options(FineTuning.Options):
        memory: PositiveInt = 1000

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.stored: list[Stored] = []
        self.generator = random.Random(recipe.seed)
        self._annotated: Sequence[str] = ()

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        self._annotated = labels
        notes = super().learn(docs, labels)
        self.remember(self.read(docs, labels), labels, ends_task=True)
        return notes

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        self._annotated = labels
        super().update(docs, labels)
        self.remember(self.read(docs, labels), labels, ends_task=False)

    def remember(self, golds: Sequence[Gold], labels: Sequence[str], *, ends_task: bool) -> None:
        raise NotImplementedError

    def step(self, golds: Sequence[Gold], rate: float, mention_weight: float) -> None:
        batch = [(gold, self._annotated) for gold in golds]
        batch += self.generator.sample(self.stored, min(len(golds), len(self.stored)))
        # A type of which no sentence is left is O, or nothing would keep it from spreading.
        covered = set(self._annotated).union(*(labels for _, labels in self.stored))
        super().step(silenced(batch, covered), rate, mention_weight)
