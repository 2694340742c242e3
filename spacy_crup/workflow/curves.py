"""Estimate what each threshold would give a label, from one more run at the lowest."""

from bisect import bisect_left
from collections.abc import Sequence

from spacy.language import Language

from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.report.curves import Curve
from spacy_crup.scoring import Annotation, Counts
from spacy_crup.workflow.predictions import Judged, judge

_THRESHOLDS = (*(hundredths / 100 for hundredths in range(1, 100)), 0.995, 0.999)


def owners(nlp: Language, label: str) -> list[Recognizer]:
    """The active components in which the label has a threshold."""
    return [one for _, one in nlp.pipeline if isinstance(one, Recognizer) and label in one.labels]


def judge_at(
    nlp: Language, golds: Sequence[Annotation], label: str, threshold: float
) -> list[Judged]:
    """With this threshold, which the label has for the time of the run."""
    saved = [(one.thresholds, dict(one.thresholds)) for one in owners(nlp, label)]
    try:
        for thresholds, _ in saved:
            thresholds[label] = threshold
        return judge(nlp, golds)
    finally:
        for thresholds, old in saved:
            thresholds.clear()
            thresholds.update(old)


def curve_of(nlp: Language, texts: Sequence[Judged], label: str) -> Curve:
    """`texts` are those of `nlp` as it is."""
    owner = owners(nlp, label)[-1]
    present, is_inherited = owner.threshold_of(label), label in owner.table.inherited_labels
    # A lower threshold changes only the texts in which the present one holds something back.
    lowered = judge_at(nlp, [one.gold for one in texts if _holds_back(one, label)], label, 0.0)
    lowered += [one for one in texts if not _holds_back(one, label)]
    estimates = {
        **_estimates(lowered, label, [one for one in _THRESHOLDS if one < present], is_inherited),
        **_estimates(texts, label, [one for one in _THRESHOLDS if one > present], is_inherited),
    }
    counts = sum((one.gold.count(one.counted, label) for one in texts), Counts())
    return Curve(label, present, counts, estimates)


def _holds_back(text: Judged, label: str) -> bool:
    wanted = label, "lost", "threshold"
    return any((one.label, one.status, one.cause) == wanted for one in text.candidates.values())


def _estimates(
    texts: Sequence[Judged], label: str, thresholds: Sequence[float], is_inherited: bool
) -> dict[float, Counts]:
    """Leave out the mentions under each threshold. That ignores how they displace others."""
    right: list[float] = []
    wrong: list[float] = []
    for gold, counted, candidates in texts:
        for entity in (one for one in counted if one.label == label and gold.scores(one)):
            found = candidates[entity]
            is_subject = found.source == "threshold" or is_inherited
            probability = found.probability if is_subject else None
            (right if entity in gold.entities else wrong).append(probability or 1.0)
    right.sort()
    wrong.sort()
    support = sum(entity.label == label for one in texts for entity in one.gold.entities)
    estimates = {}
    for threshold in thresholds:
        hits, alarms = (len(one) - bisect_left(one, threshold) for one in (right, wrong))
        estimates[threshold] = Counts(hits, alarms, support - hits)
    return estimates
