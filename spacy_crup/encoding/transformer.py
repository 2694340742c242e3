"""An encoder that runs a Hugging Face model in torch, and can train its upper layers."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import torch

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.encoding.encoder import BatchStates, Encoder
from spacy_crup.encoding.pretrained import restore_epsilon
from spacy_crup.encoding.settings import SMALLEST_WINDOW, EncoderSettings
from spacy_crup.encoding.stack import Stack, find_layers
from spacy_crup.encoding.windows import Window
from spacy_crup.encoding.words import Vocabulary, Wordpieces
from spacy_crup.errors import CrupError


class TransformerEncoder(Encoder):
    def __init__(self, transformer: Any, tokenizer: Any, settings: EncoderSettings) -> None:
        restore_epsilon(transformer)
        layers = find_layers(transformer)
        super().__init__(
            Wordpieces(Vocabulary.of(tokenizer)),
            settings,
            depth=transformer.config.num_hidden_layers,
            hidden_width=transformer.config.hidden_size,
            longest_input=_longest_input(transformer),
        )
        highest, self.boundary = self.boundary, settings.frozen_layers(self.depth)
        if self.boundary < highest and len(layers) < self.depth:
            raise CrupError("This encoder's layers share weights. Use trained_depth = 0.")
        transformer.requires_grad_(settings.train_embeddings)
        layers[self.boundary : highest].requires_grad_(True)
        self.lower = Stack(transformer)
        if self.boundary < highest:
            self.upper = Stack(transformer, start=self.boundary)
            # With no frozen layer, the boundary is the word embeddings, and state 0 lies above it.
            self.frozen_taps = [
                tap for tap in self.taps if self.boundary and tap.state <= self.boundary
            ]
            self.trained_taps = [tap for tap in self.taps if tap not in self.frozen_taps]

    @property
    def device(self) -> torch.device:
        return self.lower.transformer.get_input_embeddings().weight.device

    @cached_property
    def fingerprint(self) -> bytes:
        config = self.lower.transformer.config.to_json_string()
        digest = sha256(repr((self.frozen_taps, self.boundary, self._reading, config)).encode())
        for weight in self.lower.parameters():
            if not weight.requires_grad:
                digest.update(weight.flatten().cpu().numpy().data)
        return digest.digest()

    def run_lower(self, windows: Sequence[Window], wanted: set[int]) -> Iterator[BatchStates]:
        for indices, batch in self._batches(windows):
            with self._precision():
                states = self.lower(batch.pieces, batch.mask, wanted)
            yield indices, batch, states

    def snapshot(self) -> Stack | None:
        if self.upper is None:
            return None
        shared = {
            id(weight): weight for weight in self.upper.parameters() if not weight.requires_grad
        }
        return copy.deepcopy(self.upper, shared).requires_grad_(False).eval()

    def with_boundaries(self, text: FrozenText) -> FrozenText:
        if text.boundaries or not text.windows:
            return text
        pieces = [torch.from_numpy(window.pieces).to(self.device) for window in text.windows]
        return replace(text, boundaries=[self.lower.embed(row).detach() for row in pieces])


def first_position(transformer: Any) -> int:
    """RoBERTa and its kin number positions from after the padding index."""
    table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


def _longest_input(transformer: Any) -> int:
    """By the model's own account, since some tokenizers report no limit."""
    positions = getattr(transformer.config, "max_position_embeddings", 512)
    longest = positions - first_position(transformer)
    if longest < SMALLEST_WINDOW:
        raise CrupError(
            f"The encoder takes {longest} pieces at most, "
            f"and at least {SMALLEST_WINDOW} are needed."
        )
    return longest
