"""Corrections that remove a stock entity, in a form that spaCy's own components can keep.

The student marks such words with a label of their own, so that the stock `ner` leaves them alone,
and a ruler then erases that label. A list of the words would give the user's text away.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.stock import stock_labels

_PREFIX = "not "
_CONTEXT_WORDS = 8
_PROBES_EACH, _MOST_PROBES = 20, 1000

Words = tuple[str, ...]


def denial_of(label: str) -> str:
    return _PREFIX + label


def is_denial(label: str) -> bool:
    return label.startswith(_PREFIX)


def corrected_labels(teacher: Language) -> list[str]:
    """The stock labels that our components correct."""
    active = (one for one in learners(teacher) if one.name in teacher.pipe_names)
    inherited = {label for one in active for label in one.table.inherited_labels}
    return sorted(inherited.intersection(stock_labels(teacher).values()))


class Denials:
    """Marks the stock entities of `labels` that the teacher removes, and remembers some of them."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self._removed: dict[tuple[str, Words], None] = {}
        #: By label: the words before and after the last word of entities that were kept.
        self._contexts: dict[str, list[tuple[Words, Words]]] = defaultdict(list)

    def mark(self, predicted: Doc, uncorrected: Doc) -> None:
        denials = []
        for entity in (one for one in uncorrected.ents if one.label_ in self.labels):
            label = entity.label_
            # The teacher may have split tokens, so only characters tell the same place.
            span = predicted.char_span(
                entity.start_char, entity.end_char, denial_of(label), alignment_mode="expand"
            )
            if span and not any(token.ent_type for token in span):
                denials.append(span)
                self._removed[label, _words(entity)] = None
            elif len(self._contexts[label]) < _MOST_PROBES:
                before = uncorrected[max(entity.start - _CONTEXT_WORDS, 0) : entity.end - 1]
                after = uncorrected[entity.end : entity.end + _CONTEXT_WORDS]
                self._contexts[label].append((_words(before), _words(after)))
        predicted.set_ents(denials, default="unmodified")

    def probes(self, vocab: Vocab, generator: random.Random) -> list[Doc]:
        """The removed words in the places of kept entities, for the teacher to judge.

        Without them, a student that has seen only the software Kafka removes Franz Kafka too.
        """
        texts = []
        for label, words in self._removed:
            contexts = self._contexts[label]
            for before, after in generator.sample(contexts, min(len(contexts), _PROBES_EACH)):
                texts.append([*before, *words, *after])
        chosen = generator.sample(texts, min(len(texts), _MOST_PROBES))
        return [Doc(vocab, words=words) for words in chosen]


def _words(span: Span) -> Words:
    return tuple(token.text for token in span)
