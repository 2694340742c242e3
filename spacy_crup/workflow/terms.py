"""Where the terms of a list occur in raw text, and the part of that text to learn from."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity, longest
from spacy_crup.corpus.terms import Term
from spacy_crup.pipeline.predictor import Guess
from spacy_crup.report.terms import Find, TermFindings
from spacy_crup.workflow.patterns import Patterns
from spacy_crup.workflow.phrases import Phrases

SAMPLE_WORDS = 20_000

_SEARCHED_WORDS = 1_000_000
_WANTED_MATCHES = 5


class Match(NamedTuple):
    """By characters. A phrase that is listed under several labels has a term for each."""

    start: int
    end: int
    terms: tuple[Term, ...]


class TermMatcher:
    """Finds phrases in any case, and token patterns as spaCy does. The longest match wins."""

    def __init__(self, nlp: Language, terms: Sequence[Term]) -> None:
        self.terms = terms
        self._phrases: Phrases[Term] = Phrases()
        for term in (term for term in terms if term.pattern is None):
            self._phrases.add(nlp.make_doc(term.text), term)
        self._patterns = Patterns(nlp.vocab, [term for term in terms if term.pattern])

    def __call__(self, doc: Doc) -> list[Match]:
        found: dict[Entity, list[Term]] = defaultdict(list)
        for start, end, term in chain(self._phrases.find(doc), self._patterns.find(doc)):
            if term not in (terms := found[Entity(start, end, "")]):
                terms.append(term)
        return [Match(one.start, one.end, tuple(found[one])) for one in longest(found)]


@dataclass
class TextSample:
    """Passages with their matches, and how often each term matched in all that was searched."""

    docs: list[Doc] = field(default_factory=list)
    matches: list[list[Match]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    searched_words: int = 0


def sample_text(docs: Iterable[Doc], matcher: TermMatcher) -> TextSample:
    """The first `SAMPLE_WORDS` of `docs`, then up to as many again in which rarer terms occur."""
    sample, kept_words = TextSample(), 0
    wanted = {term.text for term in matcher.terms}
    for doc in docs:
        matches = matcher(doc)
        found = [term.text for match in matches for term in match.terms]
        if kept_words < SAMPLE_WORDS * (2 if wanted.intersection(found) else 1):
            sample.docs.append(doc)
            sample.matches.append(matches)
            kept_words += len(doc)
        sample.counts.update(found)
        wanted.difference_update(text for text in found if sample.counts[text] >= _WANTED_MATCHES)
        sample.searched_words += len(doc)
        if sample.searched_words >= (_SEARCHED_WORDS if wanted else SAMPLE_WORDS):
            break
    return sample


def count_finds(guesses: Iterable[Guess], known: Container[str]) -> list[Find]:
    """What `guesses` mark, in any case and the commonest first. `known` holds `folded` wordings."""
    spellings: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for guess in guesses:
        for start, end, label in guess.scores:
            text = " ".join(guess.text[start:end].split())
            spellings[folded(text), label][text] += 1
    finds = [
        Find(counts.most_common(1)[0][0], label, counts.total(), is_new=key not in known)
        for (key, label), counts in spellings.items()
    ]
    return sorted(finds, key=lambda find: (-find.count, find.text))


def findings(terms: Sequence[Term], sample: TextSample, guesses: Iterable[Guess]) -> TermFindings:
    """What became of `terms`, given a model's `guesses` about the sample."""
    listed = list(dict.fromkeys(term.text for term in terms))
    pairs = zip((doc.text for doc in sample.docs), sample.matches, strict=True)
    matched = [text[start:end] for text, matches in pairs for start, end, _ in matches]
    return TermFindings(
        listed=len(listed),
        unseen=[text for text in listed if not sample.counts[text]],
        searched_words=sample.searched_words,
        new=[
            find for find in count_finds(guesses, {*map(folded, listed + matched)}) if find.is_new
        ],
    )


def folded(text: str) -> str:
    return "".join(text.casefold().split())
