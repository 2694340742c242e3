"""Which of the encoder's layers are read, and which are trained."""

from dataclasses import dataclass
from typing import NamedTuple

from spacy_crup.errors import CrupError

SMALLEST_WINDOW = 48


class Tap(NamedTuple):
    """A state that is read, by each word's first piece or else by the mean of its pieces."""

    state: int
    first_piece: bool


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    """Depths are shares of the encoder, from 0 (embeddings) to 1, so they fit any encoder."""

    depths: tuple[float, ...]
    top_first_piece: bool
    word_shapes: bool
    trained_depth: float
    train_embeddings: bool
    window: int
    cache_megabytes: int
    mixed_precision: bool

    def __post_init__(self) -> None:
        if not all(0 <= depth <= 1 for depth in (*self.depths, self.trained_depth)):
            raise CrupError(
                f"The encoder's depths and trained_depth must lie between 0 and 1, but are "
                f"{list(self.depths)} and {self.trained_depth}."
            )
        if not self.depths and not self.top_first_piece:
            raise CrupError("The encoder reads no layer. Set depths, or top_first_piece = true.")
        if self.train_embeddings and self.trained_depth < 1:
            raise CrupError("train_embeddings = true needs trained_depth = 1.0.")
        if self.window < SMALLEST_WINDOW:
            raise CrupError(f"The window is {self.window} pieces; use {SMALLEST_WINDOW} or more.")

    def taps(self, layer_count: int) -> list[Tap]:
        """The states read, in the order of their features: from the top down."""
        states = sorted({round(depth * layer_count) for depth in self.depths}, reverse=True)
        top = [Tap(layer_count, first_piece=True)] if self.top_first_piece else []
        return top + [Tap(state, first_piece=False) for state in states]

    def frozen_layers(self, layer_count: int) -> int:
        """How many layers stay frozen. Training is counted down from the highest one read."""
        highest = max(tap.state for tap in self.taps(layer_count))
        return highest - round(self.trained_depth * highest)
