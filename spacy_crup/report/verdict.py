"""The report's first words: safe to ship, a draft, or damaged; why; and what to run next.

`python -m benchmarks verdict` measures these rules, and those of `harm`, against held-out gold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from spacy_crup.report import advice
from spacy_crup.report.advice import Step
from spacy_crup.report.estimate import estimate
from spacy_crup.report.harm import Standing, standings
from spacy_crup.report.measurements import FLOOD_RATE, Measurements, NewLabel
from spacy_crup.report.wording import counted, listed, points, such_as
from spacy_crup.scoring import Counts

Status = Literal["safe", "draft", "damaged"]

#: A label is good if all of its F1's interval lies above this.
_GOOD_F1 = 0.6
_USELESS_F1 = 0.2
#: Per 1,000 words of ordinary text.
_MOST_STRAYS = 1
_HEADLINES = {"safe": "Safe to ship.", "draft": "A draft.", "damaged": "Damaged."}


@dataclass(frozen=True)
class Verdict:
    status: Status
    headline: str
    reason: str
    #: A sentence that leads to `next_command`, which is empty if no command would help.
    advice: str
    next_command: str


def decide(report: Measurements) -> Verdict:
    """The gravest finding decides."""
    return next(_findings(report, standings(report)))


def _findings(report: Measurements, old: Sequence[Standing]) -> Iterator[Verdict]:
    names, scores = report.names, {label: new.fair for label, new in report.new_labels.items()}
    uncleared = [one for one in old if one.status != "held"]
    # Every draft names the labels that were not cleared, whatever its first reason is.
    rest = _about_uncleared(uncleared)

    for one in (one for one in old if one.status == "harmed"):
        yield _verdict("damaged", _mend(report, one), one.reason)

    scored = sorted(((one.f1, label, one) for label, one in scores.items() if one))
    for f1, label, counts in scored:
        if (interval := estimate(counts).f1).low < _GOOD_F1:
            reason = _about_scores(label, report.new_labels[label], counts)
            if f1 < _USELESS_F1 and interval.high < _GOOD_F1:
                yield _verdict(
                    "draft", advice.check_data(names), reason, rest, headline="Not working."
                )
            yield _verdict("draft", advice.learn_more(names), reason, rest)

    for label in (label for label, counts in scores.items() if counts is None):
        yield from _without_score(report, label, rest)

    for _, label, counts in scored:
        if doubt := _doubt_about_precision(report, label):
            reason = _about_scores(label, report.new_labels[label], counts)
            yield _verdict("draft", advice.learn_more(names), reason, doubt, rest)

    facts = [_about_scores(label, report.new_labels[label], one) for _, label, one in scored[:1]]
    if uncleared:
        step = advice.compare_on_more(names, [one.label for one in uncleared])
        yield _verdict("draft", step, rest, *facts)
    if not old and not scores:
        yield _verdict("draft", Step(""), "Neither pipeline has a label, so nothing was measured.")
    others = ["No other taught label scores lower."] * (len(scored) > 1)
    yield _verdict("safe", advice.package(names), *facts, *others, _about_held(report, old))


def _verdict(status: Status, step: Step, *sentences: str, headline: str | None = None) -> Verdict:
    return Verdict(status, headline or _HEADLINES[status], " ".join(filter(None, sentences)), *step)


def _mend(report: Measurements, harmed: Standing) -> Step:
    for label in harmed.takers:
        if (new := report.new_labels.get(label)) and new.carved_from == harmed.label:
            return advice.learn_from(report.names, label, harmed.label)
    if harmed.is_inferred:
        return advice.compare_on_more(report.names, [harmed.label])
    return advice.keep_old()


def _without_score(report: Measurements, label: str, rest: str) -> Iterator[Verdict]:
    """A corrected label needs none, if its corrections took and some text has cleared it."""
    names, fit = report.names, report.examples
    if fit and any(mistake.label == label for mistake in fit.mistakes):
        wrong = f"{fit.texts - fit.right_after:,} of {counted(fit.texts, 'example')}"
        words = such_as(mistake.text for mistake in fit.mistakes).removeprefix(",")
        yield _verdict(
            "draft",
            advice.check_data(names),
            f"It still gets {wrong} wrong, on words{words}.",
            rest,
        )
    if label not in report.known or label in report.watched:
        gap = f"{label} has no score yet, for want of annotated text that it has not learned from."
        is_lesson = label not in report.known and (fit or report.terms)
        step = advice.learn_more(names) if is_lesson else advice.compare_on_more(names, [label])
        yield _verdict("draft", step, gap, rest)


def _doubt_about_precision(report: Measurements, label: str) -> str:
    """Picked texts cannot show false alarms, so other text must then show that it is rare."""
    new, ordinary = report.new_labels[label], report.ordinary
    is_picked = "picked" in new.caveats
    if new.flood:
        return f"It floods {report.name}, with {new.per_thousand_words:,.0f} per 1,000 words."
    if ordinary is None:
        return "False alarms elsewhere were not measured, for want of texts without it." * is_picked
    if ordinary.stray_rate(label) <= (_MOST_STRAYS if is_picked else FLOOD_RATE):
        return ""
    words = (one.after_text or one.text for one in ordinary.changed_words if one.after == label)
    strays = counted(ordinary.strays[label], "prediction")
    return f"Nothing shows whether it is right in its {strays} in ordinary text{such_as(words)}."


def _about_scores(label: str, new: NewLabel, counts: Counts) -> str:
    likely = estimate(counts)
    texts = " in texts picked for it" * ("picked" in new.caveats)
    leaning = f"It finds {likely.finds}: " if likely.finds else "It finds "
    alarms = counted(counts.false_positives, "false alarm")
    return (
        f"{label} scores F1 {points(counts.f1)}{texts}, likely between {points(likely.f1.low)} and "
        f"{points(likely.f1.high)}. {leaning}{counts.true_positives:,} of "
        f"{counted(counts.support, 'mention')}, with {alarms}."
    )


def _about_uncleared(uncleared: Sequence[Standing]) -> str:
    reasons = [one.reason for one in uncleared if one.reason][:1]
    unwatched = sorted(one.label for one in uncleared if one.status == "unwatched")
    if any(not one.reason for one in uncleared) or len(unwatched) > 1:
        reasons.append(f"Too little text was there to watch {listed(unwatched)}.")
    return " ".join(reasons)


def _about_held(report: Measurements, old: Sequence[Standing]) -> str:
    if not old:
        return ""
    which = "protected" if report.protected else "old"
    return f"The {which} label held." if len(old) == 1 else f"All {len(old)} {which} labels held."
