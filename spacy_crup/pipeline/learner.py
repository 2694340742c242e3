"""How both components learn: the update step, and the loop that runs a whole task."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from operator import add
from pathlib import Path
from typing import Any

import torch
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from thinc.api import Adam, Optimizer
from torch import Tensor

from spacy_crup.annotations import Entity, entities_of
from spacy_crup.errors import CrupError
from spacy_crup.nn.margins import logit_margins
from spacy_crup.nn.tags import per_tag
from spacy_crup.pipeline.checkpoints import Checkpoint
from spacy_crup.pipeline.decoding import find_entities
from spacy_crup.pipeline.incremental import IncrementalRecognizer
from spacy_crup.pipeline.meta import refresh_meta
from spacy_crup.pipeline.model import non_finite
from spacy_crup.pipeline.planning import Planner
from spacy_crup.pipeline.recognizer import HeadT, SettingsT
from spacy_crup.pipeline.scorer import score_examples
from spacy_crup.pipeline.sittings import Sittings
from spacy_crup.pipeline.stopping import EarlyStopping
from spacy_crup.pipeline.targets import Gold, allowed_tags, read_gold

#: Called with how much of a job is done, and its size.
Progress = Callable[[int, int], None]

_ENCODED_AT_ONCE = 256


class Learner(IncrementalRecognizer[HeadT, SettingsT]):
    """Subclasses give the loss of a batch, and whatever they set up when a task starts."""

    @property
    def is_trained(self) -> bool:
        return self.model.is_initialized and bool(self.head.taught.any() or self.head.posterior)

    def fit(
        self,
        golds: Sequence[Gold],
        *,
        labels: Sequence[str],
        planner: Planner,
        raw: Sequence[Gold] = (),
        negatives: Sequence[Gold] = (),
        parent: str | None = None,
        seed: int = 0,
        checkpoints: Path | None = None,
        on_progress: Progress = lambda done, total: None,
    ) -> int:
        """Run a whole task, from its beginning to its end.

        golds: The training texts.
        labels: The labels that they are annotated for.
        planner: The `[learn]` settings.
        raw: Unannotated texts, which hold the old labels in place and show that a new one is rare.
        negatives: Unannotated texts that hold few mentions. They count as ordinary text does.
        parent: The label whose entities the new labels are kinds of, if any.
        seed: The same texts and seed give the same model.
        checkpoints: A folder from which an interrupted run resumes.
        on_progress: Called with the steps taken, and their number.
        RETURNS: The number of steps.
        """
        generator = random.Random(seed)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.plan_task(labels, golds, planner, generator, parent)
            self.task.negatives = negatives
            self._take_sample()
            steps = self._solve(raw, on_progress)
            if self.plan.by_gradient:
                steps = self._descend(
                    golds, raw, planner, generator, seed, checkpoints, on_progress
                )
                self.require_finite()
                if self.task.sittings is not None and self._keeps_scores:
                    self._calibrate(self.task.sittings, golds)
            else:
                planner.warn_of_no_effect()
        self.end_task()
        return steps

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Accumulate the gradients of a batch.

        examples: The batch.
        drop: Unused; dropout is a setting of the model.
        sgd: If given, the optimizer that takes a step at once.
        losses: The record to which the loss is added, under the component's name.
        RETURNS: That record.
        """
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        losses = {} if losses is None else losses
        losses[self.name] = losses.get(self.name, 0.0) + self._backprop(map(read_gold, examples))
        refresh_meta(self.nlp)
        if sgd:
            self.finish_update(sgd)
        return losses

    def rehearse(
        self, examples: Iterable[Example], *, losses: dict[str, float] | None = None, **ignored: Any
    ) -> dict[str, float]:
        """Accumulate gradients, for the next step, that hold the old labels in place.

        examples: A batch, of which only the text is read.
        losses: The record to which the loss is added, under the component's name.
        RETURNS: That record.
        """
        losses = {} if losses is None else losses
        golds = [Gold.raw(example.predicted) for example in examples]
        losses[self.name] = losses.get(self.name, 0.0) + self._backprop(golds)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        """Apply and clear the accumulated gradients.

        sgd: The optimizer.
        """
        self.model.step(sgd, encoder_rate=self.settings.encoder_rate)

    def score(self, examples: Iterable[Example], **ignored: Any) -> dict[str, Any]:
        """Score the labels that the examples have, and agreement with the teacher on the others.

        examples: Predictions beside their gold annotation.
        RETURNS: The scores by name.
        """
        examples = list(examples)
        found = {entity.label for eg in examples for entity in entities_of(eg.reference)}
        gold_labels = found or set(self.plan.labels)
        old_labels: set[str] = set()
        old_entities = []
        if (teacher := self.task.teacher) is not None:
            shown = self.table.shown
            old_labels = set(filter(None, (shown[slot] for slot in self.plan.old_slots or ())))
            old_labels -= gold_labels
            docs = [example.predicted for example in examples]
            before = find_entities(self.model.encoder, teacher.upper, teacher.head, docs)
            old_entities = [
                [Entity(span.start_char, span.end_char, span.label_) for span, _ in spans]
                for spans in map(self.shown_spans, docs, before)
            ]
        return score_examples(
            examples, gold_labels=gold_labels, old_labels=old_labels, old_entities=old_entities
        )

    @contextmanager
    def caching(self, golds: Sequence[Gold], on_progress: Progress) -> Iterator[None]:
        """Run the frozen layers ahead of the block's training, in batches far larger than its own.

        golds: The training texts.
        on_progress: Called with the words encoded, and their number.
        """
        encoder = self.model.encoder
        texts = sorted((gold.words for gold in golds), key=len) if self._repeats_texts else []
        done, total = 0, sum(map(len, texts))
        try:
            for chunk in minibatch(texts, _ENCODED_AT_ONCE):
                on_progress(done, total)
                if not encoder.cache.is_full:
                    encoder.forward_frozen(chunk, use_cache=True)
                done += sum(map(len, chunk))
            if total:
                on_progress(total, total)
            yield
        finally:
            encoder.cache.clear()

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        raise NotImplementedError

    def _calibrate(self, sittings: Sittings, golds: Sequence[Gold]) -> None:
        """Fit the linear scores to a task that gradient steps have learned."""
        sittings.calibrate(golds, self.plan.labels)

    @property
    def _repeats_texts(self) -> bool:
        """Whether every epoch encodes the same words, so that a cache pays."""
        return True

    def _recipe(self) -> tuple[object, ...]:
        """All of the component's settings that training reads."""
        is_listed = self.name in self.nlp.component_names
        block = self.nlp.get_pipe_config(self.name) if is_listed else {}
        return self.settings, self.head.settings, {**block, "model": None}

    def _descend(
        self,
        golds: Sequence[Gold],
        raw: Sequence[Gold],
        planner: Planner,
        generator: random.Random,
        seed: int,
        checkpoints: Path | None,
        on_progress: Progress,
    ) -> int:
        """Take the task's gradient steps, and return their number."""
        texts = (gold.description for gold in (*golds, *raw))
        trained, held_out = planner.hold_out(golds, generator)
        schedule = planner.schedule(self.plan, trained)
        optimizer = Adam(schedule.learn_rate, use_averages=False)
        run = (self.plan, schedule, planner.patience, seed, self._recipe())
        checkpoint = Checkpoint(checkpoints, self.model, optimizer, run, texts)
        replays = raw and self.task.teacher is not None
        batches = map(
            add,
            schedule.batches(trained, generator),
            schedule.batches(raw, generator) if replays else repeat([]),
        )
        on_progress(0, schedule.steps)
        step, stopping = checkpoint.restore(), None
        if held_out and (patience := planner.patience):
            stopping = EarlyStopping(self.model, self.table, held_out, self.plan.labels, patience)
            if step:
                stopping.end_epoch()
        for batch in islice(batches, step, schedule.steps):
            optimizer.learn_rate = schedule.rate_at(step)
            self._backprop(batch)
            self.finish_update(optimizer)
            step += 1
            ends_epoch = step % schedule.epoch_steps == 0 or step == schedule.steps
            # Only a best epoch is saved, so that a resumed run has no other weights to remember.
            if stopping is None or (ends_epoch and stopping.end_epoch()):
                checkpoint.save_if_due(step)
            on_progress(step, schedule.steps)
            if stopping is not None and stopping.is_due:
                break
        if stopping is not None:
            stopping.restore_best()
        return step

    def _solve(
        self, golds: Sequence[Gold], on_progress: Progress = lambda done, total: None
    ) -> int:
        """Fit the linear scores to what is new in `golds`, and to any planned data."""
        task = self.task
        if task.sittings is None:
            return 0
        texts, task.data = [*task.data, *golds], ()
        if task.plan.by_gradient:
            return task.sittings.absorb(texts, task.plan.labels, with_own=False)
        self._take(texts)
        return task.sittings.absorb(texts, task.plan.labels, with_own=True, on_progress=on_progress)

    def _backprop(self, golds: Iterable[Gold]) -> float:
        """Learn from a batch: solve what is solved, and return the loss of what is trained."""
        batch = [gold for gold in golds if gold.words]
        if annotated := [gold for gold in batch if not gold.is_raw]:
            self._check_plan(annotated)
            self._take_sample()
        self._take(batch)
        self._solve(batch)
        if self.task.teacher is None:
            batch = annotated
        if not (batch and self.task.is_running and self.plan.by_gradient):
            return 0.0
        with self.model.training_mode():
            loss = self._loss(self._own_part(batch))
        if not loss.isfinite():
            self.model.clear_gradients()
            self.drop_teacher()
            raise CrupError(non_finite("loss"))
        if loss.requires_grad:
            loss.backward()
        return loss.item()

    def _allowed(self, golds: Sequence[Gold], annotated: Sequence[str]) -> Tensor:
        taught = self.head.taught_tags
        return allowed_tags(golds, self.table, annotated).to(taught.device) & taught

    def _word_weights(self, allowed: Tensor) -> Tensor:
        """What each word counts for in the loss: (words,)."""
        in_new_mention = (allowed <= self._new_tags(outside=False)).all(dim=1)
        return torch.where(in_new_mention, self.plan.mention_weight, 1.0)

    def _margins(self, allowed: Tensor) -> Tensor | float:
        """What training adds to the scores of the task's new tags: (words, tags)."""
        if not self.plan.caution:
            return 0.0
        new, outside = self._new_tags(outside=False), self.settings.outside_margin
        return self.plan.caution * logit_margins(allowed, new, outside=outside)

    def _new_tags(self, *, outside: bool) -> Tensor:
        """Which tags had not been taught when the task started: (tags,)."""
        is_new = torch.ones_like(self.head.taught)
        is_new[list(self.plan.old_slots or ())] = False
        return per_tag(is_new, outside=outside)
