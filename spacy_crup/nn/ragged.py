"""Texts of different lengths, laid end to end, so that no work is spent on padding."""

from collections.abc import Iterable, Sequence, Sized
from functools import cached_property

import torch
from torch import Tensor


class RaggedLayout:
    """Where each text lies in a tensor (words, ...). Every text has at least one word."""

    def __init__(self, lengths: Sequence[int], device: torch.device | None = None) -> None:
        self.lengths = list(lengths)
        self.device = device

    @classmethod
    def of(cls, texts: Iterable[Sized], device: torch.device | None = None) -> "RaggedLayout":
        return cls([len(text) for text in texts], device)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def texts(self) -> Tensor:
        """The text of each word: (words,)."""
        return torch.repeat_interleave(torch.tensor(self.lengths, device=self.device))

    @cached_property
    def positions(self) -> Tensor:
        """Each word's position in its text: (words,)."""
        lengths = torch.tensor(self.lengths, device=self.device)
        offsets = lengths.cumsum(0) - lengths
        return torch.arange(len(self.texts), device=self.device) - offsets[self.texts]

    @cached_property
    def starts(self) -> Tensor:
        """Whether each word is the first of its text: (words,)."""
        return self.positions == 0

    def sum(self, values: Tensor) -> Tensor:
        """Total each text's values: (..., words) to (..., texts)."""
        totals = values.new_zeros(*values.shape[:-1], len(self))
        return totals.index_add(-1, self.texts, values)

    def by_step(self, values: Tensor) -> tuple[Tensor, ...]:
        """One tensor for each position, with a row for each text that reaches it, longest first."""
        return values[self._step_order].split(self._step_sizes)

    def from_steps(self, steps: Sequence[Tensor]) -> Tensor:
        """The inverse of `by_step`."""
        return torch.cat(list(steps))[self._word_order]

    @cached_property
    def _step_order(self) -> Tensor:
        lengths = torch.tensor(self.lengths, device=self.device)
        rank = lengths.argsort(descending=True, stable=True).argsort()
        return (self.positions * len(self) + rank[self.texts]).argsort()

    @cached_property
    def _word_order(self) -> Tensor:
        return self._step_order.argsort()

    @cached_property
    def _step_sizes(self) -> list[int]:
        return self.positions.bincount().tolist()
