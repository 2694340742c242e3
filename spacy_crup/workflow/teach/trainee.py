"""The pipeline that a session teaches. It starts again from BASE each time that it relearns."""

from collections import ChainMap
from collections.abc import Container, Iterable, Sequence
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from spacy_crup.annotations import Entity, gold_spans
from spacy_crup.batching import first_words
from spacy_crup.corpus import Corpus, Problem, ReadOptions, read_corpus
from spacy_crup.corpus.terms import TermSource, read_terms
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.frozen import FrozenPipeline
from spacy_crup.pipeline.gold import Gold, in_parts, read_gold
from spacy_crup.pipeline.label_table import as_labels, check_name
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.predictor import Guess, Predictor
from spacy_crup.pipeline.task import Run
from spacy_crup.scoring import Prediction, Region
from spacy_crup.workflow.learn.choice import TaskFacts
from spacy_crup.workflow.learn.component import prepare_component
from spacy_crup.workflow.learn.config import ConfigSource, read_config
from spacy_crup.workflow.learn.dead_rules import dead_patterns
from spacy_crup.workflow.learn.examples import read_golds
from spacy_crup.workflow.learn.gazetteer import Gazetteer
from spacy_crup.workflow.learn.spelling import Speller
from spacy_crup.workflow.learn.task_labels import known_labels
from spacy_crup.workflow.load import load
from spacy_crup.workflow.predictions import unannotated
from spacy_crup.workflow.rulings import overruled
from spacy_crup.workflow.teach.answers import Answer, Marks, as_marks
from spacy_crup.workflow.teach.lesson import Lesson
from spacy_crup.workflow.teach.pool import Pool
from spacy_crup.workflow.terms import TermMatcher, folded
from spacy_crup.workflow.unused import unused_text

