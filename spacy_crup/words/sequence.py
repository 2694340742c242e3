"""A text as words, each with its characters and its tie to the word before."""

import unicodedata
from bisect import bisect_left, bisect_right
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from spacy.pipeline import Sentencizer

SENTENCE_ENDS = frozenset(Sentencizer.default_punct_chars)


class Joint(IntEnum):
    """How a word is attached to the one before it, from the closest to the loosest."""

    #: Within a token, between a letter and a digit.
    DIGIT = 0
    #: Within a token, beside a mark that ties a name together, as in setup.py, C++ and 9:30.
    LINK = 1
    #: Within a token, beside any other mark.
    MARK = 2
    #: Two tokens without a space.
    TOUCH = 3
    SPACE = 4
    #: A new cell, bullet or line of a list.
    CELL = 5
    #: A new sentence or paragraph.
    STOP = 6


class Part(str):
    """A word that is only a part of its token. As a period, it ends no sentence."""

    __slots__ = ()


@lru_cache(maxsize=2**16)
def is_blank(text: str) -> bool:
    """Whether a text shows nothing: whitespace, control and zero-width characters only."""
    return all(one.isspace() or unicodedata.category(one) in ("Cc", "Cf") for one in text)


def ends_sentence(word: str) -> bool:
    return word in SENTENCE_ENDS and not isinstance(word, Part)


class Words(NamedTuple):
    """For each word: what the encoder reads, its offsets in the text, and its joint.

    A separator that stands for mere whitespace has no characters.
    """

    texts: list[str]
    starts: list[int]
    ends: list[int]
    joints: list[Joint]

    @classmethod
    def empty(cls) -> "Words":
        return cls([], [], [], [])

    def add(self, text: str, start: int, end: int, joint: Joint) -> None:
        self.texts.append(text)
        self.starts.append(start)
        self.ends.append(end)
        self.joints.append(joint)

    def part(self, start: int, end: int) -> "Words":
        texts, starts, ends, joints = self
        return Words(texts[start:end], starts[start:end], ends[start:end], joints[start:end])

    def touching(self, start: int, end: int) -> tuple[int, int]:
        """The first word that has any of these characters, and the word after the last."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def locate(self, start: int, end: int) -> tuple[int, int] | None:
        """As `touching`, unless the characters hold no word or cut one."""
        first, stop = self.touching(start, end)
        is_whole = first < stop and start <= self.starts[first] and self.ends[stop - 1] <= end
        return (first, stop) if is_whole else None

    def characters(self, first: int, stop: int) -> tuple[int, int]:
        """The inverse of `locate`."""
        return self.starts[first], self.ends[stop - 1]
