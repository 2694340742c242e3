"""Run a pipeline on annotated texts, and keep its reasons."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_crup.annotations import Entity
from spacy_crup.report.candidates import Candidate
from spacy_crup.scoring import Annotation, Prediction, Scores, score_entities
from spacy_crup.workflow.explain import explained


class Judged(NamedTuple):
    gold: Annotation
    #: The entities that are judged.
    counted: Sequence[Entity]
    candidates: Mapping[Entity, Candidate]


def judge(nlp: Language, golds: Sequence[Annotation]) -> list[Judged]:
    results = explained(nlp, (unannotated(gold.doc, nlp) for gold in golds))
    return [
        Judged(
            gold,
            gold.counted(Prediction.of(doc)),
            {Entity(one.start, one.end, one.label): one for one in candidates},
        )
        for gold, (doc, candidates) in zip(golds, results, strict=True)
    ]


def scores_of(texts: Sequence[Judged], labels: Collection[str]) -> Scores:
    docs, counted = [one.gold.doc for one in texts], [one.counted for one in texts]
    return score_entities(docs, counted, labels)


def unannotated(doc: Doc | Span, nlp: Language) -> Doc:
    """A copy of `doc` for `nlp` that has only its tokens and spaces."""
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    return Doc(nlp.vocab, words=words, spaces=spaces)
