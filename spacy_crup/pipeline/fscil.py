"""`fscil_crf_ner`: a CRF that distils its former self (Wang et al., ACL 2022)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.errors import CrupError
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.crf_head import CrfHead
from spacy_crup.nn.distillation import (
    collapsed_divergence,
    relabel,
    relabelled_cross_entropy,
    sequence_distillation,
)
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.settings import FscilSettings
from spacy_crup.pipeline.synthetic import synthesize
from spacy_crup.pipeline.targets import Gold
from spacy_crup.pipeline.teacher import Teacher, widen


class FscilRecognizer(Learner[CrfHead, FscilSettings]):
    """`update` accumulates Eq. 5: distillation on the real data, and on replayed data."""

    head_class = CrfHead

    @property
    def solves_new_labels(self) -> bool:
        return True

    @property
    def _keeps_scores(self) -> bool:
        return super()._keeps_scores and self.settings.protect_old_labels

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        encoder, settings = self.model.encoder, self.settings
        if settings.protect_old_labels and encoder.upper is not None:
            raise CrupError(
                "protect_old_labels = true needs a frozen encoder, but trained_depth is above 0. "
                "Set one of them to false or 0."
            )
        texts = encoder.forward_frozen([gold.words for gold in golds], use_cache=True)
        if not resumed:
            self._open_block()
            self._observe(texts)
        if self.task.teacher is not None and settings.replay_weight:
            slots = [slot for slot in self.plan.old_slots or () if self.head.taught[slot]]
            self.task.synthetic = synthesize(encoder, self.task.teacher, texts, slots, settings)

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        if self.head.blocks[-1].labels != self.table.own_slots(self.plan.labels):
            self._open_block()
        encoder, teacher, synthetic = self.model.encoder, self.task.teacher, self.task.synthetic
        loss = torch.zeros((), device=encoder.device)
        if annotated := [gold for gold in golds if not gold.is_raw]:
            loss = loss + self._real_loss(annotated)
        if teacher is None:
            return loss
        if raw := [gold.words for gold in golds if gold.is_raw]:
            texts = encoder.forward_frozen(raw, use_cache=True)
            loss = loss + self._replay_loss(texts, teacher(encoder, texts).marginals, teacher)
        if synthetic:
            labels = len(synthetic) // self.settings.replay_samples
            drawn = torch.randperm(len(synthetic))[: labels * self.settings.replay_batch]
            batch = [synthetic[index] for index in drawn.tolist()]
            targets = torch.cat([sample.marginals for sample in batch])
            replay = self._replay_loss([sample.text for sample in batch], targets, teacher)
            loss = loss + self.settings.replay_weight * replay
        return loss

    def _real_loss(self, golds: Sequence[Gold]) -> Tensor:
        texts = self.model.encoder.forward_frozen([gold.words for gold in golds], use_cache=True)
        self._observe(texts)
        allowed = self._allowed(golds, self.plan.labels)
        chain = self._student(texts)
        emissions = chain.emissions + self._margins(allowed)
        student = LinearChain(emissions, chain.transitions, chain.layout)
        # A sequence loss cannot weigh words, so mentions get their extra weight word by word.
        log_allowed = student.emissions.log_softmax(dim=1).masked_fill(~allowed, -torch.inf)
        extra = (1 - self._word_weights(allowed)) * log_allowed.logsumexp(dim=1)
        return (self._text_losses(golds, texts, student, allowed).sum() + extra.sum()) / len(golds)

    def _text_losses(
        self,
        golds: Sequence[Gold],
        texts: Sequence[FrozenText],
        student: LinearChain,
        allowed: Tensor,
    ) -> Tensor:
        settings, teacher = self.settings, self.task.teacher
        if teacher is None or settings.real_loss == "likelihood":
            return -student.log_likelihood(allowed)

        former = teacher(self.model.encoder, texts)
        if settings.real_loss == "marginal":
            tags = allowed.shape[1]
            targets = relabel(widen(former.marginals, tags), allowed, teacher.new_tags(tags))
            log_marginals = student.marginals.clamp(min=1e-30).log()
            return student.layout.sum(relabelled_cross_entropy(log_marginals, *targets))

        losses = sequence_distillation(student, former, allowed, count=settings.path_count)
        # A corrected path gives every word one tag, which would teach unannotated words as O.
        partial = torch.tensor([bool(gold.missing or gold.silent_on) for gold in golds])
        if not partial.any():
            return losses
        return torch.where(partial.to(losses.device), -student.log_likelihood(allowed), losses)

    def _replay_loss(
        self, texts: Sequence[FrozenText], targets: Tensor, teacher: Teacher
    ) -> Tensor:
        marginals = self._student(texts).marginals
        tag_count = marginals.shape[1]
        new_tags = teacher.new_tags(tag_count)
        return collapsed_divergence(marginals, widen(targets, tag_count), new_tags).mean()

    def _student(self, texts: Sequence[FrozenText]) -> LinearChain:
        encoder = self.model.encoder
        return self.head(
            encoder.forward_trained(texts, encoder.upper), RaggedLayout.of(texts, encoder.device)
        )

    def _open_block(self) -> None:
        slots = self.table.own_slots(self.plan.labels)
        # Shallow layers hold the word itself, which a few mentions would only memorize.
        few_shot = self.model.encoder.shallow_features if self.plan.few_shot else None
        self.head.open_block(slots, protect=self.settings.protect_old_labels, few_shot=few_shot)

    @torch.no_grad()
    def _observe(self, texts: Sequence[FrozenText]) -> None:
        """Only the first block may move the statistics that every block reads."""
        head, encoder = self.head, self.model.encoder
        if head.settings.hidden_width and len(head.blocks) == 1 and head.standardizer.wants_more:
            head.standardizer.observe(encoder.forward_trained(texts, encoder.upper))
