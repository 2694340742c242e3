"""The report's first words: safe to ship, a draft, or damaged; why; and what to run next."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from spacy_crup.report import harm
from spacy_crup.report.measurements import Measurements, NewLabel, OrdinarySample, Retention
from spacy_crup.report.notes import ENOUGH_MENTIONS
from spacy_crup.report.wording import counted, listed, percent, such_as
from spacy_crup.terminal.quoting import join_command

Status = Literal["safe", "draft", "damaged"]

#: With fewer, one entity in seven could have changed without any of them showing it (p = 0.05).
ENOUGH_ENTITIES = 20
#: Per 1,000 words. That is about all four CoNLL labels together, in text dense with names.
FLOOD_RATE = 100
_MOST_STRAYS = 1
_LEAST_F1 = 0.7
_LEAST_FIT = 0.9
_HEADLINES = {"safe": "Safe to ship.", "draft": "A draft.", "damaged": "Damaged."}


@dataclass(frozen=True)
class Verdict:
    status: Status
    headline: str
    reason: str
    #: A sentence that leads to `next_command`.
    advice: str
    next_command: str


class _Step(NamedTuple):
    advice: str
    command: tuple[str, ...]


def decide(report: Measurements) -> Verdict:
    """The gravest finding decides."""
    uncertainties = chain(_doubts_about_taught_labels(report), _doubts_about_old_labels(report))
    findings: dict[Status, Iterator[tuple[str, _Step]]] = {
        "damaged": _damage(report),
        "draft": chain(uncertainties, _gaps(report)),
        "safe": _success(report),
    }
    return next(
        Verdict(status, _HEADLINES[status], reason, step.advice, join_command(step.command))
        for status, found in findings.items()
        for reason, step in found
    )


def _damage(report: Measurements) -> Iterator[tuple[str, _Step]]:
    for sample in report.samples:
        if row := harm.clearly_harmed(sample, report.taught):
            yield harm.describe(row, sample), _mend(report, row)
    for label, new in report.new_labels.items():
        rate = report.ordinary.stray_rate(label) if report.ordinary else 0
        if rate > FLOOD_RATE:
            yield _strays(report, label), _correct(report)
        # Text that is all about a label is dense too, and ordinary text tells the two apart.
        elif new.flood and (report.ordinary is None or rate > _MOST_STRAYS):
            yield _flood(report, label), _correct(report)


def _doubts_about_old_labels(report: Measurements) -> Iterator[tuple[str, _Step]]:
    for sample in report.samples:
        if row := harm.maybe_harmed(sample):
            step = _carve(report, row) or _look(report, "See whether such changes are right:")
            yield harm.describe(row, sample), step


def _doubts_about_taught_labels(report: Measurements) -> Iterator[tuple[str, _Step]]:
    fit, ordinary = report.examples, report.ordinary
    well_scored = all(map(_is_well_scored, report.new_labels.values()))
    if fit and fit.right_after < _LEAST_FIT * fit.texts and not well_scored:
        wrong = f"{fit.texts - fit.right_after:,} of {counted(fit.texts, 'example')}"
        words = such_as(mistake.text for mistake in fit.mistakes).removeprefix(",")
        step = _errors(report, "Check their annotation, and add more like them:", report.names.data)
        yield f"It still gets {wrong} wrong, on words{words}.", step
    for label, new in report.new_labels.items():
        if new.flood:
            yield _flood(report, label), _look(report, "See whether they are right:")
        if ordinary and _has_too_many_strays(ordinary, label, new):
            yield _strays(report, label), _carve_label(report, label) or _correct(report)
        if new.scores and _is_well_scored(new) and new.scores.f1 < _LEAST_F1:
            reason = f"{label} scores only F1 {percent(new.scores.f1)} on {report.scored_on}."
            yield reason, _annotate(report, label)


def _gaps(report: Measurements) -> Iterator[tuple[str, _Step]]:
    """What was not measured well enough to vouch for."""
    more_text = _look(report, "Compare on more text of the kind that it will see:", "MORE_TEXT")
    if report.known and (compared := _entities(report, report.known)) < ENOUGH_ENTITIES:
        few = counted(compared, "entity", "entities")
        yield f"The text has {few} of the old labels, too few to show that they held.", more_text
    for label, new in report.new_labels.items():
        if _is_well_scored(new):
            if "picked" in new.caveats and report.ordinary is None:
                reason = f"{label} was scored on picked texts, which cannot show its precision."
                yield reason, _annotate(report, label)
        elif label not in report.known:
            gap = "has no score yet, for want of annotated text that it has not learned from"
            if new.scores and "seen" not in new.caveats:
                gap = f"was scored on {counted(new.scores.support, 'mention')}, too few to trust"
            held = "No damage was found, but " * bool(report.known)
            yield f"{held}{label} {gap}.", _annotate(report, label)
        elif _entities(report, frozenset([label])) < ENOUGH_ENTITIES:
            yield f"Too few other mentions of {label} were seen to show that they held.", more_text
    if not report.known and not report.new_labels:
        yield "Neither pipeline has an entity label, so nothing was measured.", more_text


def _success(report: Measurements) -> Iterator[tuple[str, _Step]]:
    facts = [
        f"{label} scores F1 {percent(new.scores.f1)} on {new.scores.support:,} mentions"
        if "picked" not in new.caveats
        else f"{label} finds {new.scores.true_positives:,} of {new.scores.support:,} mentions"
        for label, new in report.new_labels.items()
        if new.scores and _is_well_scored(new)
    ]
    if (fit := report.examples) and report.known & report.new_labels.keys():
        facts.append(f"it gets {fit.right_after:,} of {counted(fit.texts, 'example')} right")
    if report.known:
        rows = [row for sample in report.samples for row in sample.retention]
        lost, total = sum(max(row.lost, 0) for row in rows), _entities(report, report.known)
        facts.append(f"the old labels lost {f'{lost:,}' if lost else 'none'} of {total:,} entities")
    reason = listed(facts)
    if not reason.startswith(tuple(report.new_labels)):
        reason = reason[0].upper() + reason[1:]
    yield f"{reason}.", _Step("Package it:", ("spacy", "package", report.names.new, "."))


def _has_too_many_strays(ordinary: OrdinarySample, label: str, new: NewLabel) -> bool:
    strays = ordinary.strays.get(label, 0)
    # A label such as PERSON belongs in ordinary text, so good gold excuses its mere additions.
    if strays and _is_well_scored(new) and "picked" not in new.caveats:
        strays = sum(row.taken_by.get(label, 0) for row in ordinary.retention)
    return 1000 * strays > _MOST_STRAYS * ordinary.words


def _is_well_scored(new: NewLabel) -> bool:
    return bool(new.scores and new.scores.support >= ENOUGH_MENTIONS and "seen" not in new.caveats)


def _entities(report: Measurements, labels: frozenset[str]) -> int:
    rows = (row for sample in report.samples for row in sample.retention)
    return sum(row.before.support for row in rows if row.label in labels)


def _strays(report: Measurements, label: str) -> str:
    sample = report.ordinary
    assert sample is not None
    words = (one.after_text or one.text for one in sample.changed_words if one.after == label)
    times = counted(sample.strays[label], "time")
    return f"{label} turns up {times} in {sample.words:,} words of ordinary text{such_as(words)}."


def _flood(report: Measurements, label: str) -> str:
    rate = report.new_labels[label].per_thousand_words
    return f"{label} floods {report.name}, with {rate:,.0f} predictions per 1,000 words."


def _mend(report: Measurements, row: Retention) -> _Step:
    if report.taught:
        return _carve(report, row) or _correct(report)
    return _carve(report, row) or _look(report, "Keep the old pipeline, unless these are right:")


def _carve(report: Measurements, row: Retention) -> _Step | None:
    carved = (label for label, new in report.new_labels.items() if new.carved_from == row.label)
    return next((_carve_label(report, label) for label in carved if label in row.taken_by), None)


def _carve_label(report: Measurements, label: str) -> _Step | None:
    if (parent := report.new_labels[label].carved_from) is None:
        return None
    return _learn(report, f"If {label} is a kind of {parent}, say so:", "--from", parent)


def _correct(report: Measurements) -> _Step:
    if report.rules and not (report.examples or report.terms):
        return _learn(report, "Unless you meant this, narrow the rules and learn again:")
    advice = "Annotate sentences with such words as they should be, and learn again with them:"
    return _learn(report, advice, "CORRECTIONS")


def _learn(report: Measurements, advice: str, *arguments: str) -> _Step:
    names = report.names
    command = ("learn", names.old, *names.data, *arguments, *names.terms, "-o", f"{names.new}-2")
    return _Step(advice, ("spacy-crup", *command))


def _look(report: Measurements, advice: str, *text: str) -> _Step:
    names = report.names
    command = ("compare", names.old, names.new, *(text or names.text), "--html", "comparison.html")
    return _Step(advice, ("spacy-crup", *command))


def _errors(report: Measurements, advice: str, data: tuple[str, ...]) -> _Step:
    return _Step(advice, ("spacy-crup", "evaluate", report.names.new, *data, "--errors"))


def _annotate(report: Measurements, label: str) -> _Step:
    if label not in report.taught or (label in report.rules and not report.examples):
        data = report.names.text if report.new_labels[label].scores else report.names.data
        data = data or ("DATA",)
        return _errors(report, f"See its mistakes in text that is annotated for {label}:", data)
    command = ("suggest", report.names.new, *report.names.text, "-o", "next.jsonl")
    return _Step("Let it pick raw texts for you to annotate next:", ("spacy-crup", *command))
