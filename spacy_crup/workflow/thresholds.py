"""Choose a label's threshold from annotated data."""

from collections.abc import Callable

from spacy.language import Language

from spacy_crup.corpus import ReadOptions
from spacy_crup.errors import CrupError
from spacy_crup.report.choice import ThresholdChoice
from spacy_crup.report.wording import percent
from spacy_crup.scoring import Counts, annotations_of, has_negatives
from spacy_crup.workflow.curves import curve_of, judge_at, owners
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.label_edits import require_threshold
from spacy_crup.workflow.predictions import judge, scores_of

# Each is a run over the data. The first estimate is nearly always exact.
_MOST_TRIALS = 8


def choose_threshold(
    nlp: Language,
    label: str,
    dev: Data,
    *,
    precision: float | None = None,
    recall: float | None = None,
    options: ReadOptions | None = None,
) -> ThresholdChoice:
    """Find the threshold that gives a label its best F1, or that meets a target.

    nlp: The pipeline, which is left as it was. Pass the result's `threshold` to `set_threshold`.
    label: The label.
    dev: Annotated text that it has not learned from, as paths, Examples or Docs.
    precision: Find the best recall with at least this precision, from 0 to 1.
    recall: Find the best precision with at least this recall, from 0 to 1.
    options: How to read a file that is ambiguous.
    RETURNS: The `threshold`, the `previous` one, and the scores `before` and `after`.
    """
    merit = _merit(precision, recall)
    require_threshold(nlp, label)
    if not owners(nlp, label):
        raise CrupError(f"The component that finds {label} is disabled. Enable it first.")
    corpus = as_corpus(dev, nlp, options)
    if label not in corpus.labels:
        raise CrupError(
            f"The data has no mention of {label}, so it cannot choose a threshold. "
            f"Its labels are: {', '.join(corpus.labels) or 'none'}."
        )
    if not has_negatives(corpus.docs):
        raise CrupError(
            "The data marks no word as outside an entity, so it cannot show what a lower "
            "threshold costs. Use texts in which every mention is marked."
        )
    golds = annotations_of(corpus.docs, corpus.labels)
    texts = judge(nlp, golds)
    curve, before = curve_of(nlp, texts, label), scores_of(texts, corpus.labels)
    expected, measured = curve.plateaus(), {curve.threshold: before}

    def rank(threshold: float) -> tuple[float, ...]:
        return *merit(expected[threshold]), -abs(threshold - curve.threshold)

    while (best := max(expected, key=rank)) not in measured and len(measured) <= _MOST_TRIALS:
        measured[best] = scores_of(judge_at(nlp, golds, label, best), corpus.labels)
        expected[best] = measured[best].per_label[label]
    best = max(measured, key=rank)
    if not merit(counts := expected[best])[0]:
        name, target = ("recall", recall) if precision is None else ("precision", precision)
        wanted = "finds a mention of" if target is None else f"gives {name} {100 * target:g} to"
        raise CrupError(
            f"No threshold {wanted} {label} on this data. The nearest is {best:g}, with precision "
            f"{percent(counts.precision)} and recall {percent(counts.recall)}. "
            f"`evaluate --errors` gives the causes."
        )
    return ThresholdChoice(label, best, curve.threshold, before, measured[best])


def _merit(precision: float | None, recall: float | None) -> Callable[[Counts], tuple[float, ...]]:
    """Orders scores: first by whether they meet the target, and if not, by how near they come."""
    if precision is not None and recall is not None:
        raise CrupError("One threshold can hold precision or recall. Give only one of them.")
    target = recall if precision is None else precision
    if target is not None and not 0 < target <= 1:
        raise CrupError(f"The target is {target:g}, but must be above 0 and at most 1.")

    def merit(counts: Counts) -> tuple[float, ...]:
        if target is None:
            return counts.f1 > 0, counts.f1
        held, free = counts.precision, counts.recall
        if precision is None:
            held, free = free, held
        return (True, free, held) if held >= target else (False, held, free)

    return merit
