"""`crup_ner`: contrastive learning with drift-compensated prototypes (Liu et al., AAAI 2024)."""

import math
from collections import Counter
from collections.abc import Sequence

import torch
from spacy.language import Language
from thinc.api import Model, Optimizer
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.nn.augmentation import random_deletion, random_swap
from spacy_crup.nn.distillation import marginals_around, relabel
from spacy_crup.nn.posterior import Design
from spacy_crup.nn.prototype_head import PrototypeHead
from spacy_crup.nn.prototypes import NO_CLASS, Step, update_rule
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.replay import replay_needs, replay_shifts
from spacy_crup.nn.tags import OUTSIDE
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.objectives import EmbeddedBatch, Objective
from spacy_crup.pipeline.planning import Planner
from spacy_crup.pipeline.settings import CrupSettings
from spacy_crup.pipeline.sittings import Sittings
from spacy_crup.pipeline.targets import Gold, in_gold_entity
from spacy_crup.pipeline.task import PendingBatch, TaskPlan
from spacy_crup.pipeline.teacher import widen


class CrupRecognizer(Learner[PrototypeHead, CrupSettings]):
    """`update` is the paper's learning module, and `finish_update` its updating module."""

    head_class = PrototypeHead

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
        head, settings, is_first = self.head, self.settings, not self.plan.old_slots
        classes = torch.cat([batch.classes for batch in batches])
        features = self._features(batches)
        before = self._embed(batches, features)
        super().finish_update(sgd)
        if is_first and head.standardizer.wants_more:
            head.standardizer.observe(torch.cat(features))
        if self.model.encoder.upper is not None:
            features = self._features(batches)
        # O is new in every task. Left to BSDC, it goes stale and loses to the new class's mean.
        step = Step(before, self._embed(batches, features), classes, self._new_tags(outside=True))
        update_rule(settings.prototype_update, settings.prototype_memory)(head.prototypes, step)
        head.feature_means.absorb(torch.cat(features), classes, memory=settings.replay_memory)

    @property
    def _repeats_texts(self) -> bool:
        return not self.settings.augment

    def _solves_from_prior(self) -> bool:
        """A few mentions would teach the network little, and wear down the labels that it has."""
        is_later = bool(self.settings.solved_mentions and self.plan.old_slots)
        return is_later and self._solves_known_labels()

    def _solves_known_labels(self) -> bool:
        """A correction is solved. More data than that goes to the network, which outgrows it."""
        return self.plan.few_shot and super()._solves_known_labels()

    def _calibrate(self, sittings: Sittings, golds: Sequence[Gold]) -> None:
        """A new label is also solved from the prior, which counts more the scarcer it is."""
        halving, names = self.settings.solved_mentions, self.table.names
        mentions = Counter(label for gold in golds for _, _, label in gold.entities)
        shares = {
            slot: halving / (halving + mentions[names[slot]])
            for slot in self.table.own_slots(self.plan.labels)
            if mentions[names[slot]] and slot not in (self.plan.old_slots or ())
        }
        if not (halving and shares and self.find_prior()):
            super()._calibrate(sittings, golds)
            return
        sittings.blend(golds, self.plan.labels, shares)
        for slot, share in shares.items():
            self.head.network_shares[slot] = 1 - share

    def _plan(self, planner: Planner, labels: Sequence[str], golds: Sequence[Gold]) -> TaskPlan:
        # Weight on a new label also pushes down the old ones like it, and over tasks that adds up.
        limit = self.settings.max_later_mention_weight if self._taught_slots() else math.inf
        caution = self.settings.max_caution
        return planner.plan(labels, golds, max_mention_weight=limit, max_caution=caution)

    @torch.no_grad()
    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        encoder, words = self.model.encoder, [gold.words for gold in golds]
        if not (resumed or self.plan.old_slots):
            texts = encoder.forward_frozen(words, use_cache=True)
            self.head.standardizer.observe(encoder.forward_trained(texts, encoder.upper))
        elif self.task.teacher is not None and self.plan.words and self._replayed_slots():
            tags = self.task.teacher(encoder, encoder.forward_frozen(words, use_cache=True)).argmax
            # The teacher takes much of a new label for old ones, and those are no examples of them.
            free = ~in_gold_entity(self._allowed(golds, self.plan.labels))
            found = tags[free].bincount(minlength=len(self.head.taught_tags))[1::2]
            mentions = found * self.plan.words / len(tags)
            self.task.replay_needs = replay_needs(mentions, halving=self.settings.replay_halving)

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        for slot in self.table.own_slots({label for gold in golds for label in gold.labels}):
            self.head.restore_share(slot)
        head, settings, batch = self.head, self.settings, self._forward(golds)
        weight = settings.distance_weight
        loss = (1 - weight) * self.crup_loss(head, batch, settings)
        if weight:
            return loss + weight * self.distance_loss(head, batch, settings)
        if head.corrections is not None and settings.objective == "contrastive":
            # The network is left to Eq. 8, which cannot reach the residual classifier.
            detached = batch._replace(embedded=batch.embedded.detach())
            return loss + self.distance_loss(head, detached, settings)
        return loss

    def _forward(self, golds: Sequence[Gold]) -> EmbeddedBatch:
        """Embed a batch, give its words targets, and leave it pending for `finish_update`."""
        encoder = self.model.encoder
        texts, allowed = self._views(golds)
        layout = RaggedLayout.of(texts, encoder.device)
        features = encoder.forward_trained(texts, encoder.upper)
        shifts = self._replay(features.detach(), layout, allowed)
        shifted = features + shifts
        # The prior is frozen, so one pass serves the student, the teacher and `finish_update`.
        design = self.head.read(shifted, layout)
        targets = self._relabel(texts, layout, shifted, shifts, design, allowed)
        classes = self._classes(*targets)
        # Replayed words show how old classes drift, but must not define them.
        real_classes = classes.masked_fill(shifts.any(dim=1), NO_CLASS)
        self.task.pending.append(PendingBatch(texts, layout, shifts, design, real_classes))
        return EmbeddedBatch(
            self.head.embed(shifted, layout, design),
            layout,
            classes,
            real_classes,
            targets,
            self._word_weights(allowed),
            self._margins(allowed) + self.head.linear_scores(design),
            has_old_classes=bool(self.plan.old_slots),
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

    def _replayed_slots(self) -> list[int]:
        if not (self.settings.relabel and self.settings.replay_share):
            return []
        annotated, shares = self.table.slots(self.plan.labels), self.head.network_shares
        return [
            slot for slot in self.plan.old_slots or () if slot not in annotated and shares[slot]
        ]

    def _replay(self, features: Tensor, layout: RaggedLayout, allowed: Tensor) -> Tensor:
        if not (slots := self._replayed_slots()):
            return torch.zeros_like(features)
        shares = features.new_zeros(self.head.label_count)
        shares[slots] = self.settings.replay_share / len(slots)
        return replay_shifts(
            features,
            layout,
            movable=~in_gold_entity(allowed),
            means=self.head.feature_means,
            shares=shares * self.task.replay_needs,
            pulls=self.settings.replay_pull,
        )

    @torch.no_grad()
    def _relabel(
        self,
        texts: Sequence[FrozenText],
        layout: RaggedLayout,
        shifted: Tensor,
        shifts: Tensor,
        design: Design | None,
        allowed: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Soft targets: the gold, and the teacher's probabilities where the gold is silent."""
        tag_count, teacher = allowed.shape[1], self.task.teacher
        if teacher is None or not self.settings.relabel:
            all_outside = widen(shifted.new_ones(len(shifted), 1), tag_count)
            return relabel(all_outside, allowed, torch.ones_like(allowed[0]))
        if teacher.upper is not None:
            shifted = self.model.encoder.forward_trained(texts, teacher.upper) + shifts
            design = None
        chain = teacher.head(shifted, layout, design)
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
