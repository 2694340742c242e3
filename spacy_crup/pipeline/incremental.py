"""Labels that arrive over time, and the beginning and end of the tasks that teach them."""

import random
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.training import Example, validate_get_examples

from spacy_crup.nn.prior import EntityPrior
from spacy_crup.pipeline.evidence import Viewer
from spacy_crup.pipeline.labels import as_labels, check_name
from spacy_crup.pipeline.planning import Planner
from spacy_crup.pipeline.priors import choose_prior
from spacy_crup.pipeline.recognizer import HeadT, Recognizer, SettingsT
from spacy_crup.pipeline.rereading import recognize
from spacy_crup.pipeline.sittings import Sittings, ordinary_golds, start_posterior
from spacy_crup.pipeline.stock import stock_labels
from spacy_crup.pipeline.targets import Gold, read_examples
from spacy_crup.pipeline.task import Task, TaskPlan
from spacy_crup.pipeline.teacher import Teacher


class IncrementalRecognizer(Recognizer[HeadT, SettingsT]):
    """Every way to train begins a task here, and only this class changes its plan."""

    @property
    def annotated_labels(self) -> tuple[str, ...]:
        """The labels that the current training data is taken to be annotated for."""
        return self.plan.labels

    @property
    def solves_new_labels(self) -> bool:
        """Whether, given a prior, every new label is solved and so takes no gradient steps."""
        return False

    def labels_from_prior(self, labels: Iterable[str]) -> list[str]:
        """Those of `labels` that started from a prior on entities."""
        if (posterior := self.head.posterior) is None:
            return []
        return [label for label in labels if posterior.from_prior[self.table.slots([label])].any()]

    def find_prior(self) -> EntityPrior | None:
        """The prior that a new label would be learned with: its own copy, once it has one."""
        if self.settings.prior is None or not self._keeps_scores:
            return None
        if self.head.posterior is not None:
            return self.head.posterior.prior
        return choose_prior(self.settings.prior, self.model.encoder)

    def add_label(self, label: str) -> int:
        """Add a label. Data is now taken as annotated for those added since training last ran.

        label: The label's name.
        RETURNS: 1, or 0 if the label was known.
        """
        if not self._add_slot(label):
            return 0
        if self._waiting_labels():
            self._update_plan(labels=(*self.plan.labels, label))
        else:
            self.begin_task([label])
        return 1

    def begin_task(self, labels: Iterable[str]) -> None:
        """Begin a task on a stream of updates.

        labels: The labels, new or known, that the coming data is annotated for.
        """
        self.plan_task(labels, [], self._planner())

    def plan_task(
        self,
        labels: Iterable[str],
        golds: Sequence[Gold],
        planner: Planner,
        generator: random.Random | None = None,
        parent: str | None = None,
    ) -> None:
        """Begin a task, planned from its data. Every way to train comes through here.

        labels: The labels, new or known, that the data is annotated for.
        golds: All of the data, or none for a stream.
        planner: The `[learn]` settings.
        generator: Draws the sample that the task is set up on.
        parent: The label whose entities the new labels are kinds of, if any.
        """
        labels = as_labels(labels)
        for label in labels:
            check_name(label)
        for label in labels:
            self._add_slot(label)
        golds = [gold.only(labels) for gold in golds]
        sample = planner.sample(golds, generator or random.Random(0))
        self.task = Task(replace(self._plan(planner, labels, golds), parent=parent), sample, golds)

    def end_task(self) -> None:
        """Later data is not taken as annotated for this task's labels unless someone says so."""
        self.task = Task(TaskPlan())

    def drop_teacher(self) -> None:
        """Keep only the plan. The next batch sets the task up again, from the model as it is."""
        self.task = Task(self.plan)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Load the encoder and begin a task. What was learned is kept.

        get_examples: Returns the training data, or a sample of it, to plan the task from.
        nlp: Unused; spaCy passes it.
        labels: If given, begin a stream with these labels, and leave the examples unread.
        """
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        self.load_encoder()
        labels, golds = read_examples(get_examples()) if labels is None else (labels, [])
        planner = self._planner()
        # spaCy lets the examples be a sample, and a few-shot block would then cap a large task.
        if "few_shot_mentions" not in planner.model_fields_set:
            planner = planner.model_copy(update={"few_shot_mentions": 0})
        if labels:
            self.plan_task([*self._waiting_labels(), *labels], golds, planner)
            self.task.planned_texts = frozenset(hash(tuple(gold.words)) for gold in golds)

    def load_encoder(self) -> None:
        """Fetch the pretrained weights, unless the component has its own already."""
        self.model.initialize()
        self.head.grow(len(self.table.names))

    def undo_point(self) -> Callable[[], None]:
        """A function that takes back, once, whatever is learned or added from now on."""
        table, shape = deepcopy((self.table, self.head.describe()))
        task = Task(
            self.plan, self.task.sample, self.task.data, planned_texts=self.task.planned_texts
        )
        saved = self.model.copy_state()

        def undo() -> None:
            self.model.clear_gradients()
            self.head.cpu().rebuild(shape)
            self.head.to(self.model.encoder.device).eval()
            self.model.restore_state(saved)
            self.table, self.task = table, task

        return undo

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        raise NotImplementedError

    def _plan(self, planner: Planner, labels: Sequence[str], golds: Sequence[Gold]) -> TaskPlan:
        return planner.plan(labels, golds)

    @property
    def _keeps_scores(self) -> bool:
        """Whether the features stay as they are, so that linear scores on them go on holding."""
        return self.model.encoder.upper is None

    def _solves_from_prior(self) -> bool:
        """Whether the labels that start from a prior, or once did, are solved in this task."""
        return True

    def _solves_known_labels(self) -> bool:
        """Whether more data for labels that were trained by gradient steps is solved."""
        return self.plan.words is not None and not self.plan.scheduled

    def _planner(self) -> Planner:
        """The `[learn]` section of the pipeline's own config."""
        config = self.nlp.config
        return Planner.of(config.interpolate() if "learn" in config else {})

    def _check_plan(self, golds: Sequence[Gold]) -> None:
        """Go on as a stream if `golds` show that the plan was made from a part of the data."""
        planned, plan = self.task.planned_texts, self.plan
        if planned and any(hash(tuple(gold.words)) not in planned for gold in golds):
            stream = self._plan(self._planner(), plan.labels, [])
            self.task.plan = replace(stream, old_slots=plan.old_slots, by_gradient=plan.by_gradient)
            self.task.sample, self.task.data, self.task.planned_texts = (), (), frozenset()

    def _take_sample(self) -> None:
        if sample := self.task.sample:
            self._take(sample)
            self.task.sample = ()

    def _take(self, golds: Sequence[Gold]) -> None:
        """Take in the labels of `golds`, and set the task up on them if it is not running."""
        encoder = self.model.encoder
        found = list(dict.fromkeys(label for gold in golds for label in gold.labels))
        self._admit(found)
        annotated = [gold for gold in golds if not gold.is_raw]
        if annotated and self.plan.labels and not self.task.is_running:
            resumed = self.plan.started
            self._assign_roles()
            if not resumed:
                self._update_plan(old_slots=self._taught_slots())
            if self.plan.old_slots:
                self.task.teacher = Teacher(encoder, self.head)
            self._start_sittings(annotated, resumed=resumed)
            if self.plan.by_gradient:
                self._set_up(self._own_part(annotated), resumed=resumed)
            self.task.is_running = True
        self.head.taught[self.table.own_slots(found)] = True
        # A removed label's slot would fight a new label of that name for the same words.
        retired = [slot for slot in self.table.removed if self.table.names[slot] in found]
        self.head.taught[retired] = False

    def _assign_roles(self) -> None:
        """Mark the task's labels that correct a stock recognizer's, or are kinds of another."""
        table = self.table
        correctable = set(stock_labels(self.nlp).values()) & self._overwritable()
        for label in self.plan.labels:
            untaught = [slot for slot in table.own_slots([label]) if not self.head.taught[slot]]
            if label in correctable and label not in table.inherited_labels:
                if not untaught:
                    table.names.append(label)
                    self.head.grow(len(table.names))
                table.inherited.append(untaught[0] if untaught else len(table.names) - 1)
            elif self.plan.parent is not None:
                table.parents |= dict.fromkeys(untaught, self.plan.parent)

    def _start_sittings(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        """Decide what is solved and what is trained, and set up the linear scores if they count."""
        table, head, settings = self.table, self.head, self.settings
        own = table.own_slots(self.plan.labels)
        if not self._keeps_scores and own == table.slots(self.plan.labels):
            self._update_plan(by_gradient=True)
            return
        ordinary = ordinary_golds(self.nlp.lang) if settings.ordinary_text else ()
        ordinary = [*ordinary, *self.task.negatives]
        prior = self.find_prior()
        if (posterior := head.posterior) is None:
            posterior = start_posterior(self.model.encoder, prior, [*golds, *ordinary])
            head.take_posterior(posterior)
        for slot in table.inherited:
            if not posterior.teacher_margins[slot]:
                posterior.teacher_margins[slot] = settings.teacher_margin
        uses_prior = prior is not None
        if not resumed:
            solved = (
                (posterior.from_prior[slot] and self._solves_from_prior())
                or self._solves_known_labels()
                if head.taught[slot]
                else uses_prior and self._solves_from_prior()
                for slot in own
            )
            self._update_plan(by_gradient=bool(own) and not (self._keeps_scores and all(solved)))
        viewer = Viewer(
            self.model.encoder, head, posterior, table, partial(recognize, self.nlp, self)
        )
        self.task.sittings = Sittings(
            viewer,
            settings,
            ordinary=ordinary,
            old_slots=self.plan.old_slots or (),
            uses_prior=uses_prior,
        )

    def _own_part(self, golds: Sequence[Gold]) -> list[Gold]:
        """Without the entities that are not the head's own to find."""
        own = [label for label in self.labels if self.table.own_slots([label])]
        return [gold.only(own) for gold in golds]

    def _admit(self, labels: Sequence[str]) -> None:
        """Bring the task up to date with the labels that occur in a batch."""
        shown = self.table.shown
        known = {*self.plan.labels, *(shown[slot] for slot in self._taught_slots())}
        known.update(self.table.inherited_labels, self.table.child_labels)
        new = [label for label in labels if label not in known]
        for label in new:
            self._add_slot(label)
        # Data that brings a label unannounced may be annotated for that label alone.
        if (new and self.plan.started) or (labels and not self.plan.labels):
            self.begin_task([])
        joining = new if self.plan.declared else labels
        self._update_plan(labels=tuple(dict.fromkeys([*self.plan.labels, *joining])))

    def _update_plan(self, **changes: Any) -> None:
        self.task.plan = replace(self.plan, **changes)

    def _waiting_labels(self) -> tuple[str, ...]:
        """The labels that were named for a task that has not started."""
        return self.plan.labels if self.plan.declared and not self.plan.started else ()

    def _taught_slots(self) -> tuple[int, ...]:
        return tuple(self.head.taught.nonzero().flatten().tolist())

    def _add_slot(self, label: str) -> bool:
        check_name(label)
        if label in self.labels:
            return False
        self.table.names.append(label)
        self.vocab.strings.add(label, allow_transient=False)
        if self.model.is_initialized:
            self.head.grow(len(self.table.names))
        return True
