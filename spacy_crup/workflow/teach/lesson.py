"""Everything that a saved model learns from, in a form that another process can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_crup.corpus import ReadOptions, read_corpus
from spacy_crup.corpus.terms import Term
from spacy_crup.workflow.learn import Report, learn
from spacy_crup.workflow.learn.raw import ComparedText
from spacy_crup.workflow.load import load
from spacy_crup.workflow.teach.answers import Answer


@dataclass(frozen=True, kw_only=True)
class Lesson:
    base: str | Path
    labels: Sequence[str]
    answers: Sequence[Answer]
    examples: Sequence[Path]
    terms: Sequence[Term]
    passages: Sequence[str]
    options: ReadOptions | None
    #: Further arguments of `learn`.
    training: dict[str, Any]

    def learn(self, *, measure: bool = True) -> tuple[Language, Report]:
        """A fresh copy of BASE that `learn` has taught, which holds no word of the raw text."""
        nlp, answered = load(self.base), {answer.text for answer in self.answers}
        examples = read_corpus(self.examples, nlp, self.options).docs if self.examples else []
        docs = [doc for doc in examples if doc.text not in answered]
        docs += [answer.annotate(nlp.make_doc(answer.text)) for answer in self.answers]
        terms = [{"label": one.label, "pattern": one.pattern or one.text} for one in self.terms]
        return nlp, learn(
            nlp,
            docs or None,
            terms=terms or None,
            labels=self.labels,
            text=ComparedText(map(nlp.make_doc, self.passages)),
            measure=measure,
            **self.training,
        )
