"""Words to features, in two stages: frozen layers that run once, then any that are trained."""

import copy
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from spacy_crup.encoding.batch import WindowBatch
from spacy_crup.encoding.cache import SHARED_CACHE, FrozenText, MemoryCache, key_of
from spacy_crup.encoding.settings import SMALLEST_WINDOW, EncoderSettings, Tap
from spacy_crup.encoding.stack import Stack, find_layers
from spacy_crup.encoding.windows import Window, cut_windows, pack_batches
from spacy_crup.encoding.words import SHAPE_WIDTH, Wordpieces, shape_of
from spacy_crup.errors import CrupError

Words = Sequence[str]
#: Pieces, their mask and the states wanted, to those states.
Runner = Callable[[Tensor, Tensor, Collection[int]], Mapping[int, Tensor]]

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and a child that waits for them hangs for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Encoder:
    """Features are the trained taps, then the frozen taps, then the word shapes."""

    def __init__(self, transformer: Any, tokenizer: Any, settings: EncoderSettings) -> None:
        self.settings = settings
        self.wordpieces = Wordpieces(tokenizer)
        self.depth: int = transformer.config.num_hidden_layers
        self.hidden_width: int = transformer.config.hidden_size
        self.window = min(settings.window, _longest_input(transformer))
        self.cache = MemoryCache(settings.cache_megabytes)

        taps = settings.taps(self.depth)
        self.width = len(taps) * self.hidden_width + settings.word_shapes * SHAPE_WIDTH
        self.boundary = settings.frozen_layers(self.depth)
        highest = max(tap.state for tap in taps)
        trains = self.boundary < highest
        # With no frozen layer, the boundary is the word embeddings, and state 0 lies above it.
        self.trained_taps = [
            tap for tap in taps if trains and (tap.state > self.boundary or not self.boundary)
        ]
        self.frozen_taps = [tap for tap in taps if tap not in self.trained_taps]

        layers = find_layers(transformer)
        if trains and len(layers) < self.depth:
            raise CrupError("This encoder's layers share weights. Use trained_depth = 0.")
        transformer.requires_grad_(settings.train_embeddings)
        layers[self.boundary : highest].requires_grad_(True)
        self.lower = Stack(transformer)
        self.run_lower: Runner = self.lower
        self.upper = Stack(transformer, start=self.boundary) if trains else None

    @property
    def device(self) -> torch.device:
        return next(self.lower.parameters()).device

    def snapshot(self) -> Stack | None:
        """The trained layers as they are now, for a teacher. Frozen weights are shared."""
        if self.upper is None:
            return None
        frozen = {
            id(weight): weight for weight in self.upper.parameters() if not weight.requires_grad
        }
        return copy.deepcopy(self.upper, frozen).requires_grad_(False).eval()

    def freeze(self, texts: Sequence[Words], *, remember: bool = False) -> list[FrozenText]:
        """Run the frozen layers on texts of one word or more, unless a cache has them."""
        cache = SHARED_CACHE.get() or (self.cache if remember else None)
        if cache is None:
            return self._run_frozen(texts)
        keys = [key_of(words, self.fingerprint) for words in texts]
        found = {key: text for key in keys if (text := cache.get(key)) is not None}
        missing = {key: words for key, words in zip(keys, texts, strict=True) if key not in found}
        for key, text in zip(missing, self._run_frozen(list(missing.values())), strict=True):
            found[key] = text.compact()
            cache.put(key, found[key])
        return [found[key] for key in keys]

    def finish(self, texts: Sequence[FrozenText], upper: Stack | None) -> Tensor:
        """All features (words, width), through `upper`: this encoder's own, or a snapshot."""
        frozen = torch.cat([text.features for text in texts]).to(self.device, torch.float32)
        if upper is None:
            return frozen
        return torch.cat([self.run_upper(texts, upper, self.trained_taps), frozen], dim=1)

    def run_upper(self, texts: Sequence[FrozenText], upper: Stack, taps: Sequence[Tap]) -> Tensor:
        """`taps` above the boundary, side by side: (words, taps * hidden width)."""
        windows = [window for text in texts for window in text.windows]
        boundaries = [states for text in texts for states in text.boundaries]
        features: dict[int, Tensor] = {}
        for indices in pack_batches(windows, self.device.type):
            batch = self._batch([windows[index] for index in indices])
            inputs = batch.pieces
            if boundaries:
                rows = [boundaries[index].to(self.device, torch.float32) for index in indices]
                inputs = nn.utils.rnn.pad_sequence(rows, batch_first=True)
            with self._precision():
                states = upper(inputs, batch.mask, {tap.state for tap in taps})
            features.update(zip(indices, _pool(batch, states, taps), strict=True))
        return torch.cat([features[index] for index in range(len(windows))])

    def with_boundaries(self, text: FrozenText) -> FrozenText:
        """`text` with its boundary states even if they are only word embeddings, never cached."""
        if text.boundaries or not text.windows:
            return text
        pieces = [torch.from_numpy(window.pieces).to(self.device) for window in text.windows]
        return replace(text, boundaries=[self.lower.embed(row).detach() for row in pieces])

    @torch.no_grad()
    def _run_frozen(self, texts: Sequence[Words]) -> list[FrozenText]:
        windows_by_text = [self.cut(words) for words in texts]
        windows = [window for group in windows_by_text for window in group]
        keeps_boundary = self.upper is not None and self.boundary > 0
        wanted = {tap.state for tap in self.frozen_taps}
        wanted |= {self.boundary} if keeps_boundary else set()

        features: dict[int, Tensor] = {}
        boundaries: dict[int, Tensor] = {}
        for indices in pack_batches(windows, self.device.type):
            batch = self._batch([windows[index] for index in indices])
            with self._precision():
                states = self.run_lower(batch.pieces, batch.mask, wanted) if wanted else {}
            features.update(zip(indices, _pool(batch, states, self.frozen_taps), strict=True))
            if keeps_boundary:
                rows = zip(indices, states[self.boundary], batch.lengths, strict=True)
                boundaries.update((index, row[:length]) for index, row, length in rows)

        frozen = []
        numbers = iter(range(len(windows)))
        for words, own_windows in zip(texts, windows_by_text, strict=True):
            own = list(islice(numbers, len(own_windows)))
            joined = torch.cat([features.pop(index) for index in own])
            if self.settings.word_shapes:
                joined = torch.cat([joined, joined.new_tensor(list(map(shape_of, words)))], dim=1)
            own_boundaries = [boundaries[index] for index in own if keeps_boundary]
            frozen.append(FrozenText(joined, own_windows if self.upper else (), own_boundaries))
        return frozen

    def cut(self, words: Words) -> list[Window]:
        pieces = self.wordpieces
        return cut_windows(
            pieces.split(words), size=self.window, prefix=pieces.prefix, suffix=pieces.suffix
        )

    def _batch(self, windows: Sequence[Window]) -> WindowBatch:
        return WindowBatch(windows, padding=self.wordpieces.padding, device=self.device)

    def _precision(self) -> torch.autocast:
        # bfloat16 has float32's range, so its gradients need no scaling.
        enabled = (
            self.settings.mixed_precision
            and self.device.type == "cuda"
            and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        return torch.autocast("cuda", dtype=torch.bfloat16, enabled=enabled)

    @cached_property
    def fingerprint(self) -> bytes:
        """Tells apart encoders whose frozen stages differ, in a cache that they share."""
        stage = (self.frozen_taps, self.boundary, self.window, self.settings.word_shapes)
        digest = blake2b(repr((stage, type(self.run_lower).__name__)).encode())
        for weight in self.lower.parameters():
            if not weight.requires_grad:
                digest.update(weight.flatten()[-64:].cpu().numpy().tobytes())
        return digest.digest()


def _pool(batch: WindowBatch, states: Mapping[int, Tensor], taps: Sequence[Tap]) -> list[Tensor]:
    """Each window's words, with the taps side by side."""
    columns = [
        (batch.first_pieces if tap.first_piece else batch.mean_pieces)(states[tap.state])
        for tap in taps
    ]
    nothing = torch.zeros(sum(batch.word_counts), 0, device=batch.mask.device)
    return list(torch.cat([nothing, *columns], dim=1).split(batch.word_counts))


def _longest_input(transformer: Any) -> int:
    """By the model's own account, since some tokenizers report no limit."""
    positions = getattr(transformer.config, "max_position_embeddings", 512)
    table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
    # RoBERTa and its kin number positions from after the padding index.
    padding = getattr(table, "padding_idx", None)
    reserved = 0 if padding is None else padding + 1
    if positions - reserved < SMALLEST_WINDOW:
        raise CrupError(
            f"The encoder takes {positions - reserved} pieces at most, "
            f"and at least {SMALLEST_WINDOW} are needed."
        )
    return positions - reserved
