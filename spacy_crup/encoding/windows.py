"""Cut texts into windows that fit the encoder, and pack windows into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

import numpy
from numpy.typing import NDArray

from spacy_crup.words import Part

# The share of a window that is repeated from each neighbour, as context.
_CONTEXT_SHARE = 0.1
# Small batches stay in the processor's cache, and similar lengths leave little padding.
_BATCH_PIECES = {"cpu": 1024, "cuda": 16384}
# Unpadded batches run side by side, and one document should fill several threads.
_UNPADDED_PIECES = 256
_PADDING_SHARE = 0.1
_FREE_PADDING = 24
# Latin, CJK, Arabic, Devanagari, Armenian and Ethiopic. Saved pipelines predict by these.
_SENTENCE_ENDS = frozenset(".!?" + "\u3002\uff01\uff1f" + "\u061f\u06d4" + "\u0964\u0589\u1362")


@dataclass(frozen=True)
class Window:
    """A row of pieces, and the words that it answers for: every word has exactly one window."""

    pieces: NDArray[numpy.int64]
    #: Where in `pieces` the first of its words starts. The others follow without a gap.
    offset: int
    #: A word without a piece lies within the last piece before it.
    word_sizes: NDArray[numpy.int64]

    @property
    def first_pieces(self) -> NDArray[numpy.int64]:
        """Where in `pieces` each of its words starts."""
        return self.offset + self.word_sizes.cumsum() - self.word_sizes.clip(min=1)


def cut_passages(words: Sequence[str], sizes: Sequence[int], *, least: int) -> list[slice]:
    """Runs of whole sentences, each of `least` pieces or more. `sizes` are the words' pieces.

    Their windows need no overlap, and attention costs less in them.
    """
    starts, filled, left = [0], 0, sum(sizes)
    for end, (word, size) in enumerate(zip(words, sizes, strict=True), 1):
        filled, left = filled + size, left - size
        if word in _SENTENCE_ENDS and not isinstance(word, Part) and min(filled, left) >= least:
            starts.append(end)
            filled = 0
    return [slice(*bounds) for bounds in pairwise([*starts, len(words)])]


def cut_windows(
    words: Sequence[Sequence[int]], *, size: int, prefix: Sequence[int], suffix: Sequence[int]
) -> list[Window]:
    """Windows of at most `size` pieces, special ones included, that never cut a word."""
    sizes = numpy.fromiter(map(len, words), dtype=numpy.int64, count=len(words))
    bounds = numpy.concatenate([[0], sizes.cumsum()])
    pieces = numpy.fromiter(chain.from_iterable(words), dtype=numpy.int64, count=bounds[-1])
    room = size - len(prefix) - len(suffix)
    context = int(room * _CONTEXT_SHARE)

    windows = []
    first = 0
    while first < len(words):
        left = bounds.searchsorted(bounds[first] - context)
        right = bounds.searchsorted(bounds[left] + room, side="right") - 1
        end = right
        if right < len(words):
            end = max(first + 1, bounds.searchsorted(bounds[right] - context, side="right") - 1)
        row = numpy.array([*prefix, *pieces[bounds[left] : bounds[right]].tolist(), *suffix])
        offset = len(prefix) + int(bounds[first] - bounds[left])
        windows.append(Window(row, offset, sizes[first:end]))
        first = int(end)
    return windows


def pack_batches(windows: Sequence[Window], device_type: str) -> Iterator[list[int]]:
    """Indices of windows, grouped by length under a budget of pieces."""
    budget = _BATCH_PIECES.get(device_type, _BATCH_PIECES["cuda"])
    batch: list[int] = []
    filled = 0
    for index in sorted(range(len(windows)), key=lambda index: len(windows[index].pieces)):
        length = len(windows[index].pieces)
        padded = (len(batch) + 1) * length
        wasteful = padded - filled - length > _PADDING_SHARE * padded + _FREE_PADDING
        if batch and (padded > budget or (wasteful and device_type == "cpu")):
            yield batch
            batch, filled = [], 0
        batch.append(index)
        filled += length
    if batch:
        yield batch


def pack_unpadded(windows: Sequence[Window]) -> Iterator[list[int]]:
    """Indices of windows, grouped so that all in a batch have the same length."""
    lengths = [len(window.pieces) for window in windows]
    by_length = sorted(range(len(windows)), key=lengths.__getitem__)
    for length, group in groupby(by_length, key=lengths.__getitem__):
        indices = list(group)
        count = max(_UNPADDED_PIECES // length, 1)
        yield from (indices[start : start + count] for start in range(0, len(indices), count))
