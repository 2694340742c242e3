"""What the student is to find in each text: the teacher's entities, overruled by gold."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from spacy.matcher import PhraseMatcher
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span
from spacy.util import filter_spans
from spacy.vocab import Vocab

from spacy_crup.annotations import REJECTED_KEY, confidence, gold_spans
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

    def gold_runs(self, predicted: Doc, gold: Doc) -> list[Run]:
        """The teacher fills in what `gold`, which has the same tokens, is not annotated for."""
        rejected = set(map(_place, gold.spans.get(REJECTED_KEY, ())))
        spans = gold_spans(gold)
        marked = set(map(_place, spans))
        mentions = filter_spans(span for span in spans if span.label_ in self._labels)
        ours = {token.i: (span.start, span.end) for span in mentions for token in span}
        found = taught_entities(predicted)
        for entity in found:
            tokens = gold[entity.start : entity.end]
            is_judged = entity.label_ in self._annotated and any(t.ent_iob for t in tokens)
            is_denied = is_judged or _place(entity) in rejected
            if not (is_denied or any(t.ent_type or t.i in ours for t in tokens)):
                mentions.append(entity)
                continue
            extents = {ours[token.i] for token in tokens if token.i in ours}
            may_nest = extents and (entity.start, entity.end) not in extents
            if _place(entity) not in marked and (is_denied or not may_nest):
                self._false_alarms.add(_phrase(entity))
        for start, end, label in marked - set(map(_place, found)):
            if label in self._labels:
                self._missed.add(label, [predicted[start:end].as_doc()])
        unknown = {token.i for token in gold if not token.ent_iob}
        unknown -= {index for start, end, _ in rejected for index in range(start, end)}
        return _runs(predicted, mentions, unknown)

    def raw_runs(self, predicted: Doc, min_confidence: float = 0.0) -> list[Run]:
        found = taught_entities(predicted)
        sure = [entity for entity in found if not _is_doubtful(entity, min_confidence)]
        mentions = [entity for entity in sure if _phrase(entity) not in self._false_alarms]
        doubted = [*found, *(self._missed(predicted, as_spans=True) if len(self._missed) else ())]
        return _runs(predicted, mentions, {token.i for span in doubted for token in span})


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


def _runs(doc: Doc, mentions: Sequence[Span], unknown: Collection[int]) -> list[Run]:
    runs = {t.i: Run((t.text,), None if t.i in unknown else OUTSIDE) for t in doc}
    for mention in mentions:
        runs[mention.start] = Run(tuple(token.text for token in mention), mention.label_)
        for token in mention[1:]:
            del runs[token.i]
    return list(runs.values())


def _is_doubtful(entity: Span, min_confidence: float) -> bool:
    score = confidence(entity)
    return score is not None and score < min_confidence


def _place(span: Span) -> tuple[int, int, str]:
    return span.start, span.end, span.label_


def _phrase(span: Span) -> tuple[str, str]:
    return span.text.lower(), span.label_
