"""A label that the pipeline has learned is the same label in another case or with other joiners."""

from collections.abc import Iterable
from dataclasses import replace

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import (
    REJECTED_KEY,
    UNALIGNED_KEY,
    UNSOUGHT_KEY,
    rejected_entities,
    unsought_labels,
)
from spacy_crup.corpus import Corpus, Problem, corpus_from_docs
from spacy_crup.corpus.checks import corpus_problems
from spacy_crup.corpus.problems import show
from spacy_crup.pipeline.label_table import as_labels, twin_of
from spacy_crup.pipeline.rules import rules_of
from spacy_crup.workflow.learn.task_labels import added_labels, known_labels


class Speller:
    """The base's own labels only get a warning: a user's `product` is seldom spaCy's PRODUCT."""

    def __init__(self, nlp: Language) -> None:
        self._known, self._added = known_labels(nlp), added_labels(nlp)
        ruled = as_labels(rule.label for rule in rules_of(nlp) if rule.label not in self._known)
        self._known, self._added = self._known + ruled, self._added + ruled
        self._respelled: dict[str, str] = {}

    def label(self, label: str) -> str:
        if label not in self._known and (twin := twin_of(label, self._added)):
            return self._respelled.setdefault(label, twin)
        return label

    def corpus(self, corpus: Corpus) -> Corpus:
        """The docs that were given stay as they are."""
        rejected = (entity.label for doc in corpus.docs for entity in rejected_entities(doc))
        if all(self.label(label) == label for label in {*corpus.labels, *rejected}):
            return corpus
        spelled = corpus_from_docs(self._doc(doc.copy(), corpus.labels) for doc in corpus.docs)
        outdated = corpus_problems(corpus)
        of_reading = [problem for problem in corpus.problems if problem not in outdated]
        return replace(spelled, problems=of_reading + spelled.problems)

    def problems(self, taught: Iterable[str]) -> list[Problem]:
        """What has been respelled so far, and the new labels that resemble the base's own."""
        fix = "If it is another label, give it a name that differs by more."
        problems = [
            Problem("respelled-label", f"{show(label)} was read as the pipeline's {twin}.", fix)
            for label, twin in self._respelled.items()
        ]
        for label in taught:
            if label not in self._known and (twin := twin_of(label, self._known)):
                cause = f"{show(label)} is learned as a new label, beside the pipeline's {twin}."
                fix = f"To correct {twin} instead, spell it that way."
                problems.append(Problem("similar-labels", cause, fix))
        return problems

    def _doc(self, doc: Doc, labels: Iterable[str]) -> Doc:
        for token in doc:
            token.ent_type_ = self.label(token.ent_type_)
        for group in doc.spans.values():
            for index, span in enumerate(group):
                span.label_ = self.label(span.label_)
                group[index] = span
        for key in {UNALIGNED_KEY, REJECTED_KEY}.intersection(doc.spans):
            if rows := doc.spans[key].attrs.get("entities"):
                doc.spans[key].attrs["entities"] = [[*ends, self.label(old)] for *ends, old in rows]
        if unsought := unsought_labels(doc):
            # A file with one spelling was annotated for the label, whatever other files call it.
            sought = {self.label(label) for label in labels if label not in unsought}
            doc.spans[UNSOUGHT_KEY].attrs["labels"] = sorted({*map(self.label, unsought)} - sought)
        return doc
