"""Phrases in any case, found among the words that our components read and so inside tokens too."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar
from unicodedata import normalize

from spacy.tokens import Doc

from spacy_crup.words import Joint, Words, read_words

Value = TypeVar("Value")

# Within a token, these make a word part of a longer name: mp3, node.js, R&D, .NET or an address.
_NAME_BEFORE = re.compile(r"""(?:[^\W_][-_&]?|[.@]|://[^\s<>"')\]]*)\Z""")
_NAME_AFTER = re.compile(r"[-_&.@]?[^\W_]")
_LOOK_BACK = 200
# As in C++ and C#, wherever the tokenizer cuts them.
_SIGN = re.compile(r"\+\+|#(?!\w)")
#: For `str.translate`: typographic quotes and dashes as a keyboard types them.
PLAIN_MARKS = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2010\u2011\u2013", "'''\"\"---")


class Phrases(Generic[Value]):
    def __init__(self) -> None:
        self._values: dict[tuple[str, ...], list[Value]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)

    def add(self, phrase: Doc, value: Value) -> None:
        if key := _lowered(read_words(phrase)):
            self._values[key].append(value)
            self._lengths[key[0]].add(len(key))

    def find(self, doc: Doc) -> Iterator[tuple[int, int, Value]]:
        """Each match by its characters, with the value of its phrase. They may overlap."""
        if not self._values:
            return
        words, text = read_words(doc), None
        lowered = _lowered(words)
        for first, word in enumerate(lowered):
            for stop in (first + length for length in self._lengths.get(word, ())):
                if stop <= len(lowered) and (values := self._values.get(lowered[first:stop])):
                    text = text or doc.text
                    if _stands_alone(words, first, stop, text):
                        start, end = words.characters(first, stop + _has_dot(words, stop))
                        yield from ((start, end, value) for value in values)


def _lowered(words: Words) -> tuple[str, ...]:
    return tuple(normalize("NFC", word).lower().translate(PLAIN_MARKS) for word in words.texts)


def _has_dot(words: Words, stop: int) -> bool:
    """Whether the word before `stop` is an abbreviation such as "Dr.", of more than a letter."""
    is_attached = words.texts[stop : stop + 1] == ["."] and words.joints[stop] < Joint.TOUCH
    ends_token = stop + 1 >= len(words.joints) or words.joints[stop + 1] >= Joint.TOUCH
    return is_attached and ends_token and len(words.texts[stop - 1]) > 1


def _stands_alone(words: Words, first: int, stop: int, text: str) -> bool:
    start, end = words.characters(first, stop)
    cuts_before, cuts_after = (
        at < len(words.joints) and words.joints[at] < Joint.TOUCH for at in (first, stop)
    )
    return not (
        start == end
        or _SIGN.match(text, end)
        or (cuts_after and _NAME_AFTER.match(text, end))
        or (cuts_before and _NAME_BEFORE.search(text, max(start - _LOOK_BACK, 0), start))
    )
