"""A padded batch of windows, and the pooling of its pieces into words."""

from collections.abc import Sequence

import numpy
import torch
from torch import Tensor

from spacy_crup.encoding.windows import Window


class WindowBatch:
    """Shapes: `pieces` and `mask` are (windows, longest window)."""

    def __init__(self, windows: Sequence[Window], *, padding: int, device: torch.device) -> None:
        self.lengths = [len(window.pieces) for window in windows]
        self.word_counts = [len(window.word_sizes) for window in windows]
        longest = max(self.lengths)
        mask = numpy.arange(longest) < numpy.array(self.lengths)[:, None]
        pieces = numpy.full(mask.shape, padding, dtype=numpy.int64)
        pieces[mask] = numpy.concatenate([window.pieces for window in windows])
        self.pieces = torch.from_numpy(pieces).to(device)
        self.mask = torch.from_numpy(mask).to(device)

        sizes = numpy.concatenate([window.word_sizes for window in windows])
        members = [
            row * longest + window.offset + numpy.arange(window.word_sizes.sum())
            for row, window in enumerate(windows)
        ]
        self._members = torch.from_numpy(numpy.concatenate(members)).to(device)
        self._word_offsets = torch.from_numpy(sizes.cumsum() - sizes).to(device)

    def mean_pieces(self, states: Tensor) -> Tensor:
        """Each word as the mean of its pieces: (windows, longest, width) to (words, width)."""
        return torch.nn.functional.embedding_bag(
            self._members, states.flatten(0, 1).float(), self._word_offsets, mode="mean"
        )

    def first_pieces(self, states: Tensor) -> Tensor:
        """Each word as its first piece: (windows, longest, width) to (words, width)."""
        return states.flatten(0, 1)[self._members[self._word_offsets]].float()
