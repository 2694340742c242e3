"""Where sentences end in plain text, in any language, without a parser."""

import re
from collections.abc import Collection
from enum import IntEnum

from spacy.pipeline import Sentencizer

_MARKS = re.escape("".join(Sentencizer.default_punct_chars))
#: Chinese and Japanese put no space after a sentence.
SENTENCE_END = re.compile(rf"[{_MARKS}][\"'”’»)]*(?:\s+|\Z)|[。｡！？][」』”）]*")

_LAST_WORD = re.compile(r"(\w*) ?\Z")
_LOOK_BACK = 20
_LONGEST_ABBREVIATION = 4
# Shorter ones are mostly abbreviations, as in "ul. Długa" and "3. Oktober".
_SHORTEST_WORD = 3


class Certainty(IntEnum):
    DOUBTFUL = 0
    LIKELY = 1
    SURE = 2


def certainty(end: re.Match[str], abbreviations: Collection[str] = ()) -> Certainty:
    """Whether a match of `SENTENCE_END` is one. `abbreviations` are in lower case, with periods."""
    text, mark = end.string, end[0][0]
    (word, *_) = _LAST_WORD.findall(text[max(end.start() - _LOOK_BACK, 0) : end.start()])
    is_name = word[:1].isupper()
    if mark == "." and word:
        is_short = len(word) <= _LONGEST_ABBREVIATION
        if len(word) < _SHORTEST_WORD or (is_short and is_name):
            return Certainty.DOUBTFUL
        if f"{word.lower()}." in abbreviations:
            return Certainty.DOUBTFUL
        if is_short:
            return Certainty.LIKELY
    # Names such as "Yahoo! Finance" hold other marks too.
    goes_on = (is_name and mark in ".!?") or text[end.end() : end.end() + 1].islower()
    return Certainty.LIKELY if goes_on else Certainty.SURE
