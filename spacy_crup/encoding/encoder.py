"""Words to features, in two stages: frozen layers that run once, then any that are trained."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy
import torch
from torch import Tensor, nn

from spacy_crup.encoding.batch import WindowBatch
from spacy_crup.encoding.cache import FrozenText, MemoryCache, key_of
from spacy_crup.encoding.settings import EncoderSettings, Tap
from spacy_crup.encoding.stack import Stack
from spacy_crup.encoding.windows import Window, cut_passages, cut_windows, pack_batches
from spacy_crup.encoding.words import SHAPE_WIDTH, Wordpieces, shapes_of

Words = Sequence[str]
#: The indices of a batch's windows, the batch, and its states (windows, pieces, width).
BatchStates = tuple[list[int], WindowBatch, Mapping[int, Tensor]]

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and a child that waits for them hangs for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Encoder(ABC):
    """Features are the trained taps, then the frozen taps, then the word shapes.

    Subclasses run the frozen layers. One that trains layers also sets `upper`, `boundary` and the
    two lists of taps.
    """

    def __init__(
        self,
        wordpieces: Wordpieces,
        settings: EncoderSettings,
        *,
        depth: int,
        hidden_width: int,
        longest_input: int,
    ) -> None:
        self.wordpieces = wordpieces
        self.settings = settings
        self.depth = depth
        self.hidden_width = hidden_width
        self.longest_input = longest_input
        self.window = min(settings.window, longest_input)
        self.cache = MemoryCache(settings.cache_megabytes)

        self.taps = settings.taps(depth)
        self.width = len(self.taps) * hidden_width + settings.word_shapes * SHAPE_WIDTH
        self.boundary = max(tap.state for tap in self.taps)
        self.frozen_taps = self.taps
        self.trained_taps: list[Tap] = []
        self.upper: Stack | None = None

    @property
    @abstractmethod
    def device(self) -> torch.device:
        """Where the features are put."""

    @cached_property
    @abstractmethod
    def fingerprint(self) -> bytes:
        """Tells apart encoders whose frozen stages differ."""

    @property
    def _reading(self) -> tuple[object, ...]:
        """What decides a word's features besides the weights and the taps."""
        settings = self.settings
        cutting = (self.wordpieces.vocabulary, self.window, settings.passage)
        return (*cutting, settings.word_shapes, settings.join_characters)

    @abstractmethod
    def run_lower(self, windows: Sequence[Window], wanted: set[int]) -> Iterator[BatchStates]:
        """Batch by batch, the `wanted` states, none of them above the boundary."""

    @abstractmethod
    def snapshot(self) -> Stack | None:
        """The trained layers as they are now, for a teacher."""

    def with_boundaries(self, text: FrozenText) -> FrozenText:
        """`text` with its boundary states even if they are only word embeddings, never cached."""
        return text

    def cut(self, words: Words) -> list[Window]:
        wordpieces, least = self.wordpieces, self.settings.passage
        split = wordpieces.split_joined if self.settings.join_characters else wordpieces.split
        pieces = split(words)
        marks = {"prefix": wordpieces.prefix, "suffix": wordpieces.suffix}
        sizes = list(map(len, pieces))
        passages = cut_passages(words, sizes, least=least) if least else [slice(None)]
        windows = (cut_windows(pieces[one], size=self.window, **marks) for one in passages)
        return list(chain.from_iterable(windows))

    def forward_frozen(
        self, texts: Sequence[Words], *, use_cache: bool = False
    ) -> list[FrozenText]:
        """Run the frozen layers on texts of one word or more, or take them from the cache."""
        if not use_cache:
            return self._run_frozen(texts)
        return self.cache.fetch(list(map(key_of, texts)), texts, self._run_frozen)

    def forward_trained(self, texts: Sequence[FrozenText], upper: Stack | None) -> Tensor:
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
        for indices, batch in self._batches(windows):
            inputs = batch.pieces
            if boundaries:
                rows = [boundaries[index].to(self.device, torch.float32) for index in indices]
                inputs = nn.utils.rnn.pad_sequence(rows, batch_first=True)
            with self._precision():
                states = upper(inputs, batch.mask, {tap.state for tap in taps})
            pooled = batch.pool(states, taps).split(batch.word_counts)
            features.update(zip(indices, pooled, strict=True))
        return torch.cat([features[index] for index in range(len(windows))])

    @torch.no_grad()
    def _run_frozen(self, texts: Sequence[Words]) -> list[FrozenText]:
        if not texts:
            return []
        windows_by_text = [self.cut(words) for words in texts]
        windows = list(chain.from_iterable(windows_by_text))
        keeps_boundary = self.upper is not None and self.boundary > 0
        wanted = {tap.state for tap in self.frozen_taps}
        wanted |= {self.boundary} if keeps_boundary else set()

        starts = numpy.cumsum([0, *(len(window.word_sizes) for window in windows)])
        frozen_width = self.width - len(self.trained_taps) * self.hidden_width
        features = torch.empty(starts[-1], frozen_width, device=self.device)
        tapped, shapes = features.tensor_split([len(self.frozen_taps) * self.hidden_width], dim=1)
        if self.settings.word_shapes:
            shapes.copy_(torch.from_numpy(shapes_of(chain.from_iterable(texts))))

        boundaries: dict[int, Tensor] = {}
        for indices, batch, states in self.run_lower(windows, wanted) if wanted else ():
            if self.frozen_taps:
                words = numpy.concatenate([numpy.arange(*starts[at : at + 2]) for at in indices])
                tapped[torch.from_numpy(words)] = batch.pool(states, self.frozen_taps)
            if keeps_boundary:
                rows = zip(indices, states[self.boundary], batch.lengths, strict=True)
                boundaries.update((index, row[:length]) for index, row, length in rows)

        in_order = (boundaries[index] for index in sorted(boundaries))
        return [
            FrozenText(own, group if self.upper else (), list(islice(in_order, len(group))))
            for own, group in zip(
                features.split([len(words) for words in texts]), windows_by_text, strict=True
            )
        ]

    def _batches(self, windows: Sequence[Window]) -> Iterator[tuple[list[int], WindowBatch]]:
        device = self.device
        for indices in self._pack(windows):
            members = [windows[index] for index in indices]
            yield indices, WindowBatch(members, padding=self.wordpieces.padding, device=device)

    def _pack(self, windows: Sequence[Window]) -> Iterator[list[int]]:
        return pack_batches(windows, self.device.type)

    def _precision(self) -> torch.autocast:
        # bfloat16 has float32's range, so its gradients need no scaling.
        enabled = (
            self.settings.mixed_precision
            and self.device.type == "cuda"
            and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        return torch.autocast("cuda", dtype=torch.bfloat16, enabled=enabled)
