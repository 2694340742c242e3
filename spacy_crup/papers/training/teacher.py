"""The model as it was when a task started, or was resumed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.seeding import rewinding
from spacy_crup.pipeline.decoding import Decoder


class Teacher:
    """Copies of the head and of any trained layers. The frozen layers are the student's own."""

    def __init__(self, snapshot: Decoder) -> None:
        self.encoder, self.upper, self.head = snapshot.encoder, snapshot.upper, snapshot.head

    @torch.no_grad()
    def __call__(self, texts: Sequence[FrozenText]) -> LinearChain:
        layout = RaggedLayout.of(texts, self.encoder.device)
        return self.head(self.encoder.forward_trained(texts, self.upper), layout)

    @contextmanager
    def with_next_dropout(self) -> Iterator[None]:
        """Within the block, it drops the very units that the student's next pass will drop.

        Dropout shifts the scores. A student that had to make up for that would pass the shift on
        to the next one, and old labels would spread further with every task.
        """
        with torch.no_grad(), rewinding(), dropout_in(self.head, self.upper):
            yield

    def new_tags(self, tag_count: int) -> Tensor:
        """Which of a student's tags this teacher does not know: (tags,)."""
        return ~widen(self.head.taught_tags, tag_count)


@contextmanager
def dropout_in(*modules: nn.Module | None) -> Iterator[None]:
    """Dropout is on within the block, and off everywhere else."""
    present = nn.ModuleList(module for module in modules if module is not None).train()
    try:
        yield
    finally:
        present.eval()


def widen(values: Tensor, tag_count: int) -> Tensor:
    """Pad a teacher's values (..., its tags) with zeros for the tags added since."""
    return torch.nn.functional.pad(values, (0, tag_count - values.shape[-1]))
