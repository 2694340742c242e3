"""The components of formats 1 to 3. They go on showing the corrections that they were taught."""

from collections.abc import Mapping, Sequence
from typing import Any

from spacy.language import Language
from thinc.api import Model
from torch import Tensor

from spacy_crup.errors import CrupError
from spacy_crup.linear.revising import RevisingRecognizer
from spacy_crup.papers.crup.component import CrupRecognizer
from spacy_crup.papers.fscil.component import FscilRecognizer
from spacy_crup.papers.training.component import GradientLearner
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.joints import Habit
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.pipeline.settings import LearnSettings
from spacy_crup.pipeline.task import TaskPlan
from spacy_crup.saved.heads import SavedCrfHead, SavedPrototypeHead
from spacy_crup.saved.settings import OF_CRUP, OF_FSCIL, warn_of_retired


class _SavedLearner(RevisingRecognizer, GradientLearner):
    def _read_table(self, saved: dict[str, Any]) -> LabelTable:
        """Labels that were learned on whole tokens keep to them."""
        habits = {index: [str(Habit.KEEPS_TOKENS)] for index in range(len(saved["names"]))}
        unsaved: dict[str, Any] = {"habits": habits, "reads_tokens": True}
        return LabelTable(**unsaved | saved)

    def _read_plan(self, saved: dict[str, Any]) -> TaskPlan:
        """The plan ignores the keys that it no longer has."""
        saved.setdefault("old_indices", saved.get("old_slots"))
        return TaskPlan(**saved)

    def _learn_settings(self, nlp: Language) -> LearnSettings:
        """Without the keys of its saved `[learn]` section that have become constants."""
        saved = nlp.config.interpolate()["learn"] if "learn" in nlp.config else {}
        return LearnSettings(
            **{key: saved[key] for key in LearnSettings.model_fields & saved.keys()}
        )

    def _take_in(self, golds: Sequence[Gold]) -> list[Gold]:
        labels = {*self.plan.labels, *(label for gold in golds for label in gold.labels)}
        if revised := sorted(labels & {*self.table.inherited_labels, *self.table.child_labels}):
            raise CrupError(
                f"'{self.name}' only revises other entities for {revised[0]}, which linear_ner "
                f"alone can now learn. Use spacy_crup.learn, and do not name a component."
            )
        return super()._take_in(golds)


class SavedFscilRecognizer(_SavedLearner, FscilRecognizer):
    pass


class SavedCrupRecognizer(_SavedLearner, CrupRecognizer):
    head: SavedPrototypeHead

    def _loss(self, golds: Sequence[Gold]) -> Tensor:
        for index in self.table.own_indices({label for gold in golds for label in gold.labels}):
            self.head.end_blend(index)
        return super()._loss(golds)


def class_for(factory: str, model: Model, retired: Mapping[str, Any]) -> type[Any]:
    """The component that goes with `model`. Only a saved one takes `retired` settings."""
    is_crup = factory == "crup_ner"
    if isinstance(getattr(model, "head", None), SavedPrototypeHead | SavedCrfHead):
        warn_of_retired(retired, OF_CRUP | OF_FSCIL)
        return SavedCrupRecognizer if is_crup else SavedFscilRecognizer
    if retired:
        raise CrupError(
            f"{factory} no longer has the setting {', '.join(retired)}. Take it out of the config; "
            f"CHANGELOG.md says what became of it."
        )
    return CrupRecognizer if is_crup else FscilRecognizer
