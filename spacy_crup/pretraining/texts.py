"""The texts that a prior learns from: a varied sample, with names and distantly labelled terms."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spacy_crup.pretraining.settings import PriorSettings
from spacy_crup.pretraining.wordnet import WordNet

_QUOTES = frozenset(("``", "''", '"'))
_SEPARATORS = frozenset((",", "and", "or"))
_LONGEST_COMPOUND = 4
# Any two nouns share their few topmost hypernyms.
_SHARED_BY_KIN = 5
# Two labels may mean the same if this share of one's mentions have a wording of the other's.
_SHARED_BY_SYNONYMS = 0.3

#: Words, and the start, end and label of each entity.
Annotated = tuple[list[str], list[tuple[int, int, str]]]


class TypedSpan(NamedTuple):
    start: int
    end: int
    types: frozenset[str]
    #: Types that it may or may not have, for which it is no example either way.
    possible: frozenset[str]
    #: Whether people annotated it. If not, it is a common noun that WordNet lists.
    is_name: bool


class TypedText(NamedTuple):
    words: list[str]
    spans: list[TypedSpan]

    def wording(self, span: TypedSpan) -> str:
        return " ".join(self.words[span.start : span.end]).lower()


def sample_texts(
    corpus: Sequence[Annotated],
    wordnet: WordNet | None,
    settings: PriorSettings,
    generator: random.Random,
) -> list[TypedText]:
    short = [text for text in corpus if len(text[0]) <= settings.longest_text]
    synonyms = _synonyms(short)
    typed = (_typed(text, synonyms, wordnet) for text in generator.sample(short, len(short)))
    listed = _listed(list(_novel(typed, synonyms, settings)), settings, generator)
    varied = (_varied(text, settings, generator) for text in listed)
    return [text for text in varied if text.words]


def with_compounds(text: TypedText, wordnet: WordNet) -> list[TypedSpan]:
    """The terms, each widened over the nouns and adjectives before it, as in "brown sugar"."""
    terms = {span.end: span for span in text.spans if not span.is_name}
    named = {word for span in text.spans if span.is_name for word in range(span.start, span.end)}
    widened: list[TypedSpan] = []
    for end, term in sorted(terms.items(), reverse=True):
        if widened and end > widened[-1].start:
            continue
        start = term.start
        while term.types and start and end - start < _LONGEST_COMPOUND and start - 1 not in named:
            if start in terms and _are_kin(terms[start], term):
                break
            if start in terms and terms[start].types:
                start = terms[start].start
            elif wordnet.is_adjective(text.words[start - 1]):
                start -= 1
            elif text.words[start - 1] == "-" and start > 1 and start - 2 not in named:
                start -= 2
            else:
                break
        widened.append(term._replace(start=start))
    return widened


def _synonyms(corpus: Sequence[Annotated]) -> dict[str, set[str]]:
    """The labels that share many wordings with each, as the dates of two services do."""
    counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for words, entities in corpus:
        for start, end, label in entities:
            counts[tuple(words[start:end])][label] += 1
    shared: dict[str, Counter[str]] = defaultdict(Counter)
    for labels in counts.values():
        for label, count in labels.items():
            shared[label].update({other: min(count, labels[other]) for other in labels})
    totals = {label: others[label] for label, others in shared.items()}
    return {
        label: {
            other
            for other, count in others.items()
            if count > _SHARED_BY_SYNONYMS * min(totals[label], totals[other])
        }
        for label, others in shared.items()
    }


def _typed(text: Annotated, synonyms: dict[str, set[str]], wordnet: WordNet | None) -> TypedText:
    """A name may also be of its last word's WordNet types, or of a synonym that the text lacks."""
    words, entities = text
    spans, free, marked = [], [True] * len(words), {label for *_, label in entities}
    for start, end, label in entities:
        free[start:end] = [False] * (end - start)
        senses = frozenset() if wordnet is None else wordnet.possible_types(words[end - 1])
        possible = senses | synonyms[label] - marked
        spans.append(TypedSpan(start, end, frozenset([label]), possible, is_name=True))
    if wordnet is not None:
        spans += [TypedSpan(*term, is_name=False) for term in wordnet.terms(words, free)]
    return TypedText(words, sorted(spans, key=lambda span: span.start))


