"""One mean vector a class, kept current while the network that makes the vectors changes."""

from typing import Literal

import torch
from torch import Tensor, nn

from spacy_crup.nn.gaussian import squared_distances

UpdateRule = Literal["bsdc", "replace", "mean"]


def class_means(vectors: Tensor, classes: Tensor, class_count: int) -> tuple[Tensor, Tensor]:
    """Eq. 9: each class's mean (classes, width) and count (classes,). Class -1 is left out."""
    known = classes >= 0
    counts = classes[known].bincount(minlength=class_count)
    sums = vectors.new_zeros(class_count, vectors.shape[1])
    return sums.index_add(0, classes[known], vectors[known]) / counts.clamp(min=1)[:, None], counts


def estimate_drift(prototypes: Tensor, before: Tensor, after: Tensor) -> Tensor:
    """Eq. 11-13, BSDC: a prototype moves as the words near it did: (prototypes, width)."""
    squared = squared_distances(prototypes, before).clamp(min=0)
    # One word, or words all equally far, have no spread: the floor makes their weights equal.
    variance = squared.sqrt().var(dim=1, correction=0, keepdim=True).clamp(min=1e-12)
    return (-squared / (2 * variance)).softmax(dim=1) @ (after - before)


class Prototypes(nn.Module):
    """Class means as saved state. `counts` says from how many words; zero means none yet."""

    vectors: Tensor
    counts: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(0, width))
        self.register_buffer("counts", torch.zeros(0))

    @property
    def known(self) -> Tensor:
        return self.counts > 0

    def grow(self, class_count: int) -> None:
        missing = class_count - len(self.counts)
        self.vectors = nn.functional.pad(self.vectors, (0, 0, 0, missing))
        self.counts = nn.functional.pad(self.counts, (0, missing))

    def absorb(self, vectors: Tensor, classes: Tensor, *, memory: int) -> None:
        """Follow a running mean in which the past weighs as `memory` words at most."""
        means, counts = class_means(vectors, classes, len(self.counts))
        self._blend(means, counts, counts / (self.counts.clamp(max=memory) + counts).clamp(min=1))

    def update(
        self,
        before: Tensor,
        after: Tensor,
        classes: Tensor,
        *,
        rule: UpdateRule,
        memory: int,
        new: Tensor | None = None,
    ) -> None:
        """Catch up with one training step, given a batch's vectors before and after it.

        Under BSDC (Eq. 14), a `memory` above zero also lets the batch's classes follow their mean.
        Without one, the `new` classes (classes,) are set to the batch's mean at every step (Eq. 9).
        """
        if rule == "bsdc":
            drift = estimate_drift(self.vectors, before, after)
            self.vectors = self.vectors + drift * self.known[:, None]
            if memory:
                self.absorb(after, classes, memory=memory)
                return
        means, counts = class_means(after, classes, len(self.counts))
        share = {"bsdc": 0.0, "mean": 0.5, "replace": 1.0}[rule]
        settled = self.known & ~new if rule == "bsdc" and new is not None else self.known
        self._blend(means, counts, torch.where(settled, share, 1.0) * (counts > 0))

    def _blend(self, means: Tensor, counts: Tensor, share: Tensor) -> None:
        self.vectors = self.vectors.lerp(means, share[:, None])
        self.counts = self.counts + counts
