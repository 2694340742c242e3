"""Our components as a benchmark method."""

from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam

import spacy_crup
from benchmarks.recipe import Recipe, describe_component
from spacy_crup.annotations import Entity
from spacy_crup.papers.fscil.component import FscilRecognizer
from spacy_crup.pipeline.learner import Learner
from spacy_crup.workflow.evaluate import predict_entities, unannotated
from spacy_crup.workflow.learn.component import choose_component, find_component
from spacy_crup.workflow.learn.config import read_config


class Ours:
    """A pipeline that learns as a user's would: by `learn`, or in a stream by `nlp.update`."""

    def __init__(self, recipe: Recipe, nlp: Language) -> None:
        self.recipe, self.nlp = recipe, nlp
        #: Called once in a task, while its teacher and synthetic texts exist.
        self.on_replay: Callable[[FscilRecognizer], None] = lambda component: None
        self._optimizer = Adam(recipe.planner.learn_rate, use_averages=False)

    @classmethod
    def blank(cls, recipe: Recipe, lang: str) -> "Ours":
        return cls(recipe, spacy_crup.load(f"blank:{lang}"))

    @property
    def component(self) -> Learner | None:
        return find_component(self.nlp, self.recipe.component)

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
            component.plan_task(labels, [], self.recipe.planner)
        self.nlp.update([example_of(doc, self.nlp) for doc in docs], sgd=self._optimizer)

    def predict(self, docs: Sequence[Doc]) -> list[list[Entity]]:
        return predict_entities(self.nlp, docs)

    def save(self, folder: Path) -> None:
        self.nlp.to_disk(folder)

    def restore(self, folder: Path) -> None:
        self.nlp = spacy_crup.load(folder)

    def _add_component(self) -> Learner:
        recipe = self.recipe
        torch.manual_seed(recipe.seed)
        return choose_component(
            self.nlp,
            wanted=recipe.component,
            encoder=recipe.encoder,
            config=read_config(recipe.config),
            seed=recipe.seed,
        )


def describe_pipeline(nlp: Language) -> dict[str, Any]:
    """The last of our components as it is, which for an imported one no recipe can tell."""
    component = find_component(nlp, None)
    return {} if component is None else describe_component(nlp.get_pipe_config(component.name))


def example_of(doc: Doc, nlp: Language) -> Example:
    return Example(unannotated(doc, nlp), doc)


@torch.no_grad()
def _recognized_share(component: FscilRecognizer) -> float:
    """The share of the synthetic texts in which the teacher finds exactly the intended entity."""
    assert component.task.teacher is not None
    encoder, texts = component.model.encoder, [sample.text for sample in component.task.synthetic]
    found = component.task.teacher(encoder, texts).argmax.split([len(text) for text in texts])
    return fmean(map(torch.equal, found, (sample.tags for sample in component.task.synthetic)))
