"""The model as it was when a task started, or was resumed."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.decoding import Decoder


class Teacher:
    """Copies of the head and of any trained layers. The frozen layers are the student's own."""

    def __init__(self, snapshot: Decoder) -> None:
        self.encoder, self.upper, self.head = snapshot.encoder, snapshot.upper, snapshot.head

    @torch.no_grad()
    def __call__(self, texts: Sequence[FrozenText]) -> LinearChain:
        layout = RaggedLayout.of(texts, self.encoder.device)
        return self.head(self.encoder.forward_trained(texts, self.upper), layout)

    def new_tags(self, tag_count: int) -> Tensor:
        """Which of a student's tags this teacher does not know: (tags,)."""
        return ~widen(self.head.taught_tags, tag_count)


def widen(values: Tensor, tag_count: int) -> Tensor:
    """Pad a teacher's values (..., its tags) with zeros for the tags added since."""
    return torch.nn.functional.pad(values, (0, tag_count - values.shape[-1]))
