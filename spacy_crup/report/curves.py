"""A label's scores at each threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from spacy_crup.scoring import Counts


@dataclass(frozen=True)
class Curve:
    label: str
    #: The threshold that the label has now, and its measured scores.
    threshold: float
    counts: Counts
    #: The scores that other thresholds are expected to give, from the lowest up.
    estimates: Mapping[float, Counts]

    def plateaus(self) -> dict[float, Counts]:
        """One threshold for each run with the same scores: the present one, or else the middle."""
        plateaus = {}
        points = sorted({**self.estimates, self.threshold: self.counts}.items())
        for counts, run in groupby(points, key=lambda point: point[1]):
            own = [threshold for threshold, _ in run]
            plateaus[self.threshold if self.threshold in own else own[len(own) // 2]] = counts
        return plateaus

    @property
    def best(self) -> tuple[float, Counts]:
        """The threshold with the best F1, and of equals the nearest to the present one."""
        return max(self.plateaus().items(), key=lambda p: (p[1].f1, -abs(p[0] - self.threshold)))
