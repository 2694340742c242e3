"""Adversarial self-supervised data-free distillation (Ma et al. 2020), as synthetic replay."""

from collections.abc import Sequence

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from benchmarks.baselines.distillation import ExtendNer
from benchmarks.baselines.network import TaggerNetwork
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.fscil.distillation import collapsed_divergence
from spacy_crup.papers.fscil.inversion import sample_tags
from spacy_crup.pipeline.gold import Gold

_LONGEST_TEXT = 8
_LONGEST_ENTITY = 4


class AsDfdNetwork(TaggerNetwork):
    """A tagger that also guesses a masked word's features from its neighbours."""

    def __init__(self, feature_width: int, hidden_width: int) -> None:
        super().__init__(feature_width, hidden_width)
        self.mask_predictor = nn.Linear(self.width, feature_width)

    def mask_loss(self, inputs: Tensor, layout: RaggedLayout) -> Tensor:
        """The cosine distance of that guess, for a random word of each standardized text."""
        places = torch.tensor([int(torch.randint(length, ())) for length in layout.lengths])
        masked = layout.positions == places.to(inputs.device)[layout.texts]
        hidden = self.embed(self.restore_scale(inputs * ~masked[:, None]), layout)
        guesses = self.mask_predictor(hidden[masked])
        return 1 - nn.functional.cosine_similarity(guesses, inputs[masked]).mean()


class AsDfd(ExtendNer):
    """Its synthetic texts never meet real ones: they are made hard for the student instead."""

    class Options(ExtendNer.Options):
        replay_weight: NonNegativeFloat = 1.0
        samples: PositiveInt = 10
        renew_every: PositiveInt = 20
        inversion_noise: PositiveFloat = 1.0
        inversion_steps: NonNegativeInt = 10
        inversion_rate: PositiveFloat = 0.1
        adversarial_weight: NonNegativeFloat = 1.0

    options: Options
    network: AsDfdNetwork
    network_class = AsDfdNetwork

    def train(self, golds: Sequence[Gold], labels: Sequence[str]) -> int:
        self._old_types, self._steps = len(self.labels) - len(labels), 0
        return super().train(golds, labels)

    def loss(self, texts: Sequence[Words], allowed: Tensor, word_weights: Tensor) -> Tensor:
        loss = super().loss(texts, allowed, word_weights)
        if self.teacher is None or not self.options.replay_weight:
            return loss
        if self._steps % self.options.renew_every == 0:
            self._synthetic = self.construct(self.teacher.network, self._old_types)
        self._steps += 1
        inputs, layout, _ = self._synthetic
        features = self.network.restore_scale(inputs)
        with torch.no_grad():
            old = self.teacher.network(features, layout).softmax(dim=1)
        student = self.network(features, layout).softmax(dim=1)
        is_new = torch.arange(student.shape[1], device=old.device) >= old.shape[1]
        targets = nn.functional.pad(old, (0, int(is_new.sum())))
        replay = collapsed_divergence(student, targets, is_new).mean()
        return loss + self.options.replay_weight * (replay + self.network.mask_loss(inputs, layout))

    def construct(self, teacher: TaggerNetwork, types: int) -> tuple[Tensor, RaggedLayout, Tensor]:
        """Standardized texts, their layout, and the tags that the teacher should find in them."""
        options, device = self.options, self.encoder.device
        labels = list(range(types)) * options.samples
        wanted = [sample_tags(label, _LONGEST_TEXT, _LONGEST_ENTITY) for label in labels]
        tags, layout = torch.cat(wanted).to(device), RaggedLayout.of(wanted, device)
        inputs = options.inversion_noise * torch.randn(len(tags), self.encoder.width, device=device)
        optimizer = torch.optim.Adam([inputs.requires_grad_()], options.inversion_rate)
        for _ in range(options.inversion_steps):
            loss = nn.functional.cross_entropy(teacher(teacher.restore_scale(inputs), layout), tags)
            loss = loss - options.adversarial_weight * self.network.mask_loss(inputs, layout)
            # `backward` would leave gradients on the student's weights too.
            (inputs.grad,) = torch.autograd.grad(loss, inputs)
            optimizer.step()
        return inputs.detach(), layout, tags
