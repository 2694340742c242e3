"""Learn and review (Xia et al. 2022): distil, and then distil again with synthetic sentences."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveInt
from spacy.tokens import Doc
from torch import Tensor

from benchmarks.baselines.distillation import ExtendNer
from benchmarks.baselines.fine_tuning import cross_entropy
from benchmarks.baselines.language_model import LanguageModel
from benchmarks.baselines.tagger import Snapshot
from benchmarks.recipe import Recipe
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.tags import OUTSIDE
from spacy_crup.pipeline.gold import Gold


class LearnAndReview(ExtendNer):
    """In the review, the previous model teaches the old types, and the new student the rest."""

    class Options(ExtendNer.Options):
        samples: NonNegativeInt = 200
        generator_epochs: PositiveInt = 6

    options: Options

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.generators: list[LanguageModel] = []
        #: The outcome of the learning stage, during the review.
        self._student: Snapshot | None = None
        #: In a stream, the sentences since the last type came.
        self._unreviewed: list[Gold] = []

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        steps = super().learn(docs, labels)["training_steps"]
        return {"training_steps": steps + self._review(self.read(docs, labels), labels)}

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        if self.ends_task(labels):
            golds, self._unreviewed = self._unreviewed, []
            self._review(golds, self.labels)
            self.teacher = self.snapshot()
        self._unreviewed += self.read(docs, labels)
        super().update(docs, labels)

    def word_losses(self, logits: Tensor, allowed: Tensor, texts: Sequence[Words]) -> Tensor:
        if self._unreviewed:  # A stream's batch is annotated for the old types too.
            return cross_entropy(logits, allowed)
        return super().word_losses(logits, allowed, texts)

    @torch.no_grad()
    def teacher_logits(self, texts: Sequence[Words]) -> Tensor | None:
        old = super().teacher_logits(texts)
        if old is None or self._student is None:
            return old
        merged = self.logits(texts, self._student).log_softmax(dim=1)
        merged[:, OUTSIDE + 1 : old.shape[1]] = old.log_softmax(dim=1)[:, OUTSIDE + 1 :]
        return merged

    def _review(self, golds: Sequence[Gold], labels: Sequence[str]) -> int:
        """Review the earlier tasks, and leave a generator for this one. Returns the steps taken."""
        steps, options = 0, self.options
        if self.teacher is not None:
            texts = [text for one in self.generators for text in one.sample(options.samples)]
            self.encode(texts)
            self._student = self.snapshot()
            steps = self.train([*golds, *(Gold(text, [], [], []) for text in texts)], labels)
            self._student = None
        if options.samples and (mentioning := [gold.words for gold in golds if gold.entities]):
            self.generators.append(LanguageModel(mentioning, options.generator_epochs))
        return steps
