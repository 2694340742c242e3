"""The report's tables and lists as plain strings, which the terminal and the page both draw."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spacy_crup.report.estimate import estimate
from spacy_crup.report.measurements import (
    ChangedWords,
    Measurements,
    Names,
    NewLabel,
    Retention,
    Sample,
)
from spacy_crup.report.mistakes import Mistake
from spacy_crup.report.terms import TermFindings
from spacy_crup.report.wording import NOT_MEASURED, counted, listed, percent, points
from spacy_crup.scoring import Counts, Scores

_SCORE_HEADER = ("Precision", "Recall", "F1", "Support")


class Table(NamedTuple):
    """The first `text_columns` hold words, and the others figures. It may have only notes."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: int = 1


class MistakeList(NamedTuple):
    title: str
    mistakes: Sequence[Mistake]


class Bar(NamedTuple):
    label: str
    kind: str
    before: float | None
    after: float


def scores_table(scores: Scores, *, shows_precision: bool) -> Table:
    labelled = list(scores.per_label.items())
    if several := len(labelled) > 1:
        labelled.append(("(micro average)", scores.micro))
    rows = [(label, *_score_cells(counts, shows_precision)) for label, counts in labelled]
    if several:
        macro = percent(scores.macro_f1) if shows_precision else NOT_MEASURED
        rows.append(("(macro average)", "", "", macro, ""))
    note = "The data marks no word as outside an entity, so most false alarms cannot be seen."
    return Table(
        "Exact-span scores", ("Label", *_SCORE_HEADER), rows, [note] * (not shows_precision)
    )


def mistake_lists(mistakes: Sequence[Mistake]) -> list[MistakeList]:
    """Each kind by label and then by words, so that a repeated mistake stands out."""
    ordered = sorted(mistakes, key=lambda mistake: (mistake.label, mistake.text.casefold()))
    return [
        MistakeList(title, [mistake for mistake in ordered if mistake.kind == kind])
        for kind, title in (("false_alarm", "False alarms"), ("miss", "Misses"))
    ]


def example_lists(comparison: Measurements) -> list[MistakeList]:
    lists = mistake_lists(comparison.examples.mistakes) if comparison.examples else []
    return [MistakeList(f"{title} in your examples", found) for title, found in lists if found]


def subject(names: Names) -> dict[str, str]:
    """The models and files that a page is about, by role. Placeholders are left out."""
    roles = {
        "Model": [names.new] * (names.new != Names.new),
        "Before": [names.old] * (names.old != Names.old),
        "Data": names.data * (names.data != Names.data),
        "Text": names.text * (names.text != Names.text),
    }
    return {role: ", ".join(own) for role, own in roles.items() if own}


def overview(comparison: Measurements) -> str:
    sizes = (
        f"{sample.name} ({counted(sample.texts, 'text')}, {counted(sample.words, 'word')})"
        for sample in comparison.samples
    )
    sentences = [f"Compared on {listed(sizes)}."]
    if comparison.ordinary is None:
        sentences.append(f"Ordinary text was {NOT_MEASURED}: there is none in this language.")
    if fit := comparison.examples:
        sentences.append(
            f"Of {counted(fit.texts, 'example')} checked, {fit.right_after:,} now come out as "
            f"annotated; {fit.right_before:,} did before."
        )
    in_text = {row.label for sample in comparison.samples for row in sample.retention}
    if watched := sorted(comparison.watched.keys() - in_text):
        sentences.append(f"No text has {listed(watched)}, so the model's own record stood in.")
    return " ".join([*sentences, *comparison.unused])


def comparison_tables(comparison: Measurements, *, most_words: int) -> list[Table]:
    tables = [_new_labels(comparison)]
    if comparison.terms is not None:
        tables.append(_terms(comparison.terms, 2 * most_words))
    for sample in comparison.samples:
        tables += [_gold_scores(sample), _agreement(sample, comparison.known)]
        tables.append(_changed_words(sample, most_words))
    return [table for table in (*tables, _costs(comparison)) if table.rows or table.notes]


def bars(comparison: Measurements) -> Iterator[Bar]:
    """Each new label's F1, and each changed label's score in the text where it fared worst."""
    for label, new in comparison.new_labels.items():
        if new.scores and _score_cells(*_shown_scores(new))[2] != NOT_MEASURED:
            yield Bar(label, "new", None, new.scores.f1)
    rows = (row for sample in comparison.samples for row in sample.retention if row.loss)
    worst = {row.label: row for row in sorted(rows, key=lambda row: row.loss)}
    for label, row in sorted(worst.items()):
        yield Bar(label, row.measure, row.before.f1 if row.measure == "f1" else None, row.after.f1)