def _novel(
    texts: Iterable[TypedText], synonyms: dict[str, set[str]], settings: PriorSettings
) -> Iterator[TypedText]:
    """The texts that bring new wordings of types that are still scarce, with their synonyms."""
    seen: dict[str, set[str]] = defaultdict(set)
    room = settings.words
    for text in texts:
        gain = 0.0
        for span in text.spans:
            wording = text.wording(span)
            if counts := [len(seen[kind]) for kind in span.types if wording not in seen[kind]]:
                ample = settings.name_wordings if span.is_name else settings.term_wordings
                gain += (1 + min(counts) / ample) ** -2
        if gain > settings.least_gain * len(text.words):
            for span in text.spans:
                for kind in span.types:
                    for alike in synonyms.get(kind, [kind]):
                        seen[alike].add(text.wording(span))
            yield text
            if (room := room - len(text.words)) <= 0:
                return


def _listed(
    texts: Sequence[TypedText], settings: PriorSettings, generator: random.Random
) -> Iterator[TypedText]:
    """Some texts get a list without commas. Prose has hardly any mentions that touch."""
    by_wording: dict[str, dict[str, tuple[list[str], TypedSpan]]] = defaultdict(dict)
    for text in texts:
        for span in text.spans:
            for kind in span.types:
                by_wording[kind][text.wording(span)] = text.words[span.start : span.end], span
    least = settings.term_type_wordings
    pools = {kind: list(own.values()) for kind, own in by_wording.items() if len(own) >= least}
    for words, spans in texts:
        starts = [index for index, span in enumerate(spans) if not span.types.isdisjoint(pools)]
        if starts and generator.random() < settings.listing_share:
            # Rare words, which are what users' labels are made of, tend to be long.
            sizes = [len(words[spans[index].end - 1]) ** 2 for index in starts]
            (index,) = generator.choices(starts, sizes)
            pool = min(
                (pools[kind] for kind in sorted(spans[index].types) if kind in pools), key=len
            )
            for mention, span in generator.choices(pool, k=generator.randint(1, 2)):
                end, added = spans[index].end, len(mention)
                later = [
                    s._replace(start=s.start + added, end=s.end + added) for s in spans[index + 1 :]
                ]
                spans = [*spans[: index + 1], span._replace(start=end, end=end + added), *later]
                words = [*words[:end], *mention, *words[end:]]
        yield TypedText(words, spans)


def _are_kin(left: TypedSpan, right: TypedSpan) -> bool:
    return len(left.types & right.types) >= (1 if left.is_name else _SHARED_BY_KIN)


def _varied(text: TypedText, settings: PriorSettings, generator: random.Random) -> TypedText:
    """Edited prose, made more like the text that people type."""
    words, spans = text
    dropped: set[int] = set()
    if generator.random() < settings.unquoted_share:
        dropped.update(index for index, word in enumerate(words) if word in _QUOTES)
    if generator.random() < settings.touching_share:
        dropped.update(
            left.end
            for left, right in pairwise(spans)
            if right.start == left.end + 1
            and words[left.end] in _SEPARATORS
            and _are_kin(left, right)
        )
    if generator.random() < settings.unpunctuated_share:
        dropped.update(i for i, word in enumerate(words) if not any(map(str.isalnum, word)))
    dropped -= {word for span in spans if span.is_name for word in range(span.start, span.end)}

    nouns = {span.end - 1 for span in spans if span.types and not span.is_name}
    capitalized = nouns if generator.random() < settings.capitalized_share else set()
    kept: list[str] = []
    places = []
    for index, word in enumerate(words):
        places.append(len(kept))
        if index not in dropped:
            word = word.capitalize() if index in capitalized else word
            kept.append('"' if word in _QUOTES else word)
    places.append(len(kept))
    moved = (span._replace(start=places[span.start], end=places[span.end]) for span in spans)
    return TypedText(kept, [span for span in moved if span.start < span.end])
