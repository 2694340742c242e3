"""Long texts as passages that fit on a screen, and passages that say the same."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from spacy.language import Language

from spacy_crup.corpus.paragraphs import NARROWEST
from spacy_crup.corpus.sentences import SENTENCE_END, Certainty, certainty

PASSAGE_CHARACTERS = 600

# Before a blank line or a bullet, or after a line too short to have been wrapped.
_MEANT_BREAK = re.compile(
    rf"\n(?=[ \t\r]*(?:\n|[-*•]\s))|(?<=\n).{{0,{NARROWEST}}}(?<![.\s])[ \t\r]*\n"
)
# A period that is left by now may be an abbreviation's.
_LINE_END = re.compile(r"(?<![.\s])[ \t\r]*\n")
_GAP, _SPACE = re.compile(r"(?<![.\s])\s+"), re.compile(r"\s")
_WORD = re.compile(r"\w+")
_NEAR_DUPLICATE = 0.7


def split_passages(texts: Iterable[str], nlp: Language | None = None) -> Iterator[str]:
    """The passages of `texts` in order, without the space around them, and each only once.

    The tokenizer of `nlp` knows its language's longer abbreviations.
    """
    rules = getattr(nlp and nlp.tokenizer, "rules", None) or {}
    abbreviations = {word.lower() for word, tokens in rules.items() if len(tokens) == 1}
    seen = set()
    for text in texts:
        for passage in _cut(text, abbreviations):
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


def _cut(text: str, abbreviations: Collection[str]) -> Iterator[str]:
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        window = text[start : start + PASSAGE_CHARACTERS + 1]
        end = next((ends[-1] for ends in _places(window, abbreviations) if ends), len(window) - 1)
        yield window[:end].strip()
        start += end
    yield text[start:].strip()


def _places(window: str, abbreviations: Collection[str]) -> Iterator[list[int]]:
    """Each kind of place to cut, the best first. The window's last character is only context."""

    def find(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        found = pattern.finditer(window, PASSAGE_CHARACTERS // 4)
        return [one for one in found if one.end() < len(window)]

    ends = {end: certainty(end, abbreviations) for end in find(SENTENCE_END)}
    sure = [end for end in ends if ends[end] is Certainty.SURE]
    yield sorted(one.end() for one in (*find(_MEANT_BREAK), *(e for e in sure if "\n" in e[0])))
    yield [end.end() for end in sure]
    yield [end.end() for end in ends if ends[end] is Certainty.LIKELY]
    yield [end.end() for end in find(_LINE_END)]
    # A name seldom goes on in lower case.
    yield [gap.end() for gap in find(_GAP) if window[gap.end()].islower()]
    yield [gap.end() for gap in find(_GAP)]
    yield [space.end() for space in find(_SPACE)]
