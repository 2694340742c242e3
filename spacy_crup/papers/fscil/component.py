"""`fscil_crf_ner`: a CRF that distils its former self (Wang et al., ACL 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.errors import CrupError
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.fscil.distillation import collapsed_divergence, sequence_distillation
from spacy_crup.papers.fscil.head import CrfHead
from spacy_crup.papers.fscil.settings import FscilSettings
from spacy_crup.papers.fscil.synthetic import Synthetic, synthesize
from spacy_crup.papers.training.component import GradientLearner, GradientTask
from spacy_crup.papers.training.secrecy import draw_in_secret
from spacy_crup.papers.training.teacher import Teacher, widen
from spacy_crup.pipeline.gold import Gold, sample_of


@dataclass
class FscilTask(GradientTask):
    #: The texts that were inverted from the teacher.
    synthetic: Sequence[Synthetic] = ()


class FscilRecognizer(GradientLearner):
    """`update` accumulates Eq. 5: distillation on the real data, and on replayed data."""

    architecture = "spacy_crup.CrfTagger.v2"
    head_class, task_class = CrfHead, FscilTask
    head: CrfHead
    task: FscilTask
    settings: FscilSettings

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        """Add the task's block, and invert the teacher for texts of its labels (Algorithm 1)."""
        settings = self.settings
        if settings.protect_old_labels and self.model.encoder.upper is not None:
            raise CrupError(
                "protect_old_labels = true needs a frozen encoder, but trained_depth is above 0. "
                "Set one of them to false or 0."
            )
        super()._set_up(golds, resumed=resumed)
        if not (resumed and self.head.blocks):
            self._open_block(golds)
        if self.task.teacher is not None and settings.replay_weight:
            old = [index for index in self.plan.old_indices or () if self.head.taught[index]]
            texts = self._encode(sample_of(golds))
            self.task.synthetic = synthesize(self.task.teacher, texts, old, settings)

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        if self.head.blocks[-1].labels != self.table.own_indices(self.plan.labels):
            self._open_block(golds)
        teacher, synthetic = self.task.teacher, self.task.synthetic
        loss = torch.zeros((), device=self.model.encoder.device)
        if annotated := [gold for gold in golds if not gold.is_raw]:
            loss = self._real_loss(annotated) + self._regularizer() / self.plan.text_count
        if teacher is None:
            return loss
        if raw := self._encode([gold for gold in golds if gold.is_raw]):
            loss = loss + self._replay_loss(raw, teacher(raw).marginals, teacher)
        if synthetic:
            labels = len(synthetic) // self.settings.replay_samples
            drawn = torch.randperm(len(synthetic))[: labels * self.settings.replay_batch]
            batch = [synthetic[index] for index in drawn.tolist()]
            targets = torch.cat([sample.marginals for sample in batch])
            replay = self._replay_loss([sample.text for sample in batch], targets, teacher)
            loss = loss + self.settings.replay_weight * replay
        return loss

    def _real_loss(self, golds: Sequence[Gold]) -> Tensor:
        """The mean loss of annotated texts."""
        texts = self._encode(golds)
        allowed = self._allowed(golds, self.plan.labels)
        chain = self._student(texts)
        student = chain.with_emissions(chain.emissions + self._margins(allowed))
        # A sequence loss cannot weigh words, so mentions get their extra weight word by word.
        log_allowed = student.local_log_marginals().masked_fill(~allowed, -torch.inf)
        extra = (1 - self._word_weights(allowed)) * log_allowed.logsumexp(dim=1)
        return (self._text_losses(golds, texts, student, allowed).sum() + extra.sum()) / len(golds)

    def _text_losses(
        self,
        golds: Sequence[Gold],
        texts: Sequence[FrozenText],
        student: LinearChain,
        allowed: Tensor,
    ) -> Tensor:
        """Eq. 1-3, or in the first task the likelihood of the annotation: (texts,)."""
        if (teacher := self.task.teacher) is None:
            return -student.log_likelihood(allowed)
        count = self.settings.path_count
        losses = sequence_distillation(student, teacher(texts), allowed, count=count)
        # A corrected path gives every word one tag, which would teach unannotated words as O.
        partial = allowed.new_tensor([bool(gold.missing or gold.silent_on) for gold in golds])
        if not partial.any():
            return losses
        return torch.where(partial, -student.log_likelihood(allowed), losses)

    def _replay_loss(
        self, texts: Sequence[FrozenText], targets: Tensor, teacher: Teacher
    ) -> Tensor:
        """Eq. 4: the mean divergence from the teacher's marginals, with the new labels as O."""
        marginals = self._student(texts).marginals
        tag_count = marginals.shape[1]
        new_tags = teacher.new_tags(tag_count)
        return collapsed_divergence(marginals, widen(targets, tag_count), new_tags).mean()

    def _encode(self, golds: Sequence[Gold]) -> list[FrozenText]:
        return self.model.encoder.forward_frozen([gold.words for gold in golds], use_cache=True)

    def _student(self, texts: Sequence[FrozenText]) -> LinearChain:
        encoder = self.model.encoder
        return self.head(
            encoder.forward_trained(texts, encoder.upper), RaggedLayout.of(texts, encoder.device)
        )

    def _open_block(self, golds: Sequence[Gold]) -> None:
        head, indices = self.head, self.table.own_indices(self.plan.labels)
        scored = [block.labels for block in (head.imported, *head.blocks) if block is not None]
        head.open_block(indices, protect=self.settings.protect_old_labels)
        block = head.blocks[-1]
        if block.network is not None:
            draw_in_secret(block.network, golds)
        elif self.model.encoder.upper is not None:
            # At a rate that suits the encoder, zeros would stay near zero and pass it no gradient.
            draw_in_secret(block.output, golds)
            block.silence(set().union(*scored))
