"""`crup_ner`: contrastive learning with drift-compensated prototypes (Liu et al., AAAI 2024)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from spacy.language import Language
from thinc.api import Model, Optimizer
from torch import Tensor, nn

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, begin_tag
from spacy_crup.papers.crup.augmentation import random_deletion, random_swap
from spacy_crup.papers.crup.head import PrototypeHead
from spacy_crup.papers.crup.objectives import EmbeddedBatch, Objective
from spacy_crup.papers.crup.prototypes import NO_CLASS, Step, update_prototypes
from spacy_crup.papers.crup.relabelling import marginals_around, relabel
from spacy_crup.papers.crup.replay import replay_shifts
from spacy_crup.papers.crup.settings import CrupSettings
from spacy_crup.papers.training.component import GradientLearner, GradientTask
from spacy_crup.papers.training.margins import choose_caution
from spacy_crup.papers.training.secrecy import draw_in_secret
from spacy_crup.papers.training.teacher import Teacher, widen
from spacy_crup.pipeline.gold import Gold, count_words, in_gold_entity, sample_of
from spacy_crup.prior.scores import Design

# An old label with this many mentions in a task's own texts gets half of its replay. Real mentions
# let the student outgrow its teacher, where replay would only hold it back.
_REPLAY_HALVING = 200


class PendingBatch(NamedTuple):
    """A batch that awaits the optimizer's step. Shifts are (words, width), the rest (words,)."""

    texts: Sequence[FrozenText]
    layout: RaggedLayout
    shifts: Tensor
    design: Design | None
    classes: Tensor
    #: Which words are in a gold entity.
    marked: Tensor


@dataclass
class CrupTask(GradientTask):
    pending: list[PendingBatch] = field(default_factory=list)
    #: About how many mentions of each old label the teacher finds in the task's texts.
    old_mentions: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))


