"""Finding passages, by their words or by what the model marks in them."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.predictor import Guess
from spacy_crup.workflow.phrases import PLAIN_MARKS
from spacy_crup.workflow.terms import folded

_HITS_AT_ONCE = 12
_CONTEXT_CHARACTERS = 40
_ACCENT = "[\u0300-\u036f]"

#: A passage, and the start and end of a place in it.
_Place = tuple[str, int, int]


@dataclass(frozen=True)
class Hit:
    """A passage, and the place in it that a search found."""

    text: str
    before: str
    found: str
    after: str
    answered: bool


@dataclass(frozen=True)
class SearchResult:
    total: int
    hits: list[Hit]


def search(
    passages: Sequence[str], query: str, answered: Container[str], shown: int
) -> SearchResult:
    """In any case, and whatever the accents and the style of quotes."""
    if not (words := re.sub(_ACCENT, "", query).translate(_plain_letters()).split()):
        raise CrupError("Type a word or a phrase to search for.")
    spelled = ("".join(f"{re.escape(letter)}{_ACCENT}*" for letter in word) for word in words)
    pattern = re.compile(r"\s+".join(spelled), re.IGNORECASE)
    matches = ((text, pattern.search(text.translate(_plain_letters()))) for text in passages)
    return _result([(text, *match.span()) for text, match in matches if match], answered, shown)


def search_marks(
    guesses: Iterable[Guess], words: str, label: str, answered: Container[str], shown: int
) -> SearchResult:
    places = {
        guess.text: (guess.text, start, end)
        for guess in guesses
        for start, end, own in guess.scores
        if own == label and folded(guess.text[start:end]) == folded(words)
    }
    return _result(places.values(), answered, shown)


@cache
def _plain_letters() -> dict[int, int]:
    """One character for another, so that offsets hold."""
    parts = ((code, unicodedata.normalize("NFD", chr(code))) for code in range(0x2000))
    accented = {code: ord(own[0]) for code, own in parts if re.fullmatch(f".{_ACCENT}+", own)}
    return accented | PLAIN_MARKS


def _result(places: Iterable[_Place], answered: Container[str], shown: int) -> SearchResult:
    """Whole words come first, and answered passages last."""
    ranked = sorted(places, key=lambda place: (place[0] in answered, _is_inside_word(*place)))
    page = ranked[shown : shown + _HITS_AT_ONCE]
    return SearchResult(len(ranked), [_hit(*place, place[0] in answered) for place in page])


def _is_inside_word(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()


def _hit(text: str, start: int, end: int, answered: bool) -> Hit:
    before, after = text[:start], text[end:]
    if len(before) > _CONTEXT_CHARACTERS:
        before = f"…{before[-_CONTEXT_CHARACTERS:]}"
    if len(after) > _CONTEXT_CHARACTERS:
        after = f"{after[:_CONTEXT_CHARACTERS]}…"
    return Hit(text, before, text[start:end], after, answered)
