"""What a pipeline records of a lesson's data: counts and a checksum, and none of its words."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from spacy_crup.pipeline.gold import Gold

# One sentence could be found from its checksum, by trying all that are like it.
_FEWEST_WORDS = 20
# scrypt's cost. Each guess takes 16 MB and about 50 ms.
_COST = {"n": 2**14, "r": 8, "p": 1}


def checksum(golds: Iterable[Gold], others: Iterable[object] = ()) -> str | None:
    """Of all the examples and `others`, such as terms, in any order. None if they are too few."""
    sizes = {_digest(_content(gold)): len(gold.words) for gold in golds}
    return _checksum(sizes | dict.fromkeys(map(_digest, others), 1))


class UpdateLesson:
    """The texts that one task has had through `update`, which never knows its last batch."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self._facts = facts
        self._sizes: dict[bytes, int] = {}
        self._mentions: Counter[str] = Counter()

    def add(self, golds: Iterable[Gold], labels: Collection[str]) -> None:
        self._mentions.update(dict.fromkeys(labels, 0))
        for gold in (gold.only(labels) for gold in golds if not gold.is_raw):
            if (digest := _digest(_content(gold))) not in self._sizes:
                self._sizes[digest] = len(gold.words)
                self._mentions.update(label for _, _, label in gold.entities)

    def record(self) -> dict[str, Any]:
        counts = {"texts": len(self._sizes), "mentions": dict(self._mentions)}
        return self._facts | (counts | {"checksum": _checksum(self._sizes)} if self._sizes else {})

    def __reduce__(self) -> tuple[Any, ...]:
        """A single text's digest would confirm a guess at once, so a pickle has none."""
        return type(self), (self.record(),)


def _checksum(sizes: dict[bytes, int]) -> str | None:
    if sum(sizes.values()) < _FEWEST_WORDS:
        return None
    return hashlib.scrypt(_digest(sorted(sizes)), salt=b"spacy-crup", dklen=4, **_COST).hex()


def _content(gold: Gold) -> tuple[object, ...]:
    """By characters other than whitespace, since formats differ in spacing and in tokens."""
    at, unknown = gold.offsets, set[int]()
    for word in gold.missing:
        unknown ^= {at[word]} ^ {at[word + 1]}  # Only the edges of each stretch remain.
    return (
        "".join(gold.text.split()),
        sorted((at[start], at[end], label) for start, end, label in gold.entities),
        sorted((at[start], label) for start, label in gold.rejected),
        sorted(unknown),
        sorted(gold.silent_on),
    )


def _digest(content: object) -> bytes:
    return hashlib.sha256(ascii(content).encode()).digest()
