"""Synthetic texts of the old labels, inverted from the teacher at the frozen boundary.

What is optimized is whatever the frozen layers would have produced: word embeddings if every
layer is trained, as published, and the head's own input if none is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy
import torch
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.settings import Tap
from spacy_crup.encoding.windows import Window
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.fscil.inversion import invert, sample_tags
from spacy_crup.papers.fscil.settings import InversionSettings
from spacy_crup.papers.training.teacher import Teacher

# Texts inverted at once, which bounds the memory of the backward pass.
_CHUNK_TEXTS = 256


@dataclass(frozen=True)
class Synthetic:
    """A synthetic text, the tags that it was made for, and the teacher's view of it."""

    text: FrozenText
    tags: Tensor
    marginals: Tensor


def synthesize(
    teacher: Teacher,
    real_texts: Sequence[FrozenText],
    indices: Sequence[int],
    settings: InversionSettings,
) -> list[Synthetic]:
    """`replay_samples` texts for each label, or with many labels fewer, to bound the cost."""
    encoder = teacher.encoder
    space = _InputSpace(encoder, teacher, real_texts)
    total = settings.replay_samples * min(len(indices), settings.replay_labels)
    turns = cycle(indices[turn] for turn in torch.randperm(len(indices)).tolist())
    lengths = (settings.inversion_length, settings.inversion_entity_length)
    wanted = [sample_tags(index, *lengths).to(encoder.device) for index in islice(turns, total)]
    chunks = (wanted[start : start + _CHUNK_TEXTS] for start in range(0, len(wanted), _CHUNK_TEXTS))
    return [text for chunk in chunks for text in _invert_chunk(space, chunk, settings)]


class _InputSpace:
    """Rows of inputs: a word's boundary state, if layers are trained, then its frozen features."""

    @torch.no_grad()
    def __init__(self, encoder: Encoder, teacher: Teacher, texts: Sequence[FrozenText]) -> None:
        self.encoder, self.teacher = encoder, teacher
        texts = [encoder.with_boundaries(text) for text in texts]
        features = torch.cat([text.features for text in texts]).to(encoder.device, torch.float32)
        self.feature_width = features.shape[1]
        self.real_inputs = features
        # The paper matches every second layer.
        self.matched_taps = []
        if teacher.upper is not None:
            highest = max(tap.state for tap in encoder.trained_taps)
            states = range(highest, encoder.boundary, -2)
            self.matched_taps = [Tap(state, first_piece=True) for state in states]
            boundaries = [
                row[window.first_pieces]
                for text in texts
                for window, row in zip(text.windows, text.boundaries, strict=True)
            ]
            self.real_inputs = torch.cat([torch.cat(boundaries).to(features), features], dim=1)
            row = texts[0].boundaries[0].to(features)
            self.prefix = row[: len(encoder.wordpieces.prefix)]
            self.suffix = row[len(row) - len(encoder.wordpieces.suffix) :]
        self.real_states = self.run(texts, RaggedLayout.of(texts, encoder.device))[1]

    def start(self, layout: RaggedLayout, settings: InversionSettings) -> Tensor:
        if settings.inversion_start == "noise":
            shape = (len(layout.texts), self.real_inputs.shape[1])
            return settings.inversion_noise * torch.randn(shape, device=layout.device)
        offsets = torch.randint(len(self.real_inputs), (len(layout),), device=layout.device)
        return self.real_inputs[(offsets[layout.texts] + layout.positions) % len(self.real_inputs)]

    def as_texts(self, inputs: Tensor, layout: RaggedLayout) -> list[FrozenText]:
        """Each synthetic word is one piece, and a text is wrapped in real special tokens."""
        if self.teacher.upper is None:
            return [FrozenText(features) for features in inputs.split(layout.lengths)]
        texts = []
        for rows in inputs.split(layout.lengths):
            boundary, features = rows.split([self.encoder.hidden_width, self.feature_width], dim=1)
            wrapped = torch.cat([self.prefix, boundary, self.suffix])
            pieces, sizes = numpy.zeros(len(wrapped), dtype=int), numpy.ones(len(rows), dtype=int)
            texts.append(FrozenText(features, [Window(pieces, len(self.prefix), sizes)], [wrapped]))
        return texts

    def run(
        self, texts: Sequence[FrozenText], layout: RaggedLayout
    ) -> tuple[LinearChain, list[Tensor]]:
        """The teacher's distribution, and the states that should look real."""
        encoder, upper = self.encoder, self.teacher.upper
        features = encoder.forward_trained(texts, None)
        states = [features] if self.feature_width else []
        if upper is not None:
            taps = [*encoder.trained_taps, *self.matched_taps]
            columns = encoder.run_upper(texts, upper, taps).split(encoder.hidden_width, dim=1)
            features = torch.cat([*columns[: len(encoder.trained_taps)], features], dim=1)
            states += columns[len(encoder.trained_taps) :]
        return self.teacher.head(features, layout), states


def _invert_chunk(
    space: _InputSpace, wanted: Sequence[Tensor], settings: InversionSettings
) -> list[Synthetic]:
    layout = RaggedLayout.of(wanted, space.encoder.device)
    inputs = invert(
        lambda inputs: space.run(space.as_texts(inputs, layout), layout),
        space.start(layout, settings),
        torch.cat(list(wanted)),
        space.real_states,
        settings,
    )
    with torch.no_grad():
        texts = space.as_texts(inputs, layout)
        chain, _ = space.run(texts, layout)
    return list(map(Synthetic, texts, wanted, chain.marginals.split(layout.lengths)))
