"""Count the input that a limit or `--skip-bad` kept from being used."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from spacy.tokens import Doc

from spacy_crup.annotations import entities_of, longest
from spacy_crup.corpus import Problem
from spacy_crup.report import Comparison
from spacy_crup.report.wording import counted, listed

UNUSED = "unused"


def unused_text(used: Sequence[Doc], characters: int) -> list[Problem]:
    """A warning if `used` is only part of a raw text of so many `characters`."""
    own = sum(len(doc.text) for doc in used)
    cause = (
        f"Only {sum(map(len, used)):,} words of the raw text were used, which are {own:,} of its "
        f"{characters:,} characters."
    )
    return [Problem(UNUSED, cause)] if own < characters else []


def unused_nested(gold_docs: Iterable[Doc], labels: Collection[str], learner: str) -> list[Problem]:
    """A warning if mentions of `labels` overlap, for a `learner` that takes only the longest."""
    lost: Counter[str] = Counter()
    for doc in gold_docs:
        entities = {entity for entity in entities_of(doc) if entity.label in labels}
        lost.update(entity.label for entity in entities.difference(longest(entities)))
    if not lost:
        return []
    mentions = listed(f"{count:,} of {label}" for label, count in sorted(lost.items()))
    cause = f"{learner} cannot learn a mention that overlaps a longer one, and left out {mentions}."
    return [Problem(UNUSED, cause)]


def with_unused(comparison: Comparison, problems: Sequence[Problem]) -> Comparison:
    """`comparison`, saying what of the input the `problems` kept out of it."""
    notes = [problem.cause for problem in problems if problem.kind == UNUSED]
    if skipped := sum(problem.kind == "skipped" for problem in problems):
        notes.append(f"--skip-bad passed over {counted(skipped, 'fault')}.")
    return replace(comparison, unused=(*comparison.unused, *notes))
