"""The raw text of a session: passages in random order, tokenized only when they are needed."""

import random
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.errors import CrupError
from spacy_crup.words import is_blank
from spacy_crup.workflow.passages import split_passages

_SHOWN_HITS = 12
_CONTEXT_CHARACTERS = 40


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


class Pool:
    def __init__(self, nlp: Language, texts: Iterable[str], seed: int) -> None:
        self.passages = [text for text in split_passages(texts, nlp) if not is_blank(text)]
        if not self.passages:
            raise CrupError("The raw text has no words, so there is nothing to ask about.")
        random.Random(seed).shuffle(self.passages)
        self._nlp = nlp
        # Not every language's tokenizer can serve two threads.
        self._tokenizing = threading.Lock()

    def doc(self, text: str) -> Doc:
        with self._tokenizing:
            return self._nlp.make_doc(text)

    def docs(self) -> Iterator[Doc]:
        return map(self.doc, self.passages)

    def search(self, query: str, is_answered: Callable[[str], bool]) -> SearchResult:
        """The passages that hold `query` in any case: whole words first, and answered ones last."""
        if not query.strip():
            raise CrupError("Type a word or a phrase to search for.")
        pattern = re.compile(r"\s+".join(map(re.escape, query.split())), re.IGNORECASE)
        found = [match for match in map(pattern.search, self.passages) if match]
        found.sort(key=lambda match: (is_answered(match.string), _is_inside_word(match)))
        hits = [_hit(match, is_answered(match.string)) for match in found[:_SHOWN_HITS]]
        return SearchResult(len(found), hits)


def _is_inside_word(match: re.Match[str]) -> bool:
    text, (start, end) = match.string, match.span()
    return text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()


def _hit(match: re.Match[str], answered: bool) -> Hit:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if len(before) > _CONTEXT_CHARACTERS:
        before = f"…{before[-_CONTEXT_CHARACTERS:]}"
    if len(after) > _CONTEXT_CHARACTERS:
        after = f"{after[:_CONTEXT_CHARACTERS]}…"
    return Hit(match.string, before, match[0], after, answered)
