"""Score a pipeline on annotated data."""

from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_crup.annotations import Entity
from spacy_crup.corpus import ReadOptions
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.stock import LabelMap
from spacy_crup.report import Evaluation
from spacy_crup.report.mistakes import find_mistakes
from spacy_crup.scoring import Annotation, Prediction, annotations_of, has_negatives, score_entities
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.load import load


def evaluate(
    model: Language | str | Path,
    data: Data,
    *,
    labels: Iterable[str] | None = None,
    options: ReadOptions | None = None,
) -> Evaluation:
    """Return exact-span scores for each label, with their averages and the mistakes.

    model: A pipeline, or anything that `load` opens.
    data: Annotated text, as one or more paths, or as Examples or Docs.
    labels: The labels to score. By default, those that occur in `data`.
    options: How to read a file that is ambiguous.
    """
    nlp = model if isinstance(model, Language) else load(model)
    corpus = as_corpus(data, nlp, options)
    scored = list(corpus.labels if labels is None else labels)
    if not scored:
        raise CrupError("The data holds no entities, so there is no label to score.")
    annotations = annotations_of(corpus.docs, scored)
    predicted = list(map(Annotation.counted, annotations, predict(nlp, corpus.docs)))
    mistakes = find_mistakes(annotations, predicted)
    scores = score_entities(corpus.docs, predicted, scored)
    return Evaluation(scores.per_label, tuple(mistakes), has_negatives(corpus.docs))


def predict(nlp: Language, gold_docs: Iterable[Doc | Span]) -> list[Prediction]:
    """What `nlp` finds in each doc, given its tokens and spaces but none of its annotation."""
    return list(map(Prediction.of, nlp.pipe(unannotated(doc, nlp) for doc in gold_docs)))


def predict_entities(nlp: Language, gold_docs: Iterable[Doc | Span]) -> list[list[Entity]]:
    """Only the `doc.ents` of `predict`."""
    return [list(prediction.flat) for prediction in predict(nlp, gold_docs)]


def entity_labels(nlp: Language) -> set[str]:
    """The labels of the active components that assign `doc.ents`."""
    labels: set[str] = set()
    for name, component in nlp.pipeline:
        if isinstance(component, LabelMap):
            labels -= component.names.keys()
        if "doc.ents" in nlp.get_pipe_meta(name).assigns:
            labels.update(getattr(component, "labels", ()))
    return labels


def unannotated(doc: Doc | Span, nlp: Language) -> Doc:
    """A copy of `doc` for `nlp` that has only its tokens and spaces."""
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    return Doc(nlp.vocab, words=words, spaces=spaces)
