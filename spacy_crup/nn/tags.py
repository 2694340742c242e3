"""The IOB2 tag layout: O is tag 0, and label `i` owns tags `2i + 1` (B) and `2i + 2` (I).

A new label appends its tags, so an older model's tags are a prefix of a newer model's.
"""

from typing import TypeVar

import torch
from torch import Tensor

Index = TypeVar("Index", int, Tensor)

OUTSIDE = 0

#: Lowers B just under I where a model has one score for both, so that a run stays one entity.
TIE_BREAK = 1e-3


def tag_count(label_count: int) -> int:
    return 2 * label_count + 1


def begin_tag(label: Index) -> Index:
    return 2 * label + 1


def inside_tag(label: int) -> int:
    return 2 * label + 2


def is_inside(tags: Tensor) -> Tensor:
    return (tags > OUTSIDE) & (tags % 2 == 0)


def label_of(tags: Tensor) -> Tensor:
    """Each tag's label, and -1 for O."""
    return (tags - 1).div(2, rounding_mode="floor")


def per_tag(per_label: Tensor, *, outside: bool | float) -> Tensor:
    """Spread values (..., labels) over tags (..., tags), with `outside` for O."""
    return torch.nn.functional.pad(per_label.repeat_interleave(2, dim=-1), (1, 0), value=outside)


def transition_matrix(label_count: int, *, extend: float = 0.0, touch: float = 0.0) -> Tensor:
    """Transition scores (from, to): -inf where an I has no entity to continue.

    `extend` is the score of continuing an entity, `touch` of starting one right after another.
    """
    tags = torch.arange(tag_count(label_count))
    source, target = tags[:, None], tags[None, :]
    continues = torch.where(label_of(source) == label_of(target), extend, -torch.inf)
    starts = torch.where((source > OUTSIDE) & (target > OUTSIDE), touch, 0.0)
    return torch.where(is_inside(target), continues, starts)


def grow_transitions(old: Tensor, label_count: int, *, extend: float, touch: float) -> Tensor:
    """`old` (from, to), with the scores of `transition_matrix` for the labels that it lacks."""
    grown = transition_matrix(label_count, extend=extend, touch=touch).to(old.device)
    grown[: len(old), : len(old)] = old
    return grown


def repair(tags: Tensor, starts: Tensor) -> Tensor:
    """Turn each I that continues nothing into a B. Shapes: tags (..., words), starts (words,)."""
    previous = tags.roll(1, dims=-1).masked_fill(starts, OUTSIDE)
    orphans = is_inside(tags) & (label_of(previous) != label_of(tags))
    return tags - orphans.long()


def find_spans(tags: Tensor) -> tuple[Tensor, Tensor]:
    """First and last word of each entity in legal tags (words,), which may join several texts."""
    inside = is_inside(tags)
    continued = torch.nn.functional.pad(inside[1:], (0, 1))
    in_entity = tags > OUTSIDE
    return (in_entity & ~inside).nonzero().flatten(), (in_entity & ~continued).nonzero().flatten()