_BRIEF_WORDS = 1500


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
        for label in self.labels:
            if (twin := Speller(self.nlp).label(label)) != label:
                raise CrupError(f"{base} has the label {twin}. Write that in place of {label}.")
        self.pool = Pool(self.nlp, texts, seed)
        corpus = read_corpus(examples, self.nlp, options) if examples else Corpus()
        self.problems = warned + corpus.problems
        self._examples_read = [*zip(corpus.docs, read_golds(corpus, self.labels), strict=True)]
        self._gold = cache(self._read_gold)
        marked = (one.text for doc in corpus.docs for one in gold_spans(doc))
        self._listed = dict.fromkeys(map(folded, [*marked, *(term.text for term in self._terms)]))
        self.problems += dead_patterns(self.nlp, self._terms)
        self._matcher = TermMatcher(self.nlp, self._terms)
        self._known, few_shot = known_labels(self.nlp), TaskFacts(self.labels, mentions=0)
        self._learner, _ = prepare_component(
            self.nlp, few_shot, encoder=encoder, config=settings, seed=seed, undo=ExitStack()
        )
        # However many answers there are in the end, the same component learns them.
        self._training["component"] = self.nlp.get_pipe_meta(self._learner.name).factory
        self._forget = self._learner.undo_point()
        self._predictor: Predictor | None = None
        #: The latest model, and the marks that it has given by text.
        self._frozen: tuple[FrozenPipeline, dict[str, Marks]] | None = None
        # Every fit reads the same texts, so this block never ends.
        self._caching = self._learner.caching([], lambda done, total: None)
        self._caching.__enter__()

    def guess(self, docs: Sequence[Doc]) -> list[Guess]:
        """By the latest model, or by the term list until there is one. Any thread may call this."""
        predictor = self._predictor
        guesses = predictor(docs, use_cache=True) if predictor else map(self._match, docs)
        return [overruled(self.nlp, *pair, self.labels) for pair in zip(docs, guesses, strict=True)]

    def marks(self, docs: Sequence[Doc]) -> list[Marks]:
        """What the whole pipeline gives the labels, nested mentions too. For any thread."""
        if self._frozen is None:
            return [tuple(guess.scores) for guess in self.guess(docs)]
        frozen, known = self._frozen
        unread = {doc.text: doc for doc in docs if doc.text not in known}
        for doc in frozen(unannotated(doc, self.nlp) for doc in unread.values()) if unread else ():
            known[doc.text] = as_marks(one for one in _shown(doc) if one.label in self.labels)
        return [known[doc.text] for doc in docs]

    def relearn(self, answers: Sequence[Answer]) -> None:
        """Learn what `lesson` would, as if for the first time."""
        self._forget()
        self._forget = self._learner.undo_point()
        labels, answered = self.teachable(answers), {answer.text for answer in answers}
        golds = [gold for doc, gold in self._examples_read if doc.text not in answered]
        golds += map(self._gold, answers)
        if labels and (golds or self._terms):
            self._gazetteer.fit(self._learner, in_parts(golds), self._run, labels=labels)
        self._predictor = Predictor(learners(self.nlp), labels) if labels else None
        self._frozen = FrozenPipeline(self._learner), {}

    def lesson(self, answers: Sequence[Answer], *, brief: bool = False) -> Lesson:
        """A `brief` one has little of the raw text, and is measured in half the time."""
        if not ((labels := self.teachable(answers)) and (answers or self._examples or self._terms)):
            raise CrupError("There is nothing to learn yet. Mark and accept at least one mention.")
        docs = self._gazetteer.sample.docs
        if brief:
            docs = first_words(self.matched_docs, _BRIEF_WORDS) + first_words(docs, _BRIEF_WORDS)
        return Lesson(
            base=self._base,
            labels=labels,
            answers=answers,
            examples=self._examples,
            terms=self._terms,
            passages=[*dict.fromkeys(doc.text for doc in docs)],
            options=self._options,
            training=self._training,
        )

    def teachable(self, answers: Sequence[Answer]) -> list[str]:
        """The labels of which there is a term, a mention or an earlier model."""
        met = {*self._known, *(term.label for term in self._terms)}
        met.update(label for _, gold in self._examples_read for label in gold.labels)
        met.update(entity.label for answer in answers for entity in answer.entities or ())
        return [label for label in self.labels if label in met]

    def given(self, answers: Sequence[Answer]) -> Container[str]:
        """The wordings that the user has listed or marked, `folded`."""
        marked = (one.text[start:end] for one in answers for start, end, _ in one.entities or ())
        return ChainMap(self._listed, dict.fromkeys(map(folded, marked)))

    @property
    def matched_docs(self) -> list[Doc]:
        """Passages in which a term occurs, however far into the text."""
        sample = self._gazetteer.sample
        return [doc for doc, found in zip(sample.docs, sample.matches, strict=True) if found]

    @property
    def unused(self) -> list[Problem]:
        """How much of the raw text the report has not compared on."""
        return unused_text(self._gazetteer.sample.docs, sum(map(len, self.pool.passages)))

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        """Finding a rare term can take a search through all of the text."""
        return Gazetteer(self.nlp, self._terms, raw=self.pool.docs())

    def _read_gold(self, answer: Answer) -> Gold:
        doc = answer.annotate(self.pool.doc(answer.text))
        return read_gold(Example(doc, doc))

    def _match(self, doc: Doc) -> Guess:
        """The term list's own guess. Each match is as likely to be wrong as right."""
        text, matches = doc.text, self._matcher(doc)
        scores = {Entity(start, end, terms[0].label): 0.5 for start, end, terms in matches}
        return Guess(
            text, len(doc), scores, {text[one.start : one.end].lower(): 0.5 for one in scores}
        )


def _shown(doc: Doc) -> list[Entity]:
    """The entities, and the mentions that gave their place to one of ours that nests with them."""
    found = Prediction.of(doc)
    ours = Region(set(found.flat).intersection(found.mentions))
    rivals = ((one, ours.counterpart(one)) for one in found.hidden)
    return [*found.flat, *(one for one, rival in rivals if rival and rival[:2] != one[:2])]
