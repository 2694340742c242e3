"""Our components as a benchmark method."""

import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any, Self, cast

import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from thinc.api import Adam

import spacy_crup
from benchmarks.recipe import Recipe, describe_component
from spacy_crup.annotations import Entity
from spacy_crup.papers.fscil.component import FscilRecognizer
from spacy_crup.pipeline.learner import Learner, learners
from spacy_crup.workflow.evaluate import predict_entities
from spacy_crup.workflow.learn.choice import TaskFacts
from spacy_crup.workflow.learn.component import prepare_component
from spacy_crup.workflow.learn.config import read_config
from spacy_crup.workflow.predictions import unannotated

# A loop such as spaCy's own documentation shows.
_EPOCHS, _BATCH_TEXTS = 10, 8


class Ours:
    """A pipeline that learns as a user's would: by `learn`, or in a stream by `nlp.update`."""

    def __init__(self, recipe: Recipe, nlp: Language) -> None:
        self.recipe, self.nlp = recipe, nlp
        #: The raw text that `learn` gets, if any.
        self.raw: list[Doc] | None = None
        #: Called once in a task, while its teacher and synthetic texts exist.
        self.on_replay: Callable[[FscilRecognizer], None] = lambda component: None
        self._optimizer = Adam(recipe.learn_settings.learn_rate, use_averages=False)

    @classmethod
    def blank(cls, recipe: Recipe, lang: str) -> "Ours":
        return cls(recipe, spacy_crup.load(f"blank:{lang}"))

    @property
    def component(self) -> Learner | None:
        named = (one for one in learners(self.nlp) if one.name == self.recipe.component)
        return next(named, None)

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        notes: dict[str, Any] = {}

        def watch(*progress: object) -> None:
            component = self.component
            if not notes and isinstance(component, FscilRecognizer) and component.task.synthetic:
                notes["recognized"] = _recognized_share(component)
                self.on_replay(component)

        report = spacy_crup.learn(
            self.nlp,
            docs,
            labels=labels,
            text=self.raw,
            component=self.recipe.component,
            encoder=self.recipe.encoder,
            config=self.recipe.config,
            seed=self.recipe.seed,
            measure=False,
            on_progress=watch,
        )
        return notes | {"training_steps": report.training_steps}

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        component = self.component or self._add_component()
        if component.annotated_labels != tuple(labels):
            component.begin_task(labels)
        self.nlp.update([example_of(doc, self.nlp) for doc in docs], sgd=self._optimizer)

    def predict(self, docs: Sequence[Doc]) -> list[list[Entity]]:
        return predict_entities(self.nlp, docs)

    def save(self, folder: Path) -> None:
        self.nlp.to_disk(folder)

    def restore(self, folder: Path) -> None:
        self.nlp = spacy_crup.load(folder)

    def _add_component(self) -> Learner:
        recipe, settings = self.recipe, self.recipe.filled_settings
        torch.manual_seed(recipe.seed)
        self.nlp.config["learn"] = recipe.learn
        return cast(Learner, self.nlp.add_pipe(settings.pop("factory"), config=settings))


class Restarting(Ours):
    """Goes back to its base without loading the pipeline or the encoder again."""

    def __init__(self, recipe: Recipe, nlp: Language) -> None:
        super().__init__(recipe, nlp)
        self.learner, _ = prepare_component(
            nlp,
            TaskFacts((), mentions=0),
            wanted=recipe.component,
            encoder=recipe.encoder,
            config=read_config(recipe.config),
            seed=recipe.seed,
            undo=ExitStack(),
        )
        self._forget = self.learner.undo_point()

    def restart(self) -> Self:
        self._forget()
        self._forget = self.learner.undo_point()
        return self


class Updating(Ours):
    """Learns each task as a spaCy app does, by `add_pipe`, `add_label` and a loop of `update`."""

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        component, generator = self.component or self._add_component(), random.Random(0)
        for label in labels:
            component.add_label(label)
        examples = [example_of(doc, self.nlp) for doc in docs]
        with self.nlp.select_pipes(enable=[component.name]):
            optimizer = self.nlp.resume_training()
            for _ in range(_EPOCHS):
                generator.shuffle(examples)
                for batch in minibatch(examples, _BATCH_TEXTS):
                    self.nlp.update(batch, sgd=optimizer)
        return {}


def describe_pipeline(nlp: Language) -> dict[str, Any]:
    """The last of our components as it is, which for an imported one no recipe can tell."""
    if not (components := learners(nlp)):
        return {}
    config = nlp.get_pipe_config(components[-1].name)
    source = components[-1].model.encoder_model.source
    return describe_component(config.merge({"model": {"encoder": {"name": source}}}))


def example_of(doc: Doc, nlp: Language) -> Example:
    return Example(unannotated(doc, nlp), doc)


@torch.no_grad()
def _recognized_share(component: FscilRecognizer) -> float:
    """The share of the synthetic texts in which the teacher finds exactly the intended entity."""
    assert component.task.teacher is not None
    texts = [sample.text for sample in component.task.synthetic]
    found = component.task.teacher(texts).argmax.split([len(text) for text in texts])
    return fmean(map(torch.equal, found, (sample.tags for sample in component.task.synthetic)))
