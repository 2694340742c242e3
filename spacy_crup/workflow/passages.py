"""Long texts as passages that fit on a screen, and passages that say the same."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from spacy.pipeline import Sentencizer

PASSAGE_CHARACTERS = 600

_MARKS = re.escape("".join(Sentencizer.default_punct_chars))
# Chinese and Japanese put no space after a sentence.
_SENTENCE_END = rf"[{_MARKS}][\"'”’)]*\s|[。｡！？]"
# The best place to cut comes first: a line's end, a sentence's end, any space.
_CUTS = [re.compile(cut) for cut in (r"\n", _SENTENCE_END, r"\s")]
_WORD = re.compile(r"\w+")
_NEAR_DUPLICATE = 0.7


def split_passages(texts: Iterable[str]) -> Iterator[str]:
    """The passages of `texts` in order, without the space around them, and each only once."""
    seen = set()
    for text in texts:
        for passage in _cut(text):
            if passage and (key := hash(passage)) not in seen:
                seen.add(key)
                yield passage


@lru_cache(maxsize=4096)
def wording(text: str) -> frozenset[str]:
    """What `is_near_duplicate` compares: the words, without case, order or punctuation."""
    return frozenset(_WORD.findall(text.casefold()) or [text.strip()])


def is_near_duplicate(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two wordings have a high Jaccard similarity."""
    shared = len(one & other)
    return shared >= _NEAR_DUPLICATE * (len(one) + len(other) - shared)


def _cut(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        earliest, latest = start + PASSAGE_CHARACTERS // 4, start + PASSAGE_CHARACTERS
        places = ([found.end() for found in cut.finditer(text, earliest, latest)] for cut in _CUTS)
        end = next((ends[-1] for ends in places if ends), latest)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()
