"""The pipeline that a session teaches. It starts again from BASE each time that it relearns."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_crup.annotations import Entity
from spacy_crup.corpus import Corpus, ReadOptions, read_corpus
from spacy_crup.corpus.gold import annotated
from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.terms import TermSource, read_terms
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.gold import Gold, in_parts, read_gold
from spacy_crup.pipeline.label_table import as_labels, check_name
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.predictor import Guess, Predictor
from spacy_crup.pipeline.task import Run
from spacy_crup.workflow.learn import Report, learn
from spacy_crup.workflow.learn.choice import TaskFacts
from spacy_crup.workflow.learn.component import prepare_component
from spacy_crup.workflow.learn.config import ConfigSource, read_config
from spacy_crup.workflow.learn.examples import read_golds
from spacy_crup.workflow.learn.gazetteer import Gazetteer
from spacy_crup.workflow.learn.task_labels import known_labels
from spacy_crup.workflow.load import load
from spacy_crup.workflow.rulings import overruled
from spacy_crup.workflow.teach.answers import Answer
from spacy_crup.workflow.teach.pool import Pool
from spacy_crup.workflow.terms import TermMatcher
from spacy_crup.workflow.unused import unused_text, with_unused


class Trainee:
    """Takes the arguments of `learn`, and raw `texts`. The slow work waits for `relearn`."""

    def __init__(
        self,
        base: str | Path,
        texts: Iterable[str],
        *,
        labels: Iterable[str],
        terms: TermSource | None = None,
        examples: Sequence[Path] = (),
        encoder: str | None = None,
        config: ConfigSource = None,
        seed: int = 0,
        options: ReadOptions | None = None,
    ) -> None:
        self.labels = tuple(as_labels(labels))
        for label in self.labels:
            check_name(label)
        self._base, self._examples, self._options = base, examples, options
        self._training: dict[str, Any] = {"encoder": encoder, "config": config, "seed": seed}
        self._terms, warned = ([], []) if terms is None else read_terms(terms, self.labels, options)
        settings = read_config(config)
        self._run = Run(settings=settings.learn, seed=seed)
        self.nlp = load(base)
        self.pool = Pool(self.nlp, texts, seed)
        corpus = read_corpus(examples, self.nlp, options) if examples else Corpus()
        self.problems = warned + corpus.problems
        self._golds = in_parts(read_golds(corpus, self.labels))
        self._matcher = TermMatcher(self.nlp, self._terms)
        self._known, few_shot = known_labels(self.nlp), TaskFacts(self.labels, mentions=0)
        self._learner, _ = prepare_component(
            self.nlp, few_shot, encoder=encoder, config=settings, seed=seed, undo=ExitStack()
        )
        # However many answers there are in the end, the same component learns them.
        self._training["component"] = self.nlp.get_pipe_meta(self._learner.name).factory
        self._forget = self._learner.undo_point()
        self._predictor: Predictor | None = None

    def guess(self, docs: Sequence[Doc]) -> list[Guess]:
        """By the latest model, or by the term list until there is one. Any thread may call this."""
        predictor = self._predictor
        guesses = predictor(docs, use_cache=True) if predictor else map(self._match, docs)
        return [overruled(self.nlp, *pair, self.labels) for pair in zip(docs, guesses, strict=True)]

    def relearn(self, answers: Sequence[Answer]) -> None:
        """Learn from the terms, the examples and `answers`, as if for the first time."""
        self._forget()
        self._forget = self._learner.undo_point()
        labels, golds = self._teachable(answers), [*self._golds, *map(self._gold, answers)]
        if labels and (golds or self._terms):
            self._gazetteer.fit(self._learner, golds, self._run, labels=labels)
        self._predictor = Predictor(learners(self.nlp), labels) if labels else None

    def given(self, answers: Sequence[Answer]) -> list[str]:
        """The wordings that the user has listed or marked."""
        return [
            *(term.text for term in self._terms),
            *(" ".join(gold.words[a:b]) for gold in self._golds for a, b, _ in gold.entities),
            *(one.text[start:end] for one in answers for start, end, _ in one.entities or ()),
        ]

    @property
    def matched_docs(self) -> list[Doc]:
        """Passages in which a term occurs, however far into the text."""
        sample = self._gazetteer.sample
        return [doc for doc, found in zip(sample.docs, sample.matches, strict=True) if found]

    def graduate(
        self, answers: Sequence[Answer], file: Path, *, measure: bool
    ) -> tuple[Language, Report]:
        """Teach a fresh copy of BASE by `learn`, from the `answers` that are in `file`."""
        data = [*self._examples, *[file] * bool(answers)]
        if not ((labels := self._teachable(answers)) and (data or self._terms)):
            raise CrupError("There is nothing to learn yet. Mark and accept at least one mention.")
        nlp = load(self._base)
        terms = [{"label": one.label, "pattern": one.pattern or one.text} for one in self._terms]
        report = learn(
            nlp,
            data or None,
            terms=terms or None,
            labels=labels,
            text=self._gazetteer.sample.docs,
            options=self._options,
            measure=measure,
            **self._training,
        )
        if report.comparison is None:
            return nlp, report
        unused = unused_text(self._gazetteer.sample.docs, sum(map(len, self.pool.passages)))
        return nlp, replace(report, comparison=with_unused(report.comparison, unused))

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        """Finding a rare term can take a search through all of the text."""
        return Gazetteer(self.nlp, self._terms, raw=self.pool.docs())

    def _teachable(self, answers: Sequence[Answer]) -> list[str]:
        """The labels of which there is a term, a mention or an earlier model."""
        met = {*self._known, *(term.label for term in self._terms)}
        met.update(label for gold in self._golds for label in gold.labels)
        met.update(entity.label for answer in answers for entity in answer.entities or ())
        return [label for label in self.labels if label in met]

    def _gold(self, answer: Answer) -> Gold:
        """As `learn` will read it from the file of answers."""
        entities = [entity for entity in answer.entities or () if entity.label in self.labels]
        record = TextRecord(Place(), answer.text, entities=entities)
        doc = annotated(self.pool.doc(answer.text), record, Reading(ReadOptions()))
        return read_gold(Example(doc, doc))

    def _match(self, doc: Doc) -> Guess:
        """The term list's own guess. Each match is as likely to be wrong as right."""
        text, matches = doc.text, self._matcher(doc)
        scores = {Entity(start, end, terms[0].label): 0.5 for start, end, terms in matches}
        return Guess(
            text, len(doc), scores, {text[one.start : one.end].lower(): 0.5 for one in scores}
        )
