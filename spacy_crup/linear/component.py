"""`linear_ner`: each label is a linear score on a frozen encoder and the prior, and is solved."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from thinc.api import Optimizer

from spacy_crup.errors import CrupError
from spacy_crup.linear.design import DesignBuilder, Recognize
from spacy_crup.linear.head import LinearHead
from spacy_crup.linear.incremental import IncrementalFitter
from spacy_crup.linear.readings import Readings
from spacy_crup.linear.revising import RevisingRecognizer
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.rereading import recognize
from spacy_crup.pipeline.task import Progress, Run, Task

# The score by which an earlier recognizer's decision wins until it is corrected.
_DECISION_MARGIN = 5.0


@dataclass
class LinearTask(Task):
    fitter: IncrementalFitter | None = None


class LinearRecognizer(RevisingRecognizer, Learner):
    """`update` fits each text once, however often it comes, and needs no optimizer."""

    architecture = "spacy_crup.LinearTagger.v1"
    head_class, task_class = LinearHead, LinearTask
    head: LinearHead
    task: LinearTask
    _readings: Readings | None = None

    @property
    def default_threshold(self) -> float:
        return self.head.scoring.threshold

    def finish_update(self, sgd: Optimizer) -> None:
        """Do nothing, since `update` leaves no gradient.

        sgd: Unused.
        """

    @contextmanager
    def caching(self, golds: Sequence[Gold], on_progress: Progress) -> Iterator[None]:
        self._readings = Readings()
        try:
            with super().caching(golds, on_progress):
                yield
        finally:
            del self._readings

    def _needed_confidence(self, label: str, earlier_label: str) -> float:
        """Lower, the more such entities the label's examples overlap, and the fewer they leave."""
        taken = left = self.head.scoring.assumed_overlaps
        for index in self.table.indices([label]):
            counts = self.table.overlaps.get(index, {}).get(earlier_label, (0, 0))
            taken, left = taken + counts[0], left + counts[1]
        return 1 / (1 + (taken / left) ** self.head.scoring.overlap_power)

    def _learn_batch(self, batch: Sequence[Gold]) -> float:
        unseen, fitter = self._take_in(batch), self.task.fitter
        return 0.0 if fitter is None else fitter.absorb(unseen, self.plan.labels).loss

    def _run_task(self, golds: Sequence[Gold], raw: Sequence[Gold], run: Run) -> int:
        unseen, fitter = self._take_in([*golds, *raw]), self.task.fitter
        return fitter.absorb(unseen, self.plan.labels, run.on_progress).steps if fitter else 0

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        encoder, settings = self.model.encoder, self.settings
        if encoder.upper is not None:
            raise CrupError(
                f"'{self.name}' never trains its encoder, but trained_depth is above 0. "
                f"Set it to 0, or use crup_ner or fscil_crf_ner."
            )
        if self.head.linear and self.head.linear.prior and settings.prior is None:
            raise CrupError(f"'{self.name}' is built on its prior, so prior cannot become null.")
        self._add_linear_scores()
        self._assign_roles()
        reading: Recognize = partial(recognize, self.nlp, self)
        reading = self._readings.remembering(reading) if self._readings else reading
        self.task.fitter = IncrementalFitter(
            DesignBuilder(encoder, self.head, self.table, reading),
            ordinary=self._ordinary_texts(),
            readings=self._readings,
        )

    def _assign_roles(self) -> None:
        """Mark the task's labels that correct an earlier recognizer's, or are kinds of another."""
        table, head = self.table, self.head
        correctable = self.overwritable_labels().intersection(self.earlier_labels())
        for label in self.plan.labels:
            untaught = [index for index in table.own_indices([label]) if not head.taught[index]]
            if label in correctable and label not in table.inherited_labels:
                if not untaught:
                    table.names.append(label)
                    head.grow(len(table.names))
                table.inherited.append(untaught[0] if untaught else len(table.names) - 1)
                head.posterior.decision_margins[table.inherited[-1]] = _DECISION_MARGIN
            elif self.plan.parent is not None:
                table.parents |= dict.fromkeys(untaught, self.plan.parent)
