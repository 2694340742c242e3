"""What the student is to find in each text: the teacher's entities, overruled by gold."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from spacy.matcher import PhraseMatcher
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_crup.annotations import Entity, confidence, entities_of, longest, rejected_entities
from spacy_crup.scoring import Region, unknown_extents
from spacy_crup.workflow.distill.denials import Words, is_denial

# A batch takes as many steps of spaCy's transition system as its longest passage has words.
_SHORTEST_PASSAGE, _LONGEST_PASSAGE = 8, 32
_SENTENCE_ENDS = frozenset(Sentencizer.default_punct_chars)


class Run(NamedTuple):
    """Words that are one mention of `label`, or else one word: `OUTSIDE`, or unknown if None."""

    words: Words
    label: str | None


OUTSIDE = ""
Passage = list[Run]


def taught_entities(predicted: Doc) -> list[Span]:
    """The entities that our components set. The others' components stay in the pipeline."""
    return [one for one in predicted.ents if confidence(one) is not None or is_denial(one.label_)]


class Corrections:
    """Gold, and the phrases on which it shows the teacher to be wrong.

    The teacher may repeat a mistake many times in raw text, and would then outvote the gold.
    """

    def __init__(
        self, vocab: Vocab, *, annotated: Collection[str], labels: Collection[str]
    ) -> None:
        self._annotated, self._labels = annotated, labels
        self._missed = PhraseMatcher(vocab, attr="LOWER")
        self._false_alarms: set[tuple[str, str]] = set()
        #: By label, the mentions so far that cut one of the student's tokens, which stays unknown.
        self.inside_tokens: Counter[str] = Counter()

    def gold_runs(self, predicted: Doc, gold: Doc, tokens: Doc) -> list[Run]:
        """The teacher fills in what `gold` is not annotated for. `tokens` are the student's."""
        text, rejected, marked = gold.text, rejected_entities(gold), set(entities_of(gold))
        teachable = {entity for entity in marked if entity.label in self._labels}
        mentions, unknown = longest(teachable), unknown_extents(gold)
        known = Region({Entity(one.idx, one.idx + len(one), "") for one in gold} - {*unknown})
        taken, ours = Region(marked), Region(mentions)
        found = list(map(Entity.of, taught_entities(predicted)))
        for entity in found:
            is_judged = entity.label in self._annotated and known.touches(entity)
            is_denied = is_judged or entity in rejected
            if not (is_denied or taken.touches(entity)):
                mentions.append(entity)
                continue
            extents = {mention[:2] for mention in ours.touching(entity)}
            may_nest = extents and entity[:2] not in extents
            if entity not in marked and (is_denied or not may_nest):
                self._false_alarms.add(_phrase(text, entity))
        for entity in teachable.difference(found):
            self._missed.add(entity.label, [_touched(tokens, entity).as_doc()])
        whole = Region(entity for entity in rejected if tokens.char_span(*entity[:2]))
        return self._runs(tokens, mentions, [*filterfalse(whole.touches, unknown), *teachable])

    def raw_runs(self, predicted: Doc, tokens: Doc, min_confidence: float = 0.0) -> list[Run]:
        text, found = predicted.text, taught_entities(predicted)
        sure = [Entity.of(span) for span in found if not _is_doubtful(span, min_confidence)]
        mentions = [entity for entity in sure if _phrase(text, entity) not in self._false_alarms]
        doubted = [*found, *(self._missed(tokens, as_spans=True) if len(self._missed) else ())]
        return self._runs(tokens, mentions, map(Entity.of, doubted))

    def _runs(self, doc: Doc, mentions: Sequence[Entity], unknown: Iterable[Entity]) -> list[Run]:
        runs = {token.i: Run((token.text,), OUTSIDE) for token in doc}
        for entity in (*unknown, *mentions):
            runs |= {token.i: Run((token.text,), None) for token in _touched(doc, entity)}
        for mention in mentions:
            if (span := doc.char_span(mention.start, mention.end)) is None:
                self.inside_tokens[mention.label] += 1
                continue
            runs[span.start] = Run(tuple(token.text for token in span), mention.label)
            for token in span[1:]:
                del runs[token.i]
        return list(runs.values())


def in_passages(runs: Iterable[Run]) -> Iterator[Passage]:
    """Cut a text at sentence ends, or else by length."""
    passage: Passage = []
    for run in runs:
        passage.append(run)
        is_whole = run.words[-1] in _SENTENCE_ENDS and len(passage) > _SHORTEST_PASSAGE
        if is_whole or len(passage) == _LONGEST_PASSAGE:
            yield passage
            passage = []
    if passage:
        yield passage


def _touched(doc: Doc, entity: Entity) -> Span:
    return doc.char_span(entity.start, entity.end, alignment_mode="expand") or doc[:0]


def _is_doubtful(entity: Span, min_confidence: float) -> bool:
    score = confidence(entity)
    return score is not None and score < min_confidence


def _phrase(text: str, entity: Entity) -> tuple[str, str]:
    return text[entity.start : entity.end].lower(), entity.label
