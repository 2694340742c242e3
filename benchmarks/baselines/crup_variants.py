"""CRUP-EWC and CRUP-SI: `crup_ner` with a pull on its weights in place of Eq. 6-7."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

import torch
from pydantic import NonNegativeFloat
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Optimizer
from torch import Tensor

from benchmarks.baselines.consolidation import Consolidation, MovingFisher, PathIntegral
from benchmarks.ours import Ours
from benchmarks.recipe import Recipe
from spacy_crup.errors import CrupError
from spacy_crup.papers.training.component import CHANGE_PREFIX, GradientLearner
from spacy_crup.pipeline.model import TaggerModel
from spacy_crup.settings import Settings

_STATE = "consolidation.pt"


class CrupVariant(Ours):
    """It trains in the component's own loop, so that the regularizer is the only difference."""

    class Options(Settings):
        strength: NonNegativeFloat = 0.1

    consolidation_class: ClassVar[type[Consolidation]]

    def __init__(self, recipe: Recipe, nlp: Language) -> None:
        super().__init__(self.adapt(recipe), nlp)
        self.options = self.Options(**recipe.baseline)
        self.consolidation = self.consolidation_class()

    @staticmethod
    def adapt(recipe: Recipe) -> Recipe:
        if recipe.component != "crup_ner":
            raise CrupError("This method is a variant of crup_ner. Add --component crup_ner.")
        return replace(recipe, settings=recipe.settings | {"regularizer_weight": 0.0})

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        self._end_task()
        with self._pulling():
            return super().learn(docs, labels)

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        if self.component is not None and self.component.annotated_labels != tuple(labels):
            self._end_task()
        with self._pulling():
            super().update(docs, labels)

    def save(self, folder: Path) -> None:
        super().save(folder)
        torch.save(self.consolidation, folder / _STATE)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.consolidation = torch.load(folder / _STATE, weights_only=False)

    def _end_task(self) -> None:
        if self.component is not None:
            self.consolidation.end_task(_weights(self.component.model))

    @contextmanager
    def _pulling(self) -> Iterator[None]:
        """`learn` may build the model itself, so it is the class that is wrapped."""
        step = GradientLearner.finish_update

        def pulled(component: GradientLearner, optimizer: Optimizer) -> None:
            with self.consolidation.pulling(_weights(component.model), self.options.strength):
                step(component, optimizer)

        with patch.object(GradientLearner, step.__name__, pulled):
            yield


class CrupEwc(CrupVariant):
    class Options(CrupVariant.Options):
        strength: NonNegativeFloat = 100.0

    consolidation_class = MovingFisher


class CrupSi(CrupVariant):
    consolidation_class = PathIntegral


def _weights(model: TaggerModel) -> dict[str, Tensor]:
    upper = model.encoder.upper.named_parameters("encoder") if model.encoder.upper else ()
    weights = dict((*model.head.named_parameters("head"), *upper))
    # A task's change to the linear scores ends with the task, so there is nothing to pull back.
    return {name: one for name, one in weights.items() if not name.startswith(CHANGE_PREFIX)}
