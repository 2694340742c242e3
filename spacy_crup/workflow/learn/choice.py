"""Which component learns a task."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.task import FEW_SHOT_MENTIONS

LINEAR = "linear_ner"
FACTORIES = (LINEAR, "crup_ner", "fscil_crf_ner")


class Present(NamedTuple):
    """One of our components in the pipeline."""

    name: str
    factory: str
    #: The labels whose entities it finds by itself.
    labels: Collection[str] = ()
    #: "solved" is a saved `fscil_crf_ner` that can become a `linear_ner`.
    state: Literal["new", "trained", "imported", "solved"] = "trained"


class TaskFacts(NamedTuple):
    labels: Sequence[str]
    #: The number of annotated mentions, or None if they are too many to count.
    mentions: int | None
    parent: str | None = None

    @property
    def is_few_shot(self) -> bool:
        return self.mentions is not None and self.mentions < FEW_SHOT_MENTIONS * len(self.labels)


class Choice(NamedTuple):
    factory: str
    #: The component that learns, or None if one must be added.
    name: str | None = None


def choose_component(
    present: Sequence[Present], task: TaskFacts, *, known: Collection[str], wanted: str | None
) -> Choice:
    """Choose among our `present` components, given the labels that any recognizer has `known`.

    1. A component learns if the user names it, or has added it and not yet trained it.
    2. A paper's component that the user trained, and that is the last of ours, takes a task that
       is not few-shot and that corrects no other recognizer.
    3. Otherwise `linear_ner` learns.
    """
    choice = _by_name(present, wanted) if wanted not in (None, LINEAR) else None
    if wanted is None and task.parent is None:
        choice = _by_history(present, task, known)
    if choice is None:
        return _linear(present, {*task.labels, task.parent})
    if task.parent is not None and choice.factory != LINEAR:
        raise CrupError(f"Only {LINEAR} learns a label --from another. Leave {wanted} out.")
    return choice


def _by_name(present: Sequence[Present], wanted: str) -> Choice:
    named = [one for one in present if one.name == wanted]
    if found := named or [one for one in present if one.factory == wanted]:
        return Choice(found[-1].factory, found[-1].name)
    if wanted not in FACTORIES:
        raise CrupError(f"There is no component '{wanted}'. Choose from {', '.join(FACTORIES)}.")
    return Choice(wanted)


def _by_history(
    present: Sequence[Present], task: TaskFacts, known: Collection[str]
) -> Choice | None:
    if added := [one for one in present if one.state == "new"]:
        return Choice(added[-1].factory, added[-1].name)
    if not present or (last := present[-1]).state != "trained" or task.is_few_shot:
        return None
    corrects_others = any(label in known and label not in last.labels for label in task.labels)
    return None if corrects_others else Choice(last.factory, last.name)


def _linear(present: Sequence[Present], labels: set[str | None]) -> Choice:
    """The last `linear_ner`, unless a later component has one of `labels`, out of its reach."""
    for one in reversed(present):
        if one.factory == LINEAR or one.state == "solved":
            return Choice(LINEAR, one.name)
        if labels.intersection(one.labels):
            break
    return Choice(LINEAR)
