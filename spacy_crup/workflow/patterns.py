"""spaCy's token patterns, in numbers that its `Matcher` would take seconds to try in turn."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from spacy.matcher import Matcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_crup.corpus.terms import Term


class Patterns:
    """A pattern is tried only on texts that have the rarest of the words that it needs."""

    def __init__(self, vocab: Vocab, terms: Sequence[Term]) -> None:
        self._vocab, self._matcher = vocab, cache(self._make_matcher)
        needs = [list(_needed_words(term)) for term in terms]
        counts = Counter(word for own in needs for words in own for word in words)
        #: None stands for the patterns that need no particular word.
        self._by_word: dict[str | None, list[Term]] = defaultdict(list)
        for term, own in zip(terms, needs, strict=True):
            rarest = min(own, key=lambda words: sum(map(counts.__getitem__, words)), default=None)
            for word in rarest or [None]:
                self._by_word[word].append(term)

    def find(self, doc: Doc) -> Iterator[tuple[int, int, Term]]:
        """Each match by its characters. They may overlap."""
        words = dict.fromkeys([None, *(token.lower_ for token in doc)]) if self._by_word else ()
        for word in filter(self._by_word.__contains__, words):
            for index, first, stop in self._matcher(word)(doc):
                if (span := doc[first:stop]).text.strip():
                    term = self._by_word[word][int(self._vocab.strings[index])]
                    yield span.start_char, span.end_char, term

    def _make_matcher(self, word: str | None) -> Matcher:
        matcher = Matcher(self._vocab, validate=False)
        for index, term in enumerate(self._by_word[word]):
            matcher.add(str(index), [term.pattern or []])
        return matcher


def _needed_words(term: Term) -> Iterator[set[str]]:
    """For each token that must be one of some words, those words in lower case."""
    for written in term.pattern or ():
        token = {key.upper(): value for key, value in written.items()}
        for key in ("LOWER", "TEXT", "ORTH") if token.get("OP", "+") == "+" else ():
            value = token.get(key, {})
            if words := [value] if isinstance(value, str) else value.get("IN", value.get("in")):
                yield {word.lower() for word in words}