def _new_labels(comparison: Measurements) -> Table:
    results, ordinary = comparison.new_labels, comparison.ordinary
    rows = [
        (label, *_score_cells(*_shown_scores(result)), f"{result.per_thousand_words:,.1f}")
        for label, result in results.items()
        if comparison.texts
    ]
    notes = [f"Scored on {comparison.scored_on}."] * any(one.scores for one in results.values())
    notes += [
        f"{label} is likely to score F1 {points(low)} to {points(high)} on more such text."
        for label, new in results.items()
        if new.fair
        for low, high in [estimate(new.fair).f1]
    ]
    if ordinary is not None:
        notes += [
            f"{label} has {counted(count, 'stray')} in ordinary text, or "
            f"{ordinary.stray_rate(label):,.1f} per 1,000 words."
            for label, count in ordinary.strays.items()
        ]
    title = "Taught labels" if comparison.known & results.keys() else "New labels"
    return Table(title, ("Label", *_SCORE_HEADER, "Per 1,000 words"), rows, notes)


def _terms(terms: TermFindings, most: int) -> Table:
    rows = [(find.text, find.label, f"{find.count:,}") for find in terms.new[:most]]
    notes = [f"And {len(terms.new) - most:,} more."] * (len(terms.new) > most)
    notes += ["It found nothing in the raw text beyond the list."] * (not rows)
    if terms.unseen:
        unseen = [f'"{text}"' for text in terms.unseen[:most]]
        unseen += [f"{len(terms.unseen) - most:,} more"] * (len(terms.unseen) > most)
        notes.append(
            f"Of {counted(terms.listed, 'listed term')}, it never saw {listed(unseen)} in "
            f"{counted(terms.searched_words, 'word')} of raw text."
        )
    notes = notes if terms.searched_words else ["There was no raw text to find any in."]
    return Table("New terms", ("Words", "Label", "Times"), rows, notes, text_columns=2)


def _shown_scores(result: NewLabel) -> tuple[Counts | None, bool]:
    return result.fair, "picked" not in result.caveats


def _score_cells(counts: Counts | None, shows_precision: bool) -> tuple[str, ...]:
    """Without `shows_precision`, finding no false alarm is no result."""
    if counts is None or counts == Counts():
        return "", "", NOT_MEASURED, "0"
    precision, recall, f1 = map(percent, (counts.precision, counts.recall, counts.f1))
    if counts.predicted and not (shows_precision or counts.false_positives):
        precision = f1 = NOT_MEASURED
    return precision, recall, f1, f"{counts.support:,}"


def _gold_scores(sample: Sample) -> Table:
    rows = []
    for row in (row for row in sample.retention if row.measure == "f1"):
        scores = percent(row.before.f1), percent(row.after.f1)
        change = f"{-row.loss:+.1f}" if row.loss else "0.0"
        rows.append((row.label, *scores, change, f"{row.before.support:,}", _takers(row)))
    header = ("Label", "F1 before", "F1 after", "Change", "Support", "Taken by")
    return Table(f"Old labels against the gold of {sample.name}", header, rows)


def _agreement(sample: Sample, known: frozenset[str]) -> Table:
    measured = [row for row in sample.retention if row.measure == "agreement"]
    rows = []
    for row in (row for row in measured if row.loss):
        counts = (f"{count:,}" for count in (row.before.support, row.lost, row.added))
        rows.append((row.label, percent(row.after.f1), *counts, _takers(row)))
    notes = ["Agreement is F1 against the old pipeline's entities, right or wrong."] * bool(rows)
    if same := [f"{row.label} ({row.before.support:,})" for row in measured if not row.loss]:
        notes.append(f"Unchanged: {listed(same)}.")
    if explained := sum(row.explained for row in measured):
        changes = counted(explained, "change")
        notes.append(f"That leaves out {changes} that gold, a rule or a parent explains.")
    if absent := sorted(known - {row.label for row in sample.retention}):
        notes.append(f"{NOT_MEASURED.capitalize()} here: {listed(absent)}.")
    header = ("Label", "Agreement", "Entities", "Lost", "Added", "Taken by")
    return Table(f"Old labels in {sample.name}", header, rows, notes)


def _takers(row: Retention) -> str:
    return ", ".join(f"{label} {count:,}" for label, count in row.taken_by.items())


def _changed_words(sample: Sample, most: int) -> Table:
    rows = [
        (words.text, words.before or "-", _outcome(words), f"{words.times:,}")
        for words in sample.changed_words[:most]
    ]
    others = len(sample.changed_words) - most
    notes = [f"And {others:,} more."] * (others > 0)
    header = ("Words", "Before", "After", "Times")
    return Table(f"Words that changed in {sample.name}", header, rows, notes, text_columns=3)


def _outcome(words: ChangedWords) -> str:
    return f'{words.after} on "{words.after_text}"' if words.after_text else words.after or "-"


def _costs(comparison: Measurements) -> Table:
    costs = (comparison.before, comparison.after)
    rows = [
        ("Words a second", *(f"{cost.words_per_second:,.0f}" for cost in costs)),
        ("Megabytes", *(f"{cost.size_bytes / 1e6:,.1f}" for cost in costs)),
    ]
    return Table("Speed and size", ("", "Before", "After"), rows if comparison.texts else rows[1:])
