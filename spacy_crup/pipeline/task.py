"""A task: a stretch of training whose data is annotated for one set of labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pydantic

from spacy_crup.pipeline.decoding import Decoder
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.lessons import UpdateLesson
from spacy_crup.pipeline.settings import LearnSettings

#: Called with how much of a job is done, and its size.
Progress = Callable[[int, int], None]

#: A task with fewer mentions than this for each label is a few-shot task.
FEW_SHOT_MENTIONS = 18


@pydantic.dataclasses.dataclass(frozen=True, kw_only=True)
class TaskPlan:
    """Saved with the component, so that training can stop and resume at any point."""

    #: The labels that the data is annotated for.
    labels: tuple[str, ...] = ()
    #: Whether the user named them. If not, each label joins when it first occurs in the data.
    declared: bool = False
    #: The label whose entities the task's new labels are kinds of.
    parent: str | None = None
    #: The label indices that had been taught when the first batch came; None until then.
    old_indices: tuple[int, ...] | None = None
    #: The size of the annotated data so far. A text that comes again is not counted again.
    text_count: int = 0
    word_count: int = 0
    mention_count: int = 0

    @property
    def started(self) -> bool:
        return self.old_indices is not None

    @property
    def mentions_per_label(self) -> float:
        return self.mention_count / max(len(self.labels), 1)


@dataclass
class Task:
    """A plan, and all that is made to carry it out. Only the plan is ever saved."""

    plan: TaskPlan = field(default_factory=TaskPlan)
    #: Data that was there when the task began. It is taken in with the first batch.
    waiting: Sequence[Gold] = ()
    #: Unannotated texts that are known to hold few mentions. They count as ordinary text does.
    negatives: Sequence[Gold] = ()
    #: Hashes of the texts that have been taken in.
    seen: set[int] = field(default_factory=set)
    #: Whether the task has been set up, which happens anew when a saved task is resumed.
    is_running: bool = False
    #: The model as it was then, if it knew any label.
    before: Decoder | None = None
    #: The config's seed, if spaCy began the task.
    seed: int | None = None
    #: The record of what `update` has had.
    lesson: UpdateLesson | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle is like a saved pipeline: it has the plan, and none of the training text."""
        return type(self), (self.plan,)


@dataclass(frozen=True, kw_only=True)
class Run:
    """How a whole task is run."""

    settings: LearnSettings = field(default_factory=LearnSettings)
    #: The same texts and seed give the same model.
    seed: int = 0
    #: A folder from which an interrupted run resumes.
    checkpoints: Path | None = None
    on_progress: Progress = lambda done, total: None
