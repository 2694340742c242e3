"""Batches that end once they hold enough, so that no text is ever cut, and their rates."""

import math
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

Item = TypeVar("Item")
Text = TypeVar("Text", bound=Sized)


def batched(
    items: Iterable[Item], size: Callable[[Item], int], budget: float, most_items: float = math.inf
) -> Iterator[list[Item]]:
    """A batch ends with the item that brings its size to `budget`, or its count to `most_items`."""
    batch: list[Item] = []
    filled = 0
    for item in items:
        batch.append(item)
        filled += size(item)
        if filled >= budget or len(batch) >= most_items:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def decayed(rate: float, step: int, steps: int) -> float:
    """A learning rate that is level for half of the steps, and then falls to zero."""
    return rate * min(1.0, 2 * (1 - step / steps))


def first_words(texts: Iterable[Text], words: int) -> list[Text]:
    """Texts from the start, until they hold `words` words."""
    return next(batched(texts, len, words), [])
