"""The steps, batches and learning rates of a whole task, chosen from the size of its data."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

from spacy_crup.batching import batched, decayed
from spacy_crup.pipeline.gold import Gold, count_words
from spacy_crup.pipeline.settings import LearnSettings

# Steps grow with the root of the data: many passes over a little, and a few over a lot.
_STEPS_PER_ROOT_WORD = 2.5
_FEWEST_EPOCHS = 4
_FEWEST_STEPS = 60
# A batch holds a hundredth of the words, within these bounds.
_BATCH_WORDS = (300, 1000)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    epoch_steps: int
    settings: LearnSettings
    #: A batch is full at this many words, or this many texts.
    batch_words: float
    batch_texts: int

    @classmethod
    def of(cls, settings: LearnSettings, golds: Sequence[Gold]) -> Self:
        words, (fewest, most) = count_words(golds), _BATCH_WORDS
        batch_words = min(max(words / 100, fewest), most)
        epoch_steps = math.ceil(words / batch_words)
        if settings.batch_texts is not None:
            batch_words, epoch_steps = math.inf, math.ceil(len(golds) / settings.batch_texts)
        steps = round(_STEPS_PER_ROOT_WORD * math.sqrt(words))
        steps = max(steps, _FEWEST_EPOCHS * epoch_steps, _FEWEST_STEPS)
        return cls(
            steps=steps if settings.epochs is None else settings.epochs * epoch_steps,
            epoch_steps=epoch_steps,
            settings=settings,
            batch_words=batch_words,
            batch_texts=settings.batch_texts or len(golds),
        )

    def rate_at(self, step: int) -> float:
        rate = self.settings.learn_rate
        return decayed(rate, step, self.steps) if self.settings.decay else rate

    def batches(self, golds: Sequence[Gold], generator: random.Random) -> Iterator[list[Gold]]:
        """Batches without end, from one shuffled epoch after another."""
        shuffled = (gold for _ in count() for gold in generator.sample(golds, len(golds)))
        most_texts = min(self.batch_texts, len(golds))
        return batched(shuffled, lambda gold: len(gold.words), self.batch_words, most_texts)
