"""An encoder that runs an int8 graph on the CPU. All of its layers are frozen."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from typing import TypedDict

import torch

from spacy_crup.encoding.encoder import BatchStates, Encoder
from spacy_crup.encoding.int8.runtime import Runtime
from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.encoding.windows import Window, pack_unpadded
from spacy_crup.encoding.words import Vocabulary, Wordpieces
from spacy_crup.errors import CrupError

_BATCHES_AT_ONCE = 64


class Int8Model(TypedDict):
    """What is saved in place of the Hugging Face model and its tokenizer."""

    #: An ONNX model from `pieces` (windows, pieces) to each of `states` (windows, pieces, width).
    graph: bytes
    states: list[int]
    vocabulary: dict[str, str | int]
    depth: int
    hidden_width: int
    longest_input: int


class Int8Encoder(Encoder):
    """Gives a text the same features, bit for bit, whatever else is in its batch.

    Rounding magnifies the slightest difference, so nothing is shared between windows: each piece
    has its own scale, and no window is padded.
    """

    def __init__(
        self, model: Int8Model, settings: EncoderSettings, *, device: torch.device
    ) -> None:
        super().__init__(
            Wordpieces(Vocabulary(**model["vocabulary"])),  # type: ignore[arg-type]
            settings,
            depth=model["depth"],
            hidden_width=model["hidden_width"],
            longest_input=model["longest_input"],
        )
        if {tap.state for tap in self.taps} != set(model["states"]):
            raise CrupError(
                f"The encoder was optimized for other depths than {list(settings.depths)}. "
                f"Restore the config that it was saved with."
            )
        self._states = model["states"]
        self._runtime = Runtime(model["graph"])
        self._device = device

    @property
    def device(self) -> torch.device:
        return self._device

    @cached_property
    def fingerprint(self) -> bytes:
        digest = blake2b(repr((self.taps, self._reading)).encode())
        digest.update(self._runtime.graph)
        return digest.digest()

    def run_lower(self, windows: Sequence[Window], wanted: set[int]) -> Iterator[BatchStates]:
        batches = self._batches(windows)
        while group := list(islice(batches, _BATCHES_AT_ONCE)):
            outputs = self._runtime([batch.pieces.cpu().numpy() for _, batch in group])
            for (indices, batch), arrays in zip(group, outputs, strict=True):
                states = (torch.from_numpy(array).to(self.device) for array in arrays)
                yield indices, batch, dict(zip(self._states, states, strict=True))

    def snapshot(self) -> None:
        # Training starts with a teacher, so this is before any weight has moved.
        if self.settings.frozen_layers(self.depth) < self.boundary:
            raise CrupError(
                "This pipeline was optimized, so its encoder's layers cannot be trained. Learn "
                "from the pipeline that it was made from, and optimize the result; or set the "
                "encoder's trained_depth = 0 to leave them as they are."
            )

    def _pack(self, windows: Sequence[Window]) -> Iterator[list[int]]:
        return pack_unpadded(windows)
