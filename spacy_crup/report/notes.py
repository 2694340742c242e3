"""The caveats that go with a comparison's figures."""

from collections.abc import Iterator
from math import sqrt

from spacy_crup.annotations import MENTIONS_KEY
from spacy_crup.report.measurements import Measurements, NewLabel
from spacy_crup.report.wording import listed
from spacy_crup.scoring import Counts

#: With fewer mentions, the 95% interval of a middling recall is over 25 points wide.
ENOUGH_MENTIONS = 50
#: With fewer entities, losing most of them to a new label says little.
_ENOUGH_TO_TAKE = 10


def warnings_for(comparison: Measurements) -> Iterator[str]:
    for label, new in comparison.new_labels.items():
        if new.scores or label not in comparison.rules:
            yield from _about_scores(label, new)
        if new.flood:
            yield (
                f"{label} floods the text: {new.per_thousand_words:,.0f} predictions per 1,000 "
                f"words. If they are wrong, add examples without {label} to its training data."
            )
        if new.carved_from:
            yield (
                f"{label} looks like a kind of {new.carved_from}, which most of its mentions were "
                f"before. If so, learn it with --from {new.carved_from}: it then takes only such "
                "entities, and they do not count as lost."
            )
    for row in comparison.retention:
        taken = sum(row.taken_by.values())
        if taken >= _ENOUGH_TO_TAKE and 2 * taken > row.before.support:
            yield (
                f"{listed(row.taken_by)} took {taken:,} of {row.label}'s {row.before.support:,} "
                "entities. Check in the changed words that this is what you meant."
            )
    for sample in (sample for sample in comparison.samples if sample.moved):
        counts = listed(f"{count:,} {label}" for label, count in sample.moved.items())
        what = "entity" if sum(sample.moved.values()) == 1 else "entities"
        yield (
            f"In {sample.name}, {counts} {what} left doc.ents to make room for nested ones. "
            f'That is no loss, but code must now read doc.spans["{MENTIONS_KEY}"] to get them all.'
        )
    if comparison.rules:
        yield "The rules are saved in the pipeline as text, which anyone who has it can read."
    if comparison.known and comparison.largest_loss is None:
        yield (
            "No old label was measured, so this text cannot show that they still work. "
            "Compare on text that mentions them."
        )


def _about_scores(label: str, result: NewLabel) -> Iterator[str]:
    if result.scores is None:
        yield f"{label} was not measured: there is no annotated mention of it to score against."
        return
    if "seen" in result.caveats:
        yield f"{label} was not measured: most of its annotated mentions were also learned from."
        return
    if result.scores.support < ENOUGH_MENTIONS:
        low, high = _recall_interval(result.scores)
        yield (
            f"{label} was scored on too few mentions to tell ({result.scores.support}): its true "
            f"recall may be anywhere from {100 * low:.0f} to {100 * high:.0f}."
        )
    if "picked" in result.caveats:
        yield (
            f"The texts that {label} was scored on look picked for it, so they cannot show its "
            "precision on text as it comes."
        )


def _recall_interval(counts: Counts) -> tuple[float, float]:
    """Wilson's 95% score interval, which stays sensible for a handful of mentions."""
    weight = 1.96**2 / counts.support
    centre = counts.recall + weight / 2
    margin = sqrt(weight * counts.recall * (1 - counts.recall) + weight**2 / 4)
    return max(0.0, centre - margin) / (1 + weight), (centre + margin) / (1 + weight)
