"""Baselines in which the previous model teaches: Monaikul et al. (2021), and pseudo-rehearsal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from spacy.tokens import Doc
from torch import Tensor
from torch.nn.functional import kl_div, pad

from benchmarks.baselines.fine_tuning import FineTuning, cross_entropy
from benchmarks.baselines.label_heads import allowed_by_head, merge_heads
from benchmarks.baselines.tagger import Snapshot
from spacy_crup.encoding.encoder import Words
from spacy_crup.pipeline.gold import Gold, in_gold_entity


class _Distilling(FineTuning):
    class Options(FineTuning.Options):
        temperature: PositiveFloat = 1.0
        distillation_weight: NonNegativeFloat = 1.0

    options: Options
    teacher: Snapshot | None = None

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        if self.labels:
            self.teacher = self.snapshot()
        return super().learn(docs, labels)

    @torch.no_grad()
    def teacher_logits(self, texts: Sequence[Words]) -> Tensor | None:
        return None if self.teacher is None else self.logits(texts, self.teacher)

    def divergence(self, teacher: Tensor, student: Tensor) -> Tensor:
        """KL at the temperature, with no target mass on classes that the teacher lacks."""
        temperature = self.options.temperature
        added = student.shape[-1] - teacher.shape[-1]
        target = pad((teacher / temperature).softmax(dim=-1), (0, added))
        terms = kl_div((student / temperature).log_softmax(dim=-1), target, reduction="none")
        return self.options.distillation_weight * terms.sum(dim=-1)


class ExtendNer(_Distilling):
    """One softmax that grows. A new entity's words get cross-entropy, and all others only KL."""

    class Options(_Distilling.Options):
        distillation_weight: NonNegativeFloat = 4.0

    def word_losses(self, logits: Tensor, allowed: Tensor, texts: Sequence[Words]) -> Tensor:
        supervised, teacher = cross_entropy(logits, allowed), self.teacher_logits(texts)
        if teacher is None:
            return supervised
        return torch.where(in_gold_entity(allowed), supervised, self.divergence(teacher, logits))


class AddNer(_Distilling):
    """An O, B, I softmax for each type: cross-entropy on the new ones, and KL on the old."""

    def output_count(self, label_index: int) -> int:
        return 3

    def word_losses(self, logits: Tensor, allowed: Tensor, texts: Sequence[Words]) -> Tensor:
        heads = logits.unflatten(1, (-1, 3))
        supervised = cross_entropy(heads, allowed_by_head(allowed))
        if (teacher := self.teacher_logits(texts)) is None:
            return supervised.sum(dim=1)
        old_heads = teacher.unflatten(1, (-1, 3))
        old = old_heads.shape[1]
        distilled = self.divergence(old_heads, heads[:, :old])
        return distilled.sum(dim=1) + supervised[:, old:].sum(dim=1)

    def scores(self, texts: Sequence[Words]) -> Tensor:
        return merge_heads(self.logits(texts).unflatten(1, (-1, 3)))


class PseudoRehearsal(FineTuning):
    """What the previous model finds in a task's sentences is trained on as if it were gold."""

    def read(self, docs: Sequence[Doc], labels: Sequence[str]) -> list[Gold]:
        golds = super().read(docs, labels)
        return list(map(with_guesses, golds, self.find([gold.words for gold in golds])))


def with_guesses(gold: Gold, guesses: Sequence[tuple[int, int, str]]) -> Gold:
    taken = {word for start, end, _ in gold.entities for word in range(start, end)}
    free = [guess for guess in guesses if taken.isdisjoint(range(guess[0], guess[1]))]
    return replace(gold, entities=sorted([*gold.entities, *free]))
