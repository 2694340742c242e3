"""A padded batch of windows, and the pooling of its pieces into words."""

from collections.abc import Mapping, Sequence

import numpy
import torch
from torch import Tensor

from spacy_crup.encoding.settings import Tap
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

        sizes = numpy.concatenate([window.word_sizes for window in windows]).clip(min=1)
        firsts = [row * longest + window.first_pieces for row, window in enumerate(windows)]
        offsets = sizes.cumsum() - sizes
        members = (numpy.concatenate(firsts) - offsets).repeat(sizes) + numpy.arange(sizes.sum())
        self._members = torch.from_numpy(members).to(device)
        self._word_offsets = torch.from_numpy(offsets).to(device)

    def pool(self, states: Mapping[int, Tensor], taps: Sequence[Tap]) -> Tensor:
        """States (windows, longest, width) to the taps side by side: (words, taps * width)."""
        return torch.cat([self._read(states[tap.state].flatten(0, 1), tap) for tap in taps], dim=1)

    def _read(self, pieces: Tensor, tap: Tap) -> Tensor:
        if tap.first_piece:
            return pieces[self._members[self._word_offsets]].float()
        return torch.nn.functional.embedding_bag(
            self._members, pieces.float(), self._word_offsets, mode="mean"
        )
