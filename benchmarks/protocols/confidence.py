"""How well entities' confidences rank right above wrong, and how well they are calibrated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy
from spacy.tokens import Doc

import spacy_crup
from benchmarks.experiment import Experiment, Result
from benchmarks.methods import teach
from benchmarks.ours import Ours, describe_pipeline
from benchmarks.recipe import without_folder
from spacy_crup.annotations import Entity, confidence
from spacy_crup.errors import CrupError
from spacy_crup.scoring import score_entities
from spacy_crup.workflow.predictions import unannotated

_BINS = 10


def run_confidence(
    experiment: Experiment, labels: Sequence[str], model: str | None = None
) -> Result:
    """Of `model`, or else of a component that learns all the types in one task."""
    scored = experiment.scored_docs()
    nlp = spacy_crup.load(model or f"blank:{experiment.lang}")
    if model is None:
        teach(Ours(experiment.recipe, nlp), experiment.training_docs()[: experiment.limit], labels)
    annotated = nlp.pipe(unannotated(doc, nlp) for doc in scored)
    judged = list(judge(scored, (_confidences(doc, labels) for doc in annotated)))
    if not judged:
        raise CrupError(
            f"No entity of {', '.join(labels)} was found with a confidence, so there is nothing "
            f"to measure. Only our components give one."
        )
    scores, right = map(numpy.array, zip(*judged, strict=True))
    bins = calibration_bins(scores, right)
    gaps = (one["entities"] * abs(one["confidence"] - one["precision"]) for one in bins)
    summary = {
        "entities": len(judged),
        "precision": float(right.mean()),
        "auroc": auroc(scores, right),
        "calibration_error": sum(gaps) / len(judged),
    }
    result = experiment.record("confidence", "ours", scored, labels) | describe_pipeline(nlp)
    base = model and without_folder(model)
    return result | {"base": base, "summary": summary, "bins": bins}


def auroc(scores: numpy.ndarray, right: numpy.ndarray) -> float | None:
    """The chance that a right entity outscores a wrong one, ties counting half."""
    wrong = numpy.sort(scores[~right])
    if not (len(wrong) and right.any()):
        return None
    below, up_to = wrong.searchsorted(scores[right]), wrong.searchsorted(scores[right], "right")
    return float((below + up_to).mean() / (2 * len(wrong)))


def calibration_bins(scores: numpy.ndarray, right: numpy.ndarray) -> list[Result]:
    """Those of ten equal ranges of confidence that hold an entity."""
    places = numpy.minimum((scores * _BINS).astype(int), _BINS - 1)
    return [
        {
            "range": [place / _BINS, (place + 1) / _BINS],
            "entities": int((places == place).sum()),
            "confidence": float(scores[places == place].mean()),
            "precision": float(right[places == place].mean()),
        }
        for place in numpy.unique(places).tolist()
    ]


def judge(
    docs: Sequence[Doc], found: Iterable[Mapping[Entity, float]]
) -> Iterator[tuple[float, bool]]:
    """Each found entity's confidence, and whether it is right, where the gold can tell."""
    for gold, scored in zip(docs, found, strict=True):
        for entity, score in scored.items():
            counts = score_entities([gold], [[entity]], [entity.label]).micro
            if counts.predicted:
                yield score, bool(counts.true_positives)


def _confidences(doc: Doc, labels: Sequence[str]) -> dict[Entity, float]:
    return {
        Entity.of(span): score
        for span in doc.ents
        if span.label_ in labels and (score := confidence(span)) is not None
    }
