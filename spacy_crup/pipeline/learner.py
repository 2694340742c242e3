"""Labels that arrive over time, and the tasks that teach them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from thinc.api import Optimizer

from spacy_crup.annotations import entities_of
from spacy_crup.errors import CrupError
from spacy_crup.nn.seeding import seeded
from spacy_crup.nn.standardizer import VARIANCE_FLOOR
from spacy_crup.pipeline.credits import META_KEY
from spacy_crup.pipeline.features import TEXTS_AT_ONCE
from spacy_crup.pipeline.gold import Gold, count_words, in_parts, read_examples, read_gold
from spacy_crup.pipeline.joints import note_habits
from spacy_crup.pipeline.label_table import as_labels, check_name, twin_of
from spacy_crup.pipeline.lessons import UpdateLesson
from spacy_crup.pipeline.meta import refresh_meta
from spacy_crup.pipeline.ordinary import borrowed_golds, ordinary_golds, standardize
from spacy_crup.pipeline.ordinary_cache import preload
from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.scorer import score_examples
from spacy_crup.pipeline.task import Progress, Run, TaskPlan
from spacy_crup.prior.files import choose_prior
from spacy_crup.prior.network import EntityPrior


class Learner(Recognizer):
    """`learn`, `spacy train` and `nlp.update` all begin their tasks and take in their texts here.

    Subclasses say what to set up when a task starts, and how to learn a batch or a whole task.
    """

    @property
    def annotated_labels(self) -> tuple[str, ...]:
        """The labels that the current training data is taken to be annotated for."""
        return self.plan.labels

    @property
    def is_trained(self) -> bool:
        return self.model.is_initialized and bool(self.head.taught.any() or self.head.linear)

    def labels_from_prior(self, labels: Iterable[str]) -> list[str]:
        """Those of `labels` that started from a prior on entities."""
        if (linear := self.head.linear) is None or linear.prior is None:
            return []
        return [label for label in labels if linear.started[self.table.indices([label])].any()]

    def find_prior(self) -> EntityPrior | None:
        """The prior that a new label would start from: its own copy, once it has one."""
        if self.head.linear is not None:
            return self.head.linear.prior
        if self.model.encoder.upper is not None:
            return None  # A prior reads features that stay as they are.
        return choose_prior(self.settings.prior, self.model.encoder)

    def load_encoder(self) -> None:
        """Fetch the pretrained weights, unless the component has its own already."""
        if not self.model.is_initialized:
            self.model.encoder_model.download(self.nlp.lang)
            self.model.encoder_model.tune_for(self.settings.prior)
            self.model.build()
        self.head.grow(len(self.table.names))

    def copy_encoder(self, other: "Learner") -> None:
        """Start on the encoder that `other` has, which need not be fetched, and on its prior."""
        self.model.encoder_model.from_bytes(other.model.encoder_model.to_bytes())
        if (prior := other.find_prior()) is None:
            self.model.encoder_model.tune_for(self.settings.prior)
        self.model.build()
        if prior is not None:
            self.head.add_linear(self.head.linear_class.around(prior))

    def add_label(self, label: str) -> int:
        """Add a label. Data is now taken as annotated for those added since training last ran.

        label: The label's name.
        RETURNS: 1, or 0 if the label was known.
        """
        if not self._add_index(label):
            return 0
        if self._waiting_labels():
            self._update_plan(labels=(*self.plan.labels, label))
        else:
            self.begin_task([label])
        return 1

    def remove_labels(self, labels: Sequence[str]) -> None:
        """In a shared chain, their scores stay while other labels must keep off their words."""
        self.table.remove(labels)
        self.end_task()
        if self.model.is_initialized:
            if not self.head.taught[self.table.own_indices(self.labels)].any():
                self.head.taught[:] = False
            self.head.erase(self.table.removed)

    def begin_task(self, labels: Iterable[str]) -> None:
        """Begin a task.

        labels: The labels, new or known, that the coming data is annotated for.
        """
        labels = as_labels(labels)
        for label in labels:
            check_name(label)
        for label in labels:
            self._add_index(label)
        self.task = self.task_class(TaskPlan(labels=tuple(labels), declared=bool(labels)))

    def plan_task(self, labels: Iterable[str], golds: Sequence[Gold]) -> None:
        """Begin a task whose first batch will bring all of `golds` with it."""
        self.begin_task(labels)
        self.task.waiting = [gold.only(self.plan.labels) for gold in golds]
        self.task.seed = self.nlp.config.interpolate()["training"]["seed"]

    def end_task(self) -> None:
        """Later data is not taken as annotated for this task's labels unless someone says so."""
        self.task = self.task_class()

    def suspend_task(self) -> None:
        """Keep only the plan. The next batch sets the task up again, from the model as it is."""
        self.task = self.task_class(self.plan)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Load the encoder and begin a task. What was learned is kept.

        get_examples: Returns the training data, or a sample of it.
        nlp: Unused; spaCy passes it.
        labels: If given, begin a task with these labels, and leave the examples unread.
        """
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        self.load_encoder()
        labels, golds = read_examples(get_examples()) if labels is None else (labels, [])
        if labels:
            self.plan_task([*self._waiting_labels(), *labels], golds)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch.

        examples: The batch.
        drop: Unused; dropout is a setting of the model.
        sgd: If given, the optimizer that takes a step at once.
        losses: The record to which the loss is added, under the component's name.
        RETURNS: That record.
        """
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        golds, waiting = in_parts(map(read_gold, examples)), self.task.waiting
        losses = self._record_loss(golds, losses)
        if self.task.is_running:
            self._lesson().add([*waiting, *golds], self.plan.labels)
        refresh_meta(self.nlp)
        if sgd:
            self.finish_update(sgd)
        return losses

    def rehearse(
        self, examples: Iterable[Example], *, losses: dict[str, float] | None = None, **ignored: Any
    ) -> dict[str, float]:
        """Let unannotated text hold the old labels in place, as part of the next update.

        examples: A batch, of which only the text is read.
        losses: The record to which the loss is added, under the component's name.
        RETURNS: That record.
        """
        return self._record_loss((Gold.raw(example.predicted) for example in examples), losses)

    def fit(
        self,
        golds: Sequence[Gold],
        run: Run,
        *,
        labels: Sequence[str],
        raw: Sequence[Gold] = (),
        negatives: Sequence[Gold] = (),
        parent: str | None = None,
    ) -> int:
        """Run a whole task on texts annotated for `labels`, and return the number of steps.

        Of the unannotated texts, `raw` hold the old labels in place, and `negatives` count as
        ordinary text does. The new labels may be kinds of a `parent`.
        """
        with seeded(run.seed):
            self.begin_task(labels)
            self._update_plan(parent=parent)
            self.task.negatives = negatives
            steps = self._run_task(golds, raw, run)
        self.end_task()
        return steps

    def score(self, examples: Iterable[Example], **ignored: Any) -> dict[str, Any]:
        """spaCy's entity scores, those of the annotated labels, and how well the rest are kept.

        examples: Predictions beside their gold annotation.
        RETURNS: The scores by name.
        """
        busy = [one for one in learners(self.nlp) if one.task.is_running]
        if busy and not self.task.is_running:
            return busy[-1].score(examples)  # spaCy keeps only the last component's scores.
        examples = list(examples)
        found = {entity.label for eg in examples for entity in entities_of(eg.reference)}
        gold_labels = found or set(self.plan.labels)
        old_labels: set[str] = set()
        old_entities = []
        if (before := self.task.before) is not None:
            shown = self.table.shown
            old_labels = set(filter(None, (shown[index] for index in self.plan.old_indices or ())))
            old_labels -= gold_labels
            docs = [example.predicted for example in examples]
            old_entities = [list(dict(self.shown_entities(one))) for one in before(docs)]
        return score_examples(
            examples,
            gold_labels=gold_labels,
            old_labels=old_labels,
            old_entities=old_entities,
            is_learning=self.task.is_running or bool(self._waiting_labels()),
        )

    def undo_point(self) -> Callable[[], None]:
        """A function that takes back, once, whatever is learned or added from now on."""
        table, shape = deepcopy((self.table, self.head.describe()))
        task, saved = self.task_class(self.plan, self.task.waiting), self.model.copy_state()

        def undo() -> None:
            self.model.clear_gradients()
            self.head.cpu().rebuild(shape)
            self.head.to(self.model.encoder.device).eval()
            self.model.restore_state(saved)
            self.table, self.task = table, task

        return undo

    @contextmanager
    def caching(self, golds: Sequence[Gold], on_progress: Progress) -> Iterator[None]:
        """Run the frozen layers ahead of the block's training, in far larger batches."""
        encoder, texts = self.model.encoder, sorted((gold.words for gold in golds), key=len)
        done, total = 0, sum(map(len, texts))
        try:
            for chunk in minibatch(texts, TEXTS_AT_ONCE):
                on_progress(done, total)
                if not encoder.cache.is_full:
                    encoder.forward_frozen(chunk, use_cache=True)
                done += sum(map(len, chunk))
            if total:
                on_progress(total, total)
            yield
        finally:
            encoder.cache.clear()

    def _set_up(self, golds: Sequence[Gold], *, resumed: bool) -> None:
        """Prepare for a task, whose first annotated texts are `golds`."""
        raise NotImplementedError

    def _learn_batch(self, batch: Sequence[Gold]) -> float:
        """Learn from one batch, and return its loss."""
        raise NotImplementedError

    def _run_task(self, golds: Sequence[Gold], raw: Sequence[Gold], run: Run) -> int:
        """Learn from all of a task's texts, and return the number of steps."""
        raise NotImplementedError

    def _record_loss(
        self, golds: Iterable[Gold], losses: dict[str, float] | None
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        loss = self._learn_batch(batch) if (batch := in_parts(golds)) else 0.0
        losses[self.name] = losses.get(self.name, 0.0) + loss
        return losses

    def _lesson(self) -> UpdateLesson:
        if self.task.lesson is None:
            step = len(self.nlp.meta.get(META_KEY, {}).get("steps", ()))
            facts = {"step": step, "action": "update", "component": self.name, "verdict": None}
            seed = {} if self.task.seed is None else {"seed": self.task.seed}
            self.task.lesson = UpdateLesson(facts | seed)
            self.lessons.append(self.task.lesson)
        return self.task.lesson

    def _take_in(self, golds: Sequence[Gold]) -> list[Gold]:
        """Bring the task up to date with some texts, and return those that it had not seen."""
        self.load_encoder()
        if not all(gold.is_raw for gold in golds):
            golds, self.task.waiting = [*self.task.waiting, *golds], ()
        found = as_labels(label for gold in golds for label in gold.labels)
        self._add_labels(found)
        annotated = [gold for gold in golds if not gold.is_raw]
        if annotated and self.plan.labels and not self.task.is_running:
            self._start_task(annotated)
        if not self.task.is_running:
            return []
        self.head.taught[self.table.own_indices(found)] = True
        # A removed label would fight a new label of that name for the same words.
        retired = [index for index in self.table.removed if self.table.names[index] in found]
        if self.head.taught[retired].any():
            self.head.taught[retired] = False
            self.head.erase(retired)

        distinct = {hash(gold.description): gold for gold in golds}
        unseen = [gold for key, gold in distinct.items() if key not in self.task.seen]
        self.task.seen.update(distinct)
        for gold in unseen:
            for mention in gold.entities:
                note_habits(self.table, gold.joints, mention)
        counted, plan = [gold for gold in unseen if not gold.is_raw], self.plan
        self._update_plan(
            text_count=plan.text_count + len(counted),
            word_count=plan.word_count + count_words(counted),
            mention_count=plan.mention_count + sum(len(gold.entities) for gold in counted),
        )
        return unseen

    def _start_task(self, golds: Sequence[Gold]) -> None:
        resumed = self.plan.started
        if not resumed:
            self._update_plan(old_indices=self._taught_indices())
        if self.plan.old_indices:
            self.task.before = self.decoder.snapshot()
        self.table.reads_tokens = False
        self._set_up(golds, resumed=resumed)
        self.task.is_running = True

    def _ordinary_texts(self) -> list[Gold]:
        """Unannotated texts that count against a new label, unless it is common in them."""
        prior, lang = self.head.linear and self.head.linear.prior, self.nlp.lang
        borrowed = borrowed_golds(lang) if prior and prior.arguments["is_multilingual"] else ()
        shipped = [*ordinary_golds(lang), *borrowed]
        preload(self.model.encoder_model, [gold.words for gold in shipped])
        return [*shipped, *self.task.negatives]

    def _add_linear_scores(self) -> None:
        """Unless the head has them: on the prior, or else on the features alone."""
        if self.head.linear is not None:
            return
        kind, encoder = self.head.linear_class, self.model.encoder
        if (prior := self.find_prior()) is not None:
            linear = kind.around(prior)
        else:
            linear = kind(feature_width=encoder.width, variance_floor=VARIANCE_FLOOR)
            standardize(linear.to(encoder.device).standardizer, encoder, self.nlp.lang)
        self.head.add_linear(linear)

    def _add_labels(self, labels: Sequence[str]) -> None:
        """Let the labels that occur in a batch join the task, or begin a new one."""
        shown = self.table.shown
        known = {*self.plan.labels, *(shown[index] for index in self._taught_indices())}
        known.update(self.table.inherited_labels, self.table.child_labels)
        new = [label for label in labels if label not in known]
        for label in new:
            self._add_index(label)
        # Data that brings a label unannounced may be annotated for that label alone.
        if (new and self.plan.started) or (labels and not self.plan.labels):
            self.begin_task([])
        joining = new if self.plan.declared else labels
        self._update_plan(labels=tuple(as_labels([*self.plan.labels, *joining])))

    def _update_plan(self, **changes: Any) -> None:
        self.task.plan = replace(self.plan, **changes)

    def _waiting_labels(self) -> tuple[str, ...]:
        """The labels that were named for a task that has not started."""
        return self.plan.labels if self.plan.declared and not self.plan.started else ()

    def _taught_indices(self) -> tuple[int, ...]:
        return tuple(self.head.taught.nonzero().flatten().tolist())

    def _add_index(self, label: str) -> bool:
        check_name(label)
        if label in self.labels:
            return False
        shown = self.table.shown
        if twin := twin_of(label, filter(None, (shown[i] for i in self._taught_indices()))):
            raise CrupError(
                f"'{self.name}' has learned {twin}, and a second label {label} would take its "
                f"entities. Spell it {twin}, or give it a name that differs by more."
            )
        self.table.names.append(label)
        self.vocab.strings.add(label, allow_transient=False)
        if self.model.is_initialized:
            self.head.grow(len(self.table.names))
        return True


def learners(nlp: Language) -> list[Learner]:
    """Our components in the pipeline, disabled ones included."""
    return [component for _, component in nlp.components if isinstance(component, Learner)]
