"""Sentences and tables that sum up an evaluation."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spacy_crup.report.layout import Table
from spacy_crup.report.mistakes import Mistake
from spacy_crup.report.wording import counted, percent
from spacy_crup.scoring import Scores

_MEANINGS = {
    "threshold": "Another threshold would change it",
    "unlikely": "No threshold would find it",
    "boundary": "The model prefers other boundaries",
    "rival": "Another label took the words",
    "stock": "The stock recognizer decided",
    "rule": "A rule, or the lack of one",
    "correction": "A correction decided",
    "parent": "Between a parent and its child",
    "other": "Another component, or no such label",
}
_NOTHING = "(nothing)"


def findings(
    scores: Scores, mistakes: Sequence[Mistake], *, shows_precision: bool
) -> Iterator[str]:
    """The overall score, the weakest label, and the most frequent cause of a mistake."""
    micro = scores.micro
    score = f"F1 {percent(micro.f1)}" if shows_precision else f"Recall {percent(micro.recall)}"
    yield f"{score} on {counted(micro.support, 'mention')}." if micro.support else "No mentions."
    if not mistakes:
        return
    # Of equally weak labels, the one with the most mistakes.
    wrong = Counter(one.label for one in mistakes)
    label = min(wrong, key=lambda one: (scores.per_label[one].f1, -wrong[one]))
    counts = scores.per_label[label]
    name = f"The weakest label, {label}," if len(scores.per_label) > 1 else label
    alarms = f", and has {counted(counts.false_positives, 'false alarm')}" * shows_precision
    yield f"{name} finds {counts.true_positives:,} of {counted(counts.support, 'mention')}{alarms}."
    ((cause, times),) = Counter(one.cause for one in mistakes).most_common(1)
    yield f'The most frequent cause of a mistake is "{cause}" ({times:,} of {len(mistakes):,}).'


def causes_table(mistakes: Sequence[Mistake]) -> Table:
    counts = Counter((one.cause, one.kind) for one in mistakes)
    rows = [
        (cause, _MEANINGS[cause], *(f"{counts[cause, kind]:,}" for kind in ("false_alarm", "miss")))
        for cause, _ in Counter(one.cause for one in mistakes if one.cause).most_common()
    ]
    return Table("Causes", ("Cause", "Meaning", "False alarms", "Misses"), rows, text_columns=2)


def confusions_table(mistakes: Sequence[Mistake]) -> Table:
    """What stands where the gold has something else, most frequent first."""
    sides: dict[str, Counter[tuple]] = {"miss": Counter(), "false_alarm": Counter()}
    for one in mistakes:
        pair = (one.label, one.text), (one.instead_label, one.instead_text)
        sides[one.kind][one.index, *(pair if one.kind == "miss" else pair[::-1])] += 1
    totals: Counter[tuple[str, str]] = Counter()
    # A wrong entity on a gold one is both a miss and a false alarm, but one confusion.
    for (_, (gold, words), (found, found_words)), times in (
        sides["miss"] | sides["false_alarm"]
    ).items():
        suffix = ", other boundaries" if gold and found and words != found_words else ""
        totals[gold or _NOTHING, (found or _NOTHING) + suffix] += times
    rows = [(*pair, f"{times:,}") for pair, times in totals.most_common()]
    return Table("Confusions", ("Gold", "Found", "Times"), rows, text_columns=2)
