"""A task: a stretch of training whose data is annotated for one set of labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pydantic
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText
from spacy_crup.nn.posterior import Design
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.sittings import Sittings
from spacy_crup.pipeline.synthetic import Synthetic
from spacy_crup.pipeline.targets import Gold
from spacy_crup.pipeline.teacher import Teacher


@pydantic.dataclasses.dataclass(frozen=True, kw_only=True)
class TaskPlan:
    """Saved with the component, so that training can stop and resume at any point.

    The defaults are those of a stream, whose data cannot be looked at beforehand.
    """

    #: The labels that the data is annotated for.
    labels: tuple[str, ...] = ()
    #: Whether the user named them. If not, each label joins when it first occurs in the data.
    declared: bool = False
    #: The slots that had been taught when the first batch came; None until then.
    old_slots: tuple[int, ...] | None = None
    #: How many other words a word of a new label's mention counts for in the loss.
    mention_weight: float = 3.0
    #: The logit margin by which a new label must be surer than its data alone suggests, in nats.
    caution: float = 0.0
    #: Whether there are so few mentions that the simplest model will do best.
    few_shot: bool = False
    #: How many words the data holds.
    words: int | None = None
    #: Whether the config says how to take gradient steps.
    scheduled: bool = False
    #: The label whose entities the task's new labels are kinds of.
    parent: str | None = None
    #: Whether the head's own labels are trained by gradient steps. If not, they are solved.
    by_gradient: bool = True

    @property
    def started(self) -> bool:
        return self.old_slots is not None


class PendingBatch(NamedTuple):
    """A batch that awaits the optimizer's step. Shapes: shifts (words, width), classes (words,)."""

    texts: Sequence[FrozenText]
    layout: RaggedLayout
    shifts: Tensor
    design: Design | None
    classes: Tensor


@dataclass
class Task:
    """A plan, and all that is made to carry it out. Only the plan is ever saved."""

    plan: TaskPlan
    #: Texts drawn from the whole data, to set up on in place of the first batch.
    sample: Sequence[Gold] = ()
    #: All of the data, if it was there to plan from, until the first batch comes.
    data: Sequence[Gold] = ()
    #: Unannotated texts that are known to hold few mentions.
    negatives: Sequence[Gold] = ()
    #: Hashes of the texts that the plan came from, if they may be only a part of the data.
    planned_texts: frozenset[int] = frozenset()
    #: Whether the rest has been set up, which happens anew when a saved task is resumed.
    is_running: bool = False
    teacher: Teacher | None = None
    sittings: Sittings | None = None
    #: For `fscil_crf_ner`: the texts that were inverted from the teacher.
    synthetic: Sequence[Synthetic] = ()
    #: For `crup_ner`: the batches since the last step, and how much replay each label needs.
    pending: list[PendingBatch] = field(default_factory=list)
    replay_needs: Tensor | float = 1.0

    def __reduce__(self) -> tuple[type["Task"], tuple[TaskPlan]]:
        """A pickle is like a saved pipeline: it has the plan, and none of the training text."""
        return Task, (self.plan,)
