"""What counts on a sample say about a label's scores on further text of the same kind."""

from math import sqrt
from typing import Literal, NamedTuple

from spacy_crup.scoring import Counts

Leaning = Literal["too little", "too much"]

#: The width of a 95% interval in standard errors.
_STANDARD_ERRORS = 1.96
#: Mentions repeat and share texts, so this many tell as much as one independent one.
DESIGN_EFFECT = 1.5


class Interval(NamedTuple):
    low: float
    high: float


class Estimate(NamedTuple):
    precision: Interval
    recall: Interval
    f1: Interval
    #: None if misses and false alarms are too near in number to tell.
    finds: Leaning | None


def estimate(counts: Counts) -> Estimate:
    """`counts` must come from texts that the model had not learned from."""
    right, alarms, misses = counts.true_positives, counts.false_positives, counts.false_negatives
    # F1 is 2J / (1 + J), where Jaccard's index J is a plain share.
    f1 = Interval(*(2 * end / (1 + end) for end in _wilson(right, right + alarms + misses)))
    finds: Leaning | None = None
    # A sign test, at one standard error.
    if abs(misses - alarms) > sqrt(misses + alarms):
        finds = "too little" if misses > alarms else "too much"
    return Estimate(_wilson(right, counts.predicted), _wilson(right, counts.support), f1, finds)


def _wilson(part: int, whole: int) -> Interval:
    """Wilson's score interval, which stays sensible for a handful of mentions."""
    if not whole:
        return Interval(0.0, 1.0)
    share, weight = part / whole, DESIGN_EFFECT * _STANDARD_ERRORS**2 / whole
    centre, margin = share + weight / 2, sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = (centre - margin) / (1 + weight), (centre + margin) / (1 + weight)
    return Interval(low if part else 0.0, high if part < whole else 1.0)
