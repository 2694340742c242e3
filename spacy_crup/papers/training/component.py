"""A component that learns by gradient steps. Each paper gives the loss of a batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import torch
from spacy.language import Language
from thinc.api import Optimizer
from thinc.util import torch2xp, xp2torch
from torch import Tensor

from spacy_crup.errors import CrupError
from spacy_crup.nn.tags import per_tag
from spacy_crup.papers.training.head import TrainedHead
from spacy_crup.papers.training.loop import descend
from spacy_crup.papers.training.margins import AMPLE_MENTIONS, logit_margins
from spacy_crup.papers.training.ordinary_loss import OrdinaryLoss
from spacy_crup.papers.training.settings import GradientSettings
from spacy_crup.papers.training.teacher import Teacher, dropout_in
from spacy_crup.pipeline.features import mention_embeddings
from spacy_crup.pipeline.gold import Gold, allowed_tags
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.ordinary import standardize
from spacy_crup.pipeline.settings import LearnSettings
from spacy_crup.pipeline.task import Run, Task
from spacy_crup.prior.scores import LinearScores

# The linear scores learn this much faster than the optimizer's rate at first, so that a few steps
# are enough. Beyond the first few it falls with the square root of the steps, so that they settle.
_LINEAR_RATE = 20.0
_FIRST_STEPS = 30
# The network would learn a few mentions by heart. With this many for each label, it gets half of
# the optimizer's rate.
_NETWORK_MENTIONS = 200
# The most other words that a word of a new label's mention counts for, unless `[learn]` says.
_MENTION_WEIGHT = 3.0
#: How the names of the parameters begin that are a task's change to the linear scores.
CHANGE_PREFIX = "head.change."


@dataclass
class GradientTask(Task):
    #: The `[learn]` settings: those of a run, or else those of the pipeline's config.
    settings: LearnSettings = field(default_factory=LearnSettings)
    teacher: Teacher | None = None
    trains_linear: bool = False
    ordinary_loss: OrdinaryLoss | None = None
    steps: int = 0


class GradientLearner(Learner):
    """`update` accumulates the gradient of the paper's loss, and `finish_update` takes the step."""

    task_class = GradientTask
    head: TrainedHead
    task: GradientTask
    settings: GradientSettings

    def finish_update(self, sgd: Optimizer) -> None:
        """Apply and clear the accumulated gradients.

        sgd: The optimizer.
        """
        if not self.model.is_initialized:
            return
        # Thinc's own step has one rate, and zeroes the gradients without clearing them.
        weights = {name: one for name, one in self.model.parameters() if one.grad is not None}
        gradients = [cast(Tensor, weight.grad) for weight in weights.values()]
        if not torch.nn.utils.get_total_norm(gradients).isfinite():
            self.model.clear_gradients()
            raise _not_finite("gradient")
        for (name, weight), gradient in zip(weights.items(), gradients, strict=True):
            arrays = cast(Any, (torch2xp(weight.data), torch2xp(gradient.contiguous())))
            updated, _ = sgd((self.model.id, name), *arrays, lr_scale=self._rate_of(name))
            weight.data.copy_(xp2torch(updated, device=weight.device))
            weight.grad = None
        self.task.steps += bool(weights)

    def end_task(self) -> None:
        self.head.open_change([])
        super().end_task()

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        """The paper's loss for a batch."""
        raise NotImplementedError

    def _learn_batch(self, batch: Sequence[Gold]) -> float:
        self._take_in(batch := [gold.flat() for gold in batch])
        if self.task.teacher is None:
            batch = [gold for gold in batch if not gold.is_raw]
        if not (batch and self.task.is_running):
            return 0.0
        with dropout_in(self.head, self.model.encoder.upper):
            loss = self._loss(batch)
        if not loss.isfinite():
            self.model.clear_gradients()
            self.suspend_task()
            raise _not_finite("loss")
        if loss.requires_grad:
            loss.backward()
        return loss.item()

    def _run_task(self, golds: Sequence[Gold], raw: Sequence[Gold], run: Run) -> int:
        def take_step(step: int, batch: Sequence[Gold], optimizer: Optimizer) -> None:
            self.task.steps = step
            self._learn_batch(batch)
            self.finish_update(optimizer)

        self._take_in(golds := [gold.flat() for gold in golds])
        self.task.settings = run.settings
        block = self.nlp.get_pipe_config(self.name) if self.name in self.nlp.component_names else {}
        recipe = (self.plan, self.settings, self.head.settings, {**block, "model": None})
        raw = raw if self.task.teacher is not None else ()
        steps = descend(self, take_step, golds, raw, run, recipe)
        self.require_finite()
        return steps

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        task, head, encoder = self.task, self.head, self.model.encoder
        task.settings = self._learn_settings(self.nlp)
        if task.before is not None:
            task.teacher = Teacher(task.before)
        # As published, a head has no hidden layer, and the features move under it.
        task.trains_linear = bool(head.settings.hidden_width) and encoder.upper is None
        if head.settings.hidden_width:
            standardize(head.standardizer, encoder, self.nlp.lang)
        if task.trains_linear:
            self._add_linear_scores()
            if ordinary := self._ordinary_texts():
                task.ordinary_loss = OrdinaryLoss(encoder, head, ordinary)
        if not resumed:
            head.open_change([])

    def _learn_settings(self, nlp: Language) -> LearnSettings:
        return LearnSettings.of(nlp.config.interpolate() if "learn" in nlp.config else {}, "learn")

    def _take_in(self, golds: Sequence[Gold]) -> list[Gold]:
        unseen = super()._take_in(golds)
        if self.task.trains_linear:
            self._start_labels(unseen)
        return unseen

    @torch.no_grad()
    def _start_labels(self, unseen: Sequence[Gold]) -> None:
        """Keep each new label's start at the prior's weights for its mentions so far."""
        head, linear = self.head, cast(LinearScores, self.head.linear)
        indices = [i for i in self.table.own_indices(self.plan.labels) if head.taught[i]]
        for index in set(indices).difference(self.plan.old_indices or ()):
            label = self.table.names[index]
            if any(label in gold.labels for gold in unseen):
                if not linear.started[index]:
                    head.start_label(index)
                embeddings = mention_embeddings(self.model.encoder, linear, unseen, label)
                linear.weights[index] += linear.add_mentions(index, embeddings)
                if self.task.ordinary_loss:
                    self.task.ordinary_loss.observe(index, label, unseen)
        if indices != head.changed_labels:
            head.open_change(indices)

    def _regularizer(self) -> Tensor | float:
        """What the whole task pays beside its data's loss, in nats. Each batch takes its share."""
        ordinary_loss = self.task.ordinary_loss
        return self.head.change_penalty() + (ordinary_loss() if ordinary_loss else 0.0)

    def _rate_of(self, name: str) -> float:
        """A weight's learning rate, as a multiple of the optimizer's."""
        if name.startswith(CHANGE_PREFIX):
            return _LINEAR_RATE / math.sqrt(1 + self.task.steps / _FIRST_STEPS)
        if not name.startswith("head."):
            return self.settings.encoder_rate
        evidence = (self.plan.mentions_per_label / _NETWORK_MENTIONS) ** 2
        # Without linear scores, the network is all that can learn.
        return evidence / (1 + evidence) if self.task.trains_linear else 1.0

    def _allowed(self, golds: Sequence[Gold], annotated: Sequence[str]) -> Tensor:
        taught = self.head.taught_tags
        return allowed_tags(golds, self.table, annotated).to(taught.device) & taught

    def _word_weights(self, allowed: Tensor) -> Tensor:
        """What each word counts for in the loss: (words,)."""
        in_new_mention = (allowed <= self._new_tags(outside=False)).all(dim=1)
        # A few mentions show a small part of a label, and a model fitted to them misses the rest.
        wanted = math.sqrt(AMPLE_MENTIONS / max(self.plan.mentions_per_label, 1))
        weight = self.task.settings.mention_weight or min(max(wanted, 1.0), _MENTION_WEIGHT)
        return torch.where(in_new_mention, weight, 1.0)

    def _margins(self, allowed: Tensor, chosen_caution: float = 0.0) -> Tensor | float:
        """What training adds to the scores of the task's new tags: (words, tags)."""
        given = self.task.settings.caution
        if not (caution := chosen_caution if given is None else given):
            return 0.0
        new, outside = self._new_tags(outside=False), self.settings.outside_margin
        return caution * logit_margins(allowed, new, outside=outside)

    def _new_tags(self, *, outside: bool) -> Tensor:
        """Which tags had not been taught when the task started: (tags,)."""
        is_new = torch.ones_like(self.head.taught)
        is_new[list(self.plan.old_indices or ())] = False
        return per_tag(is_new, outside=outside)


def _not_finite(what: str) -> CrupError:
    return CrupError(
        f"Training stopped because the {what} is not finite. The weights are as they were before "
        f"this step. Lower the learning rate or encoder_rate."
    )
