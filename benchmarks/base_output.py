"""What a base pipeline makes of some texts, so that it need not run again after each `learn`."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from spacy_crup.annotations import Entity, entities_of
from spacy_crup.pipeline.learner import learners
from spacy_crup.workflow.predictions import unannotated


class BaseOutput:
    """`base` runs on the `gold` docs once at most, and must stay as it is."""

    def __init__(self, base: Language, gold: Sequence[Doc]) -> None:
        self._base, self.gold = base, gold

    @cached_property
    def before(self) -> list[list[Entity]]:
        """The entities that the base itself finds."""
        return list(map(entities_of, self._annotated.get_docs(self._base.vocab)))

    @cached_property
    def _annotated(self) -> DocBin:
        return DocBin(docs=self._base.pipe(unannotated(doc, self._base) for doc in self.gold))

    def predict(self, nlp: Language) -> list[list[Entity]]:
        """The entities that a pipeline finds which was made from the base."""
        return list(map(entities_of, self.annotate(nlp)))

    def annotate(self, nlp: Language) -> list[Doc]:
        added = {component.name: component for component in learners(nlp)}
        others = [name for name in nlp.pipe_names if name not in added]
        if not added or others != self._base.pipe_names:
            return list(nlp.pipe(unannotated(doc, nlp) for doc in self.gold))
        # `learn` leaves stock components as they are, and puts ours after every recognizer.
        docs: Iterable[Doc] = self._annotated.get_docs(nlp.vocab)
        for component in added.values():
            docs = component.pipe(docs)
        return list(docs)
