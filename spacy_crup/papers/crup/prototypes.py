"""One mean vector a class, kept current while the network that makes the vectors changes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from spacy_crup.papers.crup.gaussian import squared_distances

NO_CLASS = -1


def class_means(vectors: Tensor, classes: Tensor, class_count: int) -> tuple[Tensor, Tensor]:
    """Eq. 9: each class's mean (classes, width) and count (classes,), without `NO_CLASS`."""
    known = classes != NO_CLASS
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

    def move_to_means(self, vectors: Tensor, classes: Tensor, share: Tensor | float) -> None:
        """Go `share` of the way to each class's mean, or all of it if there is no prototype yet."""
        means, counts = class_means(vectors, classes, len(self.counts))
        self._blend(means, counts, torch.where(self.known, share, 1.0) * (counts > 0))

    def compensate_drift(self, before: Tensor, after: Tensor) -> None:
        """Eq. 14."""
        drift = estimate_drift(self.vectors, before, after)
        self.vectors = self.vectors + drift * self.known[:, None]

    def _blend(self, means: Tensor, counts: Tensor, share: Tensor) -> None:
        self.vectors = self.vectors.lerp(means, share[:, None])
        self.counts = self.counts + counts


class Step(NamedTuple):
    """A batch's vectors (words, width) before and after a step, and their classes (words,)."""

    before: Tensor
    after: Tensor
    classes: Tensor
    #: Which classes are new in this task: (classes,).
    new: Tensor


def update_prototypes(prototypes: Prototypes, step: Step, *, rule: str, memory: int) -> None:
    """Follow a step, by the settings `prototype_update` and `prototype_memory`."""
    if rule != "bsdc":
        # The paper's ablations: the batch's mean replaces a prototype, or is averaged with it.
        prototypes.move_to_means(step.after, step.classes, {"replace": 1.0, "mean": 0.5}[rule])
        return
    prototypes.compensate_drift(step.before, step.after)
    if memory:  # A running mean corrects BSDC's errors, for the classes in the batch.
        prototypes.absorb(step.after, step.classes, memory=memory)
    else:  # As published, old classes move by BSDC alone, and new ones take their mean (Eq. 9).
        prototypes.move_to_means(step.after, step.classes, step.new.float())
