"""What the new pipeline is known to have been taught, which tells intended changes from others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.corpus import Corpus
from spacy_crup.pipeline.ruling import Ruling
from spacy_crup.workflow.history import steps
from spacy_crup.workflow.rulings import ruling_on

_TELLING_MENTIONS = 50


@dataclass(frozen=True)
class IntendedChanges:
    taught: frozenset[str] = frozenset()
    #: The labels that each label is a kind of, or is a new name for.
    parents: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: What the new pipeline's rules decide in a doc.
    ruling: Callable[[Doc], Ruling] = lambda doc: Ruling(())
    #: The labels that were started afresh, and so are meant to be nothing like what they were.
    forgotten: frozenset[str] = frozenset()

    def inherits(self, later: Entity, earlier: Entity) -> bool:
        return later[:2] == earlier[:2] and earlier.label in self.parents.get(later.label, ())


def changes_between(old: Language, new: Language, parents: Mapping[str, str]) -> IntendedChanges:
    """From the steps in `new`'s history that `old` lacks, and the parents that it ever named."""
    earlier, later = steps(old), steps(new)
    shared = earlier if later[: len(earlier)] == earlier else []
    return _follow(new, [*later, {"parents": parents}], since=len(shared))


def coming_changes(
    nlp: Language, taught: Iterable[str], parents: Mapping[str, str], *, afresh: bool = False
) -> IntendedChanges:
    """What `changes_between` will find once `nlp` has learned `taught`."""
    step = {"mentions": dict.fromkeys(taught), "parents": parents, "afresh": afresh}
    return _follow(nlp, [*steps(nlp), step], since=len(steps(nlp)))


def was_learned(corpus: Corpus, nlp: Language) -> bool:
    """The history holds no text, only counts. Large ones seldom match by chance."""
    return corpus.mentions.total() >= _TELLING_MENTIONS and any(
        (step.get("texts"), step.get("mentions")) == (corpus.texts, dict(corpus.mentions))
        for step in steps(nlp)
    )


def _follow(nlp: Language, history: list[dict[str, Any]], since: int) -> IntendedChanges:
    taught: set[str] = set()
    forgotten: set[str] = set()
    parents: defaultdict[str, set[str]] = defaultdict(set)
    for index, step in enumerate(history):
        if index >= since:
            taught.update(step.get("mentions", ()), step.get("rules", ()))
            forgotten.update(step.get("mentions", ()) if step.get("afresh") else ())
        for label, parent in step.get("parents", {}).items():
            parents[label] |= {parent} | parents[parent]
        edited = set(step.get("labels", ()))
        inherited = set().union(*(parents.pop(label, ()) for label in edited))
        if into := step.get("into"):
            for names in (taught, *parents.values()):
                names.update([into] if names & edited else [])
            parents[into] |= inherited | (edited if index >= since else set())
    kinds = {label: frozenset(own) for label, own in parents.items()}
    return IntendedChanges(frozenset(taught), kinds, partial(ruling_on, nlp), frozenset(forgotten))