class CrupRecognizer(GradientLearner):
    """`update` is the paper's learning module, and `finish_update` its updating module."""

    architecture = "spacy_crup.PrototypeTagger.v2"
    head_class, task_class = PrototypeHead, CrupTask
    head: PrototypeHead
    task: CrupTask
    settings: CrupSettings

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: Model,
        settings: CrupSettings,
        crup_loss: Objective,
        distance_loss: Objective,
    ) -> None:
        super().__init__(nlp, name, model, settings)
        self.crup_loss, self.distance_loss = crup_loss, distance_loss

    def finish_update(self, sgd: Optimizer) -> None:
        """Take the optimizer's step, and move the prototypes to where it left their classes.

        sgd: The optimizer.
        """
        batches, self.task.pending = self.task.pending, []
        if not batches:
            return
        head, settings = self.head, self.settings
        classes = torch.cat([batch.classes for batch in batches])
        features = self._features(batches)
        before = self._embed(batches, features)
        super().finish_update(sgd)
        if self.model.encoder.upper is not None:
            features = self._features(batches)
        # O is new in every task. Left to BSDC, it goes stale and loses to the new class's mean.
        step = Step(before, self._embed(batches, features), classes, self._new_tags(outside=True))
        rule, memory = settings.prototype_update, settings.prototype_memory
        update_prototypes(head.prototypes, step, rule=rule, memory=memory)
        # Words can be read from a mean of the encoder's features, so it takes marked ones alone.
        marked = classes.where(torch.cat([batch.marked for batch in batches]), NO_CLASS)
        head.feature_means.absorb(torch.cat(features), marked, memory=settings.replay_memory)

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        super()._set_up(golds, resumed=resumed)
        head = self.head
        if head.settings.hidden_width and not head.prototypes.known.any():
            draw_in_secret(nn.ModuleList([head.network, head.output]), golds)

    def _take_in(self, golds: Sequence[Gold]) -> list[Gold]:
        unseen, encoder = super()._take_in(golds), self.model.encoder
        if unseen and (teacher := self.task.teacher):
            sample = sample_of(unseen)
            texts = encoder.forward_frozen([gold.words for gold in sample], use_cache=True)
            # The teacher takes much of a new label for old ones, and those are no examples of them.
            free = ~in_gold_entity(self._allowed(sample, self.plan.labels))
            tags, scale = teacher(texts).argmax[free], count_words(unseen) / len(free)
            for index in self.plan.old_indices or ():
                self.task.old_mentions[index] += scale * int((tags == begin_tag(index)).sum())
        return unseen

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        head, settings, batch = self.head, self.settings, self._forward(golds)
        weight = settings.distance_weight
        loss = (1 - weight) * self.crup_loss(head, batch, settings)
        if weight:
            loss = loss + weight * self.distance_loss(head, batch, settings)
        elif (head.residual or head.linear) and settings.objective == "contrastive":
            # The network is left to Eq. 8, which cannot reach the scores beside the distances.
            detached = batch._replace(embedded=batch.embedded.detach())
            loss = loss + self.distance_loss(head, detached, settings)
        return loss + self._regularizer() / max(self.plan.word_count, 1)

    def _forward(self, golds: Sequence[Gold]) -> EmbeddedBatch:
        """Embed a batch, give its words targets, and leave it pending for `finish_update`."""
        encoder = self.model.encoder
        texts, allowed = self._views(golds)
        layout = RaggedLayout.of(texts, encoder.device)
        teacher = self.task.teacher if self.settings.relabel else None
        earlier = None  # The teacher's features, if it has trained layers of its own.
        if teacher is not None and teacher.upper is not None:
            with teacher.with_next_dropout():
                earlier = encoder.forward_trained(texts, teacher.upper)
        features = encoder.forward_trained(texts, encoder.upper)
        shifts = self._replay(features.detach(), layout, allowed)
        shifted = features + shifts
        # The prior is frozen, so one pass serves the student, the teacher and `finish_update`.
        design = self.head.read(shifted, layout)
        inputs = (shifted, layout, design) if earlier is None else (earlier + shifts, layout, None)
        targets = self._relabel(teacher, *inputs, allowed)
        classes = self._classes(*targets)
        # Replayed words show how old classes drift, but must not define them.
        real_classes = classes.masked_fill(shifts.any(dim=1), NO_CLASS)
        marked = in_gold_entity(allowed)
        self.task.pending.append(PendingBatch(texts, layout, shifts, design, real_classes, marked))
        caution = choose_caution(self.plan, self.settings.max_caution)
        return EmbeddedBatch(
            self.head.embed(shifted, layout, design),
            layout,
            classes,
            real_classes,
            targets,
            self._word_weights(allowed),
            self._margins(allowed, caution) + self.head.linear_scores(design),
            has_old_classes=bool(self.plan.old_indices),
        )

    def _views(self, golds: Sequence[Gold]) -> tuple[list[FrozenText], Tensor]:
        """The texts, or two augmented views of each, and their words' allowed tags."""
        # As published, whatever is not annotated is O.
        allowed = self._allowed(golds, self.plan.labels if self.settings.relabel else self.labels)
        encoder, rate = self.model.encoder, self.settings.augment_rate
        if not self.settings.augment:
            return encoder.forward_frozen([gold.words for gold in golds], use_cache=True), allowed
        words, rows = [], []
        for gold, own in zip(golds, allowed.split([len(g.words) for g in golds]), strict=True):
            movable = ~in_gold_entity(own).cpu()
            for order in (random_deletion(movable, rate), random_swap(movable, rate)):
                words.append([gold.words[index] for index in order.tolist()])
                rows.append(own[order])
        return encoder.forward_frozen(words), torch.cat(rows)

    def _replay(self, features: Tensor, layout: RaggedLayout, allowed: Tensor) -> Tensor:
        """What moves some words toward the old labels that the task is silent on."""
        settings, means = self.settings, self.head.feature_means
        annotated = self.table.indices(self.plan.labels)
        old = [index for index in self.plan.old_indices or () if index not in annotated]
        old = [index for index in old if means.known[begin_tag(index)]]
        if not (old and settings.relabel and settings.replay_share):
            return torch.zeros_like(features)
        shares = features.new_zeros(self.head.label_count)
        for index in old:
            need = 1 / (1 + (self.task.old_mentions[index] / _REPLAY_HALVING) ** 2)
            shares[index] = need * settings.replay_share / len(old)
        movable, pulls = ~in_gold_entity(allowed), settings.replay_pull
        return replay_shifts(
            features, layout, movable=movable, means=means, shares=shares, pulls=pulls
        )

    @torch.no_grad()
    def _relabel(
        self,
        teacher: Teacher | None,
        features: Tensor,
        layout: RaggedLayout,
        design: Design | None,
        allowed: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Soft targets: the gold, and the teacher's probabilities where the gold is silent."""
        tag_count = allowed.shape[1]
        if teacher is None:
            all_outside = widen(features.new_ones(len(features), 1), tag_count)
            return relabel(all_outside, allowed, torch.ones_like(allowed[0]))
        with teacher.with_next_dropout():
            chain = teacher.head(features, layout, design)
        if self.settings.sequence_loss:
            probabilities = marginals_around(chain, in_gold_entity(allowed))
        else:
            probabilities = chain.emissions.softmax(dim=1)
        return relabel(widen(probabilities, tag_count), allowed, teacher.new_tags(tag_count))

    def _classes(self, weights: Tensor, shared: Tensor) -> Tensor:
        """The class of each word whose soft target is sure enough: (words,)."""
        certainty, tags = weights.max(dim=1)
        # Weight on O belongs to all of `shared`, which is one tag unless the word is unannotated.
        # Without a teacher, O may have no other words to start from, and most such words are O.
        settled = (tags != OUTSIDE) | (shared.sum(dim=1) == 1) | (self.task.teacher is None)
        tags = torch.where(tags == OUTSIDE, shared.byte().argmax(dim=1), tags)
        unsure = ~settled | (certainty < self.settings.relabel_threshold)
        return self.head.classes_of(tags).masked_fill(unsure, NO_CLASS)

    @torch.no_grad()
    def _features(self, batches: Sequence[PendingBatch]) -> list[Tensor]:
        encoder = self.model.encoder
        return [encoder.forward_trained(batch.texts, encoder.upper) for batch in batches]

    @torch.no_grad()
    def _embed(self, batches: Sequence[PendingBatch], features: Sequence[Tensor]) -> Tensor:
        """Vectors without dropout, which moves a vector further than a step does."""
        pairs = zip(features, batches, strict=True)
        embedded = (self.head.embed(own + b.shifts, b.layout, b.design) for own, b in pairs)
        return torch.cat([one.vectors for one in embedded])
