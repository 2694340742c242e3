"""One lesson: learn it as a user would, find the truth, and follow the verdict's advice."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any
from unittest.mock import patch

from spacy.tokens import Doc

import spacy_crup
from benchmarks.dataset import count_mentions, masked
from benchmarks.experiment import Result
from benchmarks.ours import Restarting
from benchmarks.protocols.verdict.lessons import Lesson, draw
from benchmarks.protocols.verdict.truth import RememberingNer, counts_of, f1_of
from benchmarks.recipe import Recipe
from benchmarks.tasks import few_of_each
from spacy_crup.batching import first_words
from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.report import Comparison
from spacy_crup.report.advice import MORE
from spacy_crup.report.estimate import estimate
from spacy_crup.workflow.predictions import unannotated

_DEV_MENTIONS = 30
_RAW_WORDS = 3000
#: Of each stock label. One with under half as many is not scored: an entity would be 2 points.
_STOCK_MENTIONS = 60


class Classroom:
    """A base that goes back to its start for each lesson, and the gold for its own labels."""

    def __init__(self, recipe: Recipe, base: str, stock_gold: Sequence[Doc]) -> None:
        self.nlp = nlp = spacy_crup.load(base)
        for name in set(nlp.component_names) - {"ner"}:
            nlp.remove_pipe(name)
        nlp._components = [(name, RememberingNer(ner)) for name, ner in nlp.components]
        self.stock_gold = few_of_each(stock_gold, _STOCK_MENTIONS) if nlp.pipe_names else []
        counts = count_mentions(self.stock_gold)
        self.stock_labels = [label for label in counts if 2 * counts[label] >= _STOCK_MENTIONS]
        self._method, self._meta = Restarting(recipe, nlp), deepcopy(nlp.meta)

    def restart(self) -> None:
        self._method.restart()
        self.nlp.meta = deepcopy(self._meta)

    def learn(self, docs: Sequence[Doc], label: str, **options: Any) -> Comparison | None:
        recipe = self._method.recipe
        # The report's megabytes would cost a copy of the encoder, and no verdict reads them.
        with patch.object(Recognizer, "to_bytes", return_value=b""):
            options |= {"component": recipe.component, "seed": recipe.seed}
            return spacy_crup.learn(self.nlp, docs, labels=[label], **options).comparison


class Trial:
    """Making one teaches the earlier label, if the lesson has one, and draws the user's files."""

    def __init__(
        self, room: Classroom, lesson: Lesson, pool: Sequence[Doc], scored: Sequence[Doc]
    ) -> None:
        self._room, self._lesson, self._scored = room, lesson, scored
        self._pool: Iterator[Doc] = iter(pool)
        self._ours = [label for label in [lesson.earlier] if label and not lesson.is_stock]
        self._earlier = [draw(self._pool, label) for label in self._ours]
        self._start_again()
        self._before = self._old_f1()
        self._examples = lesson.examples(self._pool, self._is_wrong)
        self._given = self._draw_given()
        self._is_used = False

    def report(self) -> Comparison:
        report = self._learn(self._examples, **self._given)
        assert report is not None
        return report

    def judge(self) -> Result:
        """The verdict and the truth, and the truth after any advice to learn again."""
        report = self.report()
        verdict, row = report.verdict, self.truth()
        row |= {"status": verdict.status, "headline": verdict.headline}
        row |= {"unwatched": report.unwatched, **self._estimate(report)}
        words, text = verdict.next_command.split(), self._given.get("text")
        if "--from" in words:
            parent = words[words.index("--from") + 1]
            self._learn(self._examples, parent=parent, text=text, measure=False)
            row |= {"advice": "--from", "followed": self.truth({self._lesson.name: parent})}
        elif MORE in words:
            more = self._lesson.renamed(draw(self._pool, self._lesson.label))
            self._learn([*self._examples, *more], text=text, measure=False)
            row |= {"advice": "More examples", "followed": self.truth()}
        return row

    def estimate(self) -> Result:
        """The new label's estimated F1, and its true one."""
        return self._estimate(self.report()) | {"f1": self._new_f1()}

    def truth(self, parents: dict[str, str] | None = None) -> Result:
        """A label that the pipeline had is scored as what it was, whatever the file says."""
        name, after = self._lesson.name, self._old_f1(parents)
        losses = {label: f1 - after[label] for label, f1 in self._before.items()}
        worst = max(losses, key=losses.__getitem__, default=None)
        f1 = after[name] if name in after else self._new_f1()
        return {"f1": f1, "cost": max([0.0, *losses.values()]), "hit": worst}

    def _estimate(self, report: Comparison) -> Result:
        new = report.new_labels.get(self._lesson.name)
        if not (counts := new and new.fair):
            return {}
        return {"estimate": counts.f1, "interval": estimate(counts).f1}

    def _new_f1(self) -> float:
        name = self._lesson.name
        return f1_of(self._room.nlp, self._lesson.renamed(self._scored), [name])[name]

    def _start_again(self) -> None:
        self._room.restart()
        for label, docs in zip(self._ours, self._earlier, strict=True):
            self._room.learn(docs, label, measure=False)

    def _learn(self, docs: Sequence[Doc], **options: Any) -> Comparison | None:
        if self._is_used:
            self._start_again()
        self._is_used = True
        return self._room.learn(docs, self._lesson.name, **options)

    def _is_wrong(self, doc: Doc) -> bool:
        (counts,) = counts_of(self._room.nlp, [doc], [self._lesson.label]).values()
        return bool(counts.false_positives or counts.false_negatives)

    def _draw_given(self) -> dict[str, list[Doc]]:
        lesson = self._lesson
        if lesson.given == "text":
            raw = first_words(self._pool, _RAW_WORDS)
            return {"text": [unannotated(doc, self._room.nlp) for doc in raw]}
        if lesson.given == "nothing":
            return {}
        if lesson.name in self._ours:
            return {"dev": draw(self._pool, lesson.name, mentions=_DEV_MENTIONS)}
        return {"dev": lesson.renamed(draw(self._pool, lesson.label, mentions=_DEV_MENTIONS))}

    def _old_f1(self, parents: dict[str, str] | None = None) -> dict[str, float]:
        room = self._room
        stock = f1_of(room.nlp, room.stock_gold, room.stock_labels, parents)
        return stock | f1_of(room.nlp, masked(self._scored, self._ours), self._ours, parents)
