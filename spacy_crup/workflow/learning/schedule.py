"""How long and how fast to train, worked out from the data."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from spacy_crup.pipeline.targets import Gold

_FEW_SHOT_STEPS, _FEWEST_STEPS = 60, 100
_STEPS_PER_ROOT_WORD = 2.5
_FEWEST_EPOCHS = 4
_SMALLEST_BATCH, _LARGEST_BATCH = 300, 1000
_LEARN_RATE = 1e-3
_LIGHTEST_MENTION, _HEAVIEST_MENTION = 0.2, 10.0
_USUAL_LABEL_SHARE = 0.055
_FEW_MENTIONS, _AMPLE_MENTIONS = 18, 1000
_WORDS_OUTWEIGHED = 0.2


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """The `[learn]` section of a config. What is left out is chosen from the data."""

    epochs: int | None = None
    batch_texts: int | None = None
    learn_rate: float | None = None
    mention_weight: float | None = None


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    #: A batch is full at this many words, or this many texts.
    batch_words: float
    batch_texts: int
    learn_rate: float
    mention_weight: float
    few_shot: bool

    def rate_at(self, step: int) -> float:
        """Level for the first half, then falling to zero."""
        return self.learn_rate * min(1.0, 2 * (1 - step / self.steps))

    def batches(self, golds: Sequence[Gold], generator: random.Random) -> Iterator[list[Gold]]:
        """Batches without end, from one shuffled epoch after another."""
        batch: list[Gold] = []
        words = 0
        while True:
            for gold in generator.sample(golds, len(golds)):
                batch.append(gold)
                words += len(gold.words)
                if words >= self.batch_words or len(batch) >= min(self.batch_texts, len(golds)):
                    yield batch
                    batch, words = [], 0


def plan(golds: Sequence[Gold], label_count: int, overrides: Overrides) -> Schedule:
    """Steps grow with the root of the data: many passes over a little, a few over a lot."""
    words = sum(len(gold.words) for gold in golds)
    mentions = sum(len(gold.entities) for gold in golds) / label_count
    batch_words = min(max(words / 100, _SMALLEST_BATCH), _LARGEST_BATCH)
    steps_per_epoch = math.ceil(words / batch_words)
    if overrides.batch_texts is not None:
        batch_words, steps_per_epoch = math.inf, math.ceil(len(golds) / overrides.batch_texts)
    by_size = round(_STEPS_PER_ROOT_WORD * math.sqrt(words))
    few_shot = mentions < _FEW_MENTIONS
    steps = max(
        _FEW_SHOT_STEPS if few_shot else _FEWEST_STEPS, by_size, _FEWEST_EPOCHS * steps_per_epoch
    )
    mentioned = sum(end - start for gold in golds for start, end, _ in gold.entities)
    weight = _mention_weight(mentions, max(mentioned, 1) / words, label_count)
    return Schedule(
        steps=steps if overrides.epochs is None else overrides.epochs * steps_per_epoch,
        batch_words=batch_words,
        batch_texts=overrides.batch_texts or len(golds),
        learn_rate=overrides.learn_rate or _LEARN_RATE,
        mention_weight=overrides.mention_weight or weight,
        few_shot=few_shot,
    )


def _mention_weight(mentions: float, share: float, label_count: int) -> float:
    """From the `mentions` a label, and the `share` of the words that all of them cover."""
    if mentions >= _AMPLE_MENTIONS:
        # A label this dense suggests texts that were picked for it. They lack the other kinds of
        # name, and a model that trusts their odds takes those for this label.
        return min(max((_USUAL_LABEL_SHARE * label_count / share) ** 4, _LIGHTEST_MENTION), 1)
    # A few mentions show a small part of a label, and a model fitted to them misses the rest.
    # Weight makes up for that, but only as far as there are other words to balance it.
    wanted = math.sqrt(_AMPLE_MENTIONS / max(mentions, 1))
    return max(min(wanted, _WORDS_OUTWEIGHED / share, _HEAVIEST_MENTION), 1)


def sample_words(golds: Sequence[Gold], limit: int, generator: random.Random) -> list[Gold]:
    """Random texts, until they hold `limit` words."""
    shuffled = generator.sample(golds, len(golds))
    totals = accumulate(len(gold.words) for gold in shuffled)
    return shuffled[: 1 + sum(total < limit for total in totals)]
