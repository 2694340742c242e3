"""Distant supervision: a term list and raw text as training data."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from spacy.language import Language

from spacy_crup.corpus.terms import Term
from spacy_crup.encoding.encoder import Encoder
from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.learner import Learner
from spacy_crup.prior.network import EntityPrior
from spacy_crup.words import read_words
from spacy_crup.workflow.learn.typicality import typicality
from spacy_crup.workflow.terms import TextSample

# A term's most typical matches become examples, if they reach this share of the best.
_MATCHES_PER_TERM = 2
_MATCH_THRESHOLD = 0.5
# These only bound the time that encoding takes.
_COMPARED_MATCHES = 10
MOST_BARE_TERMS = 1000
_UNMATCHED_WORDS = 5000


@dataclass(frozen=True)
class SortedTerms:
    """The terms without a match that are texts of their own, and how many others teach nothing."""

    bare: list[Term]
    surplus: int
    unmatched_patterns: int
    ambiguous: int


@dataclass(frozen=True)
class TermExamples:
    #: Texts in which some likely mentions are marked, and every other word is unknown.
    matched: list[Gold]
    #: Texts in which no term occurs.
    unmatched: list[Gold]

    def beside(self, golds: Sequence[Gold]) -> tuple[list[Gold], list[Gold]]:
        """Both kinds, less the texts that `golds` annotate and the terms that they judge."""
        texts = {tuple(gold.words) for gold in golds}
        judged = {
            label: _key(
                [w for gold in golds if label not in gold.silent_on for w in _known_words(gold)]
            )
            for label in {label for gold in golds for label in gold.labels}
        }

        def is_open(gold: Gold, mention: Mention) -> bool:
            return _wording(gold, mention) not in judged.get(mention[2], "")

        matched = [
            _marking(gold, [mention for mention in gold.entities if is_open(gold, mention)])
            for gold in self.matched
            if tuple(gold.words) not in texts
        ]
        unmatched = [gold for gold in self.unmatched if tuple(gold.words) not in texts]
        return [gold for gold in matched if gold.entities], unmatched


def examples_from_terms(
    learner: Learner, terms: Sequence[Term], sample: TextSample
) -> TermExamples:
    """Mark the most typical matches of each wording. A term without any is a text of its own."""
    candidates, unmatched = [], []
    counts: Counter[str] = Counter()
    room = _UNMATCHED_WORDS
    for doc, matches in zip(sample.docs, sample.matches, strict=True):
        gold, mentions = Gold.of(words := read_words(doc), doc.text), []
        for start, end, listed in matches:
            mention = (*words.touching(start, end), listed[0].label)
            counts[key := _wording(gold, mention)] += 1
            if counts[key] <= _COMPARED_MATCHES and len({term.label for term in listed}) == 1:
                mentions.append(mention)
        if mentions:
            candidates.append(_marking(gold, mentions))
        elif gold.words and not matches and room > 0:
            unmatched.append(gold)
            room -= len(gold.words)
    encoder, prior = learner.model.encoder, learner.find_prior()
    matched = _most_typical(encoder, prior, candidates) if candidates else []
    bare = list(_bare(learner.nlp, sort_terms(terms, sample).bare))
    return TermExamples(matched + bare, unmatched)


def sort_terms(terms: Sequence[Term], sample: TextSample) -> SortedTerms:
    seen = {term.text for matches in sample.matches for match in matches for term in match.terms}
    labels = defaultdict(set)
    for term in terms:
        labels[term.text.lower()].add(term.label)
    clear = [term for term in terms if len(labels[term.text.lower()]) == 1]
    unseen = [term for term in clear if term.text not in seen]
    phrases = [term for term in unseen if term.is_phrase]
    bare = random.Random(0).sample(phrases, min(len(phrases), MOST_BARE_TERMS))
    return SortedTerms(
        bare,
        surplus=len(phrases) - len(bare),
        unmatched_patterns=len(unseen) - len(phrases),
        ambiguous=len(terms) - len(clear),
    )


def _most_typical(encoder: Encoder, prior: EntityPrior | None, golds: Sequence[Gold]) -> list[Gold]:
    """So a term that is also an everyday word, or part of a longer name, is taught in one sense."""
    mentions = [(index, mention) for index, gold in enumerate(golds) for mention in gold.entities]
    scores = [1.0] * len(mentions) if prior is None else typicality(encoder, prior, golds)
    by_wording = defaultdict(list)
    for score, (index, mention) in zip(scores, mentions, strict=True):
        by_wording[_wording(golds[index], mention)].append((score, index, mention))
    kept = defaultdict(list)
    for matches in by_wording.values():
        best = sorted(matches, key=lambda match: -match[0])[:_MATCHES_PER_TERM]
        for score, index, mention in best:
            if score >= _MATCH_THRESHOLD * best[0][0]:
                kept[index].append(mention)
    return [_marking(golds[index], sorted(kept[index])) for index in sorted(kept)]


def _bare(nlp: Language, terms: Sequence[Term]) -> Iterator[Gold]:
    for term in terms:
        if (gold := Gold.raw(nlp.make_doc(term.text))).words:
            yield _marking(gold, [(0, len(gold.words), term.label)])


def _marking(gold: Gold, mentions: list[Mention]) -> Gold:
    """`gold` with only these entities, and nothing known about any other word."""
    marked = {word for start, end, _ in mentions for word in range(start, end)}
    missing = [word for word in range(len(gold.words)) if word not in marked]
    return replace(gold, entities=mentions, missing=missing)


def _known_words(gold: Gold) -> list[str]:
    """With a blank for each unknown word and for the text's end, which no wording can span."""
    missing = set(gold.missing)
    return ["" if index in missing else word for index, word in enumerate(gold.words)] + [""]


def _wording(gold: Gold, mention: Mention) -> str:
    return _key(gold.words[mention[0] : mention[1]])


def _key(words: Sequence[str]) -> str:
    """One key is within another only if its words are."""
    return "\0".join(["", *words, ""]).lower()
