"""The caveats that go with a comparison's figures."""

from collections.abc import Iterator

from spacy_crup.annotations import MENTIONS_KEY
from spacy_crup.report.measurements import Measurements, NewLabel
from spacy_crup.report.wording import listed


def warnings_for(comparison: Measurements) -> Iterator[str]:
    for label, new in comparison.new_labels.items():
        if new.scores or label not in comparison.rules:
            yield from _about_scores(label, new)
        if new.flood:
            yield (
                f"{label} floods the text: {new.per_thousand_words:,.0f} predictions per 1,000 "
                f"words. If they are wrong, add examples without {label} to its training data."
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


def _about_scores(label: str, result: NewLabel) -> Iterator[str]:
    if result.scores is None:
        yield f"{label} was not measured: there is no annotated mention of it to score against."
        return
    if "seen" in result.caveats:
        yield f"{label} was not measured: most of its annotated mentions were also learned from."
        return
    if "picked" in result.caveats:
        yield (
            f"The texts that {label} was scored on look picked for it, so they cannot show its "
            "precision on text as it comes."
        )
