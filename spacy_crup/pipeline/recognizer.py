"""What a component is to a pipeline that only predicts: labels, entities and saved state."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from thinc.api import Model

from spacy_crup.annotations import Entity
from spacy_crup.errors import CrupError
from spacy_crup.pipeline import storage
from spacy_crup.pipeline.decoding import Decoder, Found
from spacy_crup.pipeline.entities import Ruled, Scored, add_entities, is_replaceable, ruled_spans
from spacy_crup.pipeline.head import Head
from spacy_crup.pipeline.label_table import LabelTable, as_labels
from spacy_crup.pipeline.lessons import UpdateLesson
from spacy_crup.pipeline.meta import declare_saved_component
from spacy_crup.pipeline.model import TaggerModel
from spacy_crup.pipeline.settings import ComponentSettings
from spacy_crup.pipeline.splitting import split_tokens
from spacy_crup.pipeline.stock import shown_as, stock_recognizers
from spacy_crup.pipeline.task import Task, TaskPlan
from spacy_crup.pipeline.trace import Decision, Outcome, is_tracing, record


class Recognizer(TrainablePipe):
    #: The registered name of the model that it takes.
    architecture: ClassVar[str]
    head_class: ClassVar[type[Head]]
    task_class: ClassVar[type[Task]] = Task
    model: TaggerModel

    def __init__(self, nlp: Language, name: str, model: Model, settings: ComponentSettings) -> None:
        if not (isinstance(model, TaggerModel) and isinstance(model.head, self.head_class)):
            raise CrupError(
                f"The model of '{name}' has the wrong architecture. It takes {self.architecture}."
            )
        super().__init__(nlp.vocab, model, name)
        self.nlp, self.head, self.settings = nlp, model.head, settings
        self.table = LabelTable(thresholds=dict(settings.thresholds))
        self.task = self.task_class()
        #: Those of the tasks since it was loaded. Saving adds them to the pipeline's meta.
        self.lessons: list[UpdateLesson] = []

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order in which they came."""
        return self.table.labels

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def thresholds(self) -> dict[str, float]:
        """The least confidence at which each label is shown. Changes to it are saved."""
        return self.table.thresholds

    @property
    def default_threshold(self) -> float:
        """That of a label which has none. Everything on the best path is shown."""
        return 0.0

    def threshold_of(self, label: str) -> float:
        """A label that only revises other entities has no default threshold."""
        is_own = self.table.own_indices([label])
        return self.thresholds.get(label, self.default_threshold if is_own else 0.0)

    @property
    def plan(self) -> TaskPlan:
        return self.task.plan

    @property
    def decoder(self) -> Decoder:
        encoder = self.model.encoder
        return self.model.decoder_class(encoder, encoder.upper, self.head, self.table)

    def earlier_labels(self) -> list[str]:
        """The labels of the statistical recognizers before this one, as they are shown."""
        stock = stock_recognizers(self.nlp)
        labels: list[str] = []
        for name, pipe in takewhile(lambda entry: entry[0] != self.name, self.nlp.components):
            if name in stock:
                labels += filter(None, shown_as(self.nlp, cast(Any, pipe).labels).values())
            elif isinstance(pipe, Recognizer):
                labels += pipe.labels
        return as_labels(labels)

    def overwritable_labels(self) -> set[str]:
        """The labels of `overwrite_labels`, by the names that edits have given them since."""
        if (listed := self.settings.overwrite_labels) is None:
            return set(self.earlier_labels())
        return set(filter(None, shown_as(self.nlp, listed).values()))

    def predict(self, docs: Iterable[Doc]) -> list[list[Found]]:
        """Each doc's entities, by characters. There are none until a label has been learned."""
        return self.decoder(list(docs)) if self.model.is_initialized else [[] for _ in docs]

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Sequence[Found]]) -> None:
        """Add what `predict` found to the docs' entities."""
        overwritable = self.overwritable_labels()
        for doc, found in zip(docs, scores, strict=True):
            self._annotate(doc, found, overwritable, cache(partial(ruled_spans, self.nlp, doc)))

    def _annotate(
        self,
        doc: Doc,
        found: Sequence[Found],
        overwritable: Collection[str],
        ruled: Callable[[], Collection[Ruled]],
    ) -> None:
        def is_sure_enough(entity: Span, mention: Scored) -> bool:
            if (least := self.settings.overwrite_threshold) is None:
                least = self._needed_confidence(mention[0].label_, entity.label_)
            if mention[1] < least and is_tracing() and is_replaceable(entity, overwritable, ruled):
                own, rival = Entity.of(mention[0]), Entity.of(entity)
                record(doc, Decision(Outcome.BLOCKED, own, rival=rival, needed=least))
            return mention[1] >= least and is_replaceable(entity, overwritable, ruled)

        add_entities(doc, self.shown_spans(doc, found), may_replace=is_sure_enough)

    def _needed_confidence(self, label: str, earlier_label: str) -> float:
        """How sure a mention must be to replace an earlier entity, unless the config says."""
        return 0.5

    def shown_spans(self, doc: Doc, found: Sequence[Found]) -> list[Scored]:
        """`shown_entities` as spans, for which the tokens that they cut are split."""
        entities = self.shown_entities(found)
        if is_tracing():
            self._record_thresholds(doc, found)
        split_tokens(doc, [offset for entity, _ in entities for offset in entity[:2]])
        spans = ((doc.char_span(*entity, alignment_mode="expand"), p) for entity, p in entities)
        return [(span, score) for span, score in spans if span]

    def _record_thresholds(self, doc: Doc, found: Sequence[Found]) -> None:
        for one in found:
            if label := self.table.shown[one.label_index]:
                is_shown = self.shown_entities([one])
                outcome = Outcome.ABOVE_THRESHOLD if is_shown else Outcome.BELOW_THRESHOLD
                entity, needed = Entity(one.start, one.end, label), self.threshold_of(label)
                record(doc, Decision(outcome, entity, one.confidence, needed=needed))

    def shown_entities(self, found: Sequence[Found]) -> list[tuple[Entity, float]]:
        """Those whose label is not removed and whose confidence reaches its threshold."""
        shown = self.table.shown if found else []
        return [
            (Entity(start, end, label), score)
            for start, end, index, score in found
            if (label := shown[index]) and score >= self.thresholds.get(label, 0.0)
        ]

    def require_finite(self) -> None:
        """Refuse weights that training has ruined. Forbidden transitions are -inf on purpose."""
        tensors = self.model.trained_state().values() if self.model.is_initialized else ()
        if any((tensor.isnan() | tensor.isposinf()).any() for tensor in tensors):
            raise CrupError(
                f"Training has left '{self.name}' with weights that are not finite. Start again "
                f"from the last saved pipeline, with a lower learning rate or encoder_rate."
            )

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Serialize the component.

        exclude: The parts to leave out: "cfg" (labels, thresholds and task) or "model".
        RETURNS: The bytes.
        """
        return srsly.msgpack_dumps(self._to_parts(set(exclude)))

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Load the component in place.

        bytes_data: What `to_bytes` returned.
        exclude: The parts to keep as they are: "cfg" or "model".
        RETURNS: The component.
        """
        source = f"the component '{self.name}'"
        try:
            parts = dict(cast(dict[str, bytes], srsly.msgpack_loads(bytes_data)))
        except (TypeError, ValueError):
            raise storage.damaged(source, "its bytes are cut short or not ours") from None
        return self._from_parts(parts, source, set(exclude))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save the component.

        path: A folder, which is created if need be.
        exclude: The parts to leave out: "cfg" or "model".
        """
        parts = self._to_parts(set(exclude))
        Path(path).mkdir(parents=True, exist_ok=True)
        for name, data in parts.items():
            Path(path, name).write_bytes(data)
        if "model" in parts:
            declare_saved_component(Path(path), self)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Load the component in place.

        path: A folder that `to_disk` wrote.
        exclude: The parts to keep as they are: "cfg" or "model".
        RETURNS: The component.
        """
        files = (Path(path, name) for name in storage.PARTS)
        parts = {file.name: file.read_bytes() for file in files if file.is_file()}
        return self._from_parts(parts, str(path), set(exclude))

    def _to_parts(self, exclude: Collection[str]) -> dict[str, bytes]:
        self.require_finite()
        state = {
            "labels": asdict(self.table),
            "task": asdict(self.plan),
            "configured_thresholds": self.settings.thresholds,
        }
        parts = storage.write_parts(state, self.model)
        return {name: data for name, data in parts.items() if name not in exclude}

    def _read_table(self, saved: dict[str, Any]) -> LabelTable:
        return LabelTable(**saved)

    def _read_plan(self, saved: dict[str, Any]) -> TaskPlan:
        return TaskPlan(**saved)

    def _from_parts(self, parts: dict[str, bytes], source: str, exclude: Collection[str]) -> Self:
        table, plan, with_model = self.table, self.plan, "model" not in exclude
        if "cfg" not in exclude:
            state = storage.read_state(parts, source, with_model=with_model)
            try:
                table, plan = self._read_table(state["labels"]), self._read_plan(state["task"])
            except (KeyError, TypeError, ValueError):
                raise storage.damaged(source, "its cfg lacks the labels or the task") from None
            # Thresholds given to `spacy.load` as an override beat the saved ones.
            if self.settings.thresholds != state.get("configured_thresholds"):
                table.thresholds |= self.settings.thresholds
        if with_model:
            storage.read_weights(parts, self.model, source)
        if self.model.is_initialized:
            if self.model.encoder.width != self.head.feature_width:
                raise storage.mismatched(source)
            if len(table.names) != self.head.label_count:
                raise storage.damaged(source, "its cfg and its model have different labels")
        self.table, self.task = table, self.task_class(plan)
        for label in self.labels:
            self.vocab.strings.add(label, allow_transient=False)
        return self
