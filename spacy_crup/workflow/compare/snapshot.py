"""What a pipeline does to some texts, recorded so that it can then be changed in place."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.pipeline.learner import learners
from spacy_crup.report.measurements import Cost
from spacy_crup.scoring import Annotation, Prediction, annotations_of
from spacy_crup.workflow.compare.ordinary import OrdinaryReader
from spacy_crup.workflow.compare.watching import Memory, memory_of
from spacy_crup.workflow.evaluate import entity_labels, predict

_WARM_UP_DOCS = 4
_WARM_UP_WORDS = 64


@dataclass(frozen=True)
class Texts:
    """What two pipelines are compared on."""

    #: The user's docs, each of which is raw or annotated for `gold_labels`.
    docs: Sequence[Doc]
    gold_labels: Collection[str] = ()
    ordinary: Sequence[Doc] = ()
    #: Some of the examples that the new pipeline learned from, and the texts of all of them.
    examples: Sequence[Annotation] = ()
    trained_on: Collection[str] = ()
    #: Whether `docs` are those examples, for want of any other text of the user's.
    only_examples: bool = False

    @cached_property
    def annotations(self) -> Sequence[Annotation]:
        """One for each of `docs`."""
        if self.only_examples:
            return self.examples
        return annotations_of(self.docs, self.gold_labels)

    @cached_property
    def ordinary_annotations(self) -> Sequence[Annotation]:
        return [Annotation(doc, ()) for doc in self.ordinary]

    @cached_property
    def predict_ordinary(self) -> OrdinaryReader:
        return OrdinaryReader(self.ordinary)


class Found(NamedTuple):
    """For each doc of one body of text, the prediction, and those of its entities that count."""

    predictions: list[Prediction]
    entities: list[list[Entity]]


@dataclass(frozen=True)
class Snapshot:
    labels: frozenset[str]
    cost: Cost
    own: Found
    ordinary: Found
    examples: Found
    memory: Memory


def take_snapshot(nlp: Language, texts: Texts, *, flat: bool = False) -> Snapshot:
    """Run `nlp` on unannotated copies of `texts`. If `flat`, look only at `doc.ents`."""

    def found(annotations: Sequence[Annotation], predictions: list[Prediction]) -> Found:
        predictions = [Prediction(one.flat) for one in predictions] if flat else predictions
        return Found(predictions, list(map(Annotation.counted, annotations, predictions)))

    docs = texts.docs
    predict(nlp, (doc[:_WARM_UP_WORDS] for doc in docs[:_WARM_UP_DOCS]))
    started = perf_counter()
    predictions = predict(nlp, docs)
    seconds = perf_counter() - started
    own = examples = found(texts.annotations, predictions)
    ordinary = found(texts.ordinary_annotations, texts.predict_ordinary(nlp))
    if not texts.only_examples:
        examples = found(texts.examples, predict(nlp, (gold.doc for gold in texts.examples)))
    # A custom component may set entities without declaring any label.
    seen = {entity.label for in_doc in own.entities + ordinary.entities for entity in in_doc}
    cost = Cost(words_per_second=sum(map(len, docs)) / seconds, size_bytes=_size_of(nlp))
    labels = frozenset(entity_labels(nlp) | seen)
    return Snapshot(labels, cost, own, ordinary, examples, memory_of(nlp))


def _size_of(nlp: Language) -> int:
    """Without the string table, which grows with every text that is read."""
    # To serialize an encoder would take a second, and several times its memory.
    models = {one.name: one.model for one in learners(nlp) if one.model.is_initialized}
    others = len(nlp.to_bytes(exclude=["strings", *models]))
    return others + sum(model.size_bytes for model in models.values())
