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
from spacy_crup.scoring import Prediction, annotations_of, has_negatives
from spacy_crup.workflow.curves import curve_of, owners
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.explain.mistakes import Causes
from spacy_crup.workflow.load import load
from spacy_crup.workflow.predictions import judge, scores_of, unannotated


def evaluate(
    model: Language | str | Path,
    data: Data,
    *,
    labels: Iterable[str] | None = None,
    curves: bool = False,
    options: ReadOptions | None = None,
) -> Evaluation:
    """Return exact-span scores for each label, with their averages and the mistakes.

    model: A pipeline, or anything that `load` opens.
    data: Annotated text, as one or more paths, or as Examples or Docs.
    labels: The labels to score. By default, those that occur in `data`.
    curves: Also estimate other thresholds' scores for `to_html`, at up to a run for each label.
    options: How to read a file that is ambiguous.
    """
    nlp = model if isinstance(model, Language) else load(model)
    corpus = as_corpus(data, nlp, options)
    scored = list(corpus.labels if labels is None else labels)
    if not scored:
        raise CrupError("The data holds no entities, so there is no label to score.")
    annotations = annotations_of(corpus.docs, scored)
    texts, known = judge(nlp, annotations), entity_labels(nlp)
    causes = Causes(nlp, known, [text.candidates for text in texts])
    mistakes = map(causes.added_to, find_mistakes(annotations, (text.counted for text in texts)))
    per_label, is_complete = scores_of(texts, scored).per_label, has_negatives(corpus.docs)
    plotted = [label for label in per_label if per_label[label].support and owners(nlp, label)]
    unknown = [label for label in per_label if not (label in known or per_label[label].predicted)]
    warning = (
        f"The model has no label {', '.join(unknown)}. "
        f"Its labels are: {', '.join(sorted(known)) or 'none'}."
    )
    return Evaluation(
        per_label,
        tuple(mistakes),
        is_complete,
        curves=tuple(curve_of(nlp, texts, label) for label in plotted if curves and is_complete),
        warnings=(warning,) * bool(unknown),
    )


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
