"""One person teaching one model: what to ask next, and what to make of the answers."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity, longest
from spacy_crup.batching import first_words
from spacy_crup.corpus.gold import without_surrogates
from spacy_crup.errors import CrupError
from spacy_crup.report.wording import counted
from spacy_crup.scoring import Region
from spacy_crup.words import is_blank, read_words
from spacy_crup.workflow.learn import Report
from spacy_crup.workflow.selection import Asked, select
from spacy_crup.workflow.teach.answers import Answer, AnswerLog
from spacy_crup.workflow.teach.candidates import MOST_EXPLORED_WORDS, Candidates
from spacy_crup.workflow.teach.pool import SearchResult
from spacy_crup.workflow.teach.progress import OldLabelCheck, OldLabels, Progress
from spacy_crup.workflow.teach.trainee import Trainee
from spacy_crup.workflow.terms import count_finds

_LONGEST_TEXT = 5000
_SHOWN_FINDS = 24
_CHECKED_WORDS = 2500
_ANSWERS_BETWEEN_CHECKS = 5


class AlreadyAnswered(CrupError):
    """An answer came from a page that had fallen behind."""


@dataclass(frozen=True)
class Question:
    """A text to judge. All offsets count characters."""

    text: str
    #: The start and end of each word. A mark covers whole words.
    words: list[tuple[int, int]]
    #: The model's guess, or the user's own earlier answer.
    marks: tuple[Entity, ...]
    guess: tuple[Entity, ...] | None = None
    answered: bool = False


class Session:
    """Asks, records and learns. If the file of `answers` exists, it goes on from there.

    The slow methods are `relearn`, `reread`, `check_old_labels` and `finish`. They may run in only
    one thread at a time, and any thread may call the others meanwhile.
    """

    def __init__(self, trainee: Trainee, answers: Path) -> None:
        self.labels = trainee.labels
        self._trainee, self._pool = trainee, trainee.pool
        self._candidates = Candidates(self._pool, trainee.guess)
        self._check = OldLabelCheck(trainee.nlp, first_words(self._candidates.docs, _CHECKED_WORDS))
        self._log = AnswerLog(answers, self.labels)
        #: The answers that the model has learned, or None before it first has.
        self._learned: tuple[Answer, ...] | None = None
        self._lock = threading.RLock()
        self._question: Question | None = None
        self._old_labels: OldLabels | None = None
        self._checked_at = -_ANSWERS_BETWEEN_CHECKS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let another session take the file of answers."""
        self._log.close()

    @property
    def reach(self) -> str:
        """How much of the raw text the questions come from."""
        first, total = len(self._candidates.docs), len(self._pool.passages)
        if first >= total:
            return f"Questions come from all of the text: {counted(total, 'distinct passage')}."
        return (
            f"Questions come from a random {first:,} of the text's {total:,} distinct passages, "
            f"and from up to {MOST_EXPLORED_WORDS:,} more words over time. Search covers them all."
        )

    def question(self) -> Question | None:
        """The same until it is answered, in every tab. None once every passage has been asked."""
        with self._lock:
            if self._question is None and (text := self._choose()) is not None:
                question = self.look_at(text)
                self._question = replace(question, guess=question.marks)
            return self._question

    def look_at(self, text: str) -> Question:
        """Any text that the user has found or typed, with the model's guess."""
        doc = self._tokenize(text)
        answer = self._log.find(doc.text)
        if answer is not None and answer.entities is not None:
            return Question(doc.text, _words(doc), _longest(answer.entities), answered=True)
        guess = tuple(self._trainee.guess([doc])[0].scores)
        return Question(doc.text, _words(doc), guess, answered=answer is not None)

    def answer(
        self, text: str, entities: Iterable[Entity] | None, *, replace: bool = False
    ) -> None:
        """Put on disk every mention of the labels in any `text`, or None to skip it."""
        doc = self._tokenize(text)
        marks = None if entities is None else tuple(sorted(entities))
        _check_marks(doc, marks or (), self.labels)
        with self._lock:
            if (earlier := self._log.find(doc.text)) and not replace:
                raise AlreadyAnswered("That text was answered in another tab. Here is the next.")
            if earlier and marks:
                marks = _with_unshown(marks, earlier.entities or ())
            question = self._question
            asked = question if question and question.text == doc.text else None
            self._log.add(Answer(doc.text, self.labels, marks, asked.guess if asked else None))
            if asked:
                self._question = None

    def undo(self) -> None:
        """Take back the last answer. Its text becomes the question, marked as it was left."""
        with self._lock:
            if not self._log.answers:
                raise CrupError("There is no answer to undo.")
            last = self._log.undo()
            question = self.look_at(last.text)
            marks = question.marks if question.answered or last.entities is None else last.entities
            self._question = replace(question, marks=_longest(marks), guess=last.guess)

    def search(self, query: str) -> SearchResult:
        """The passages that hold `query`."""
        answered = {answer.text for answer in self._log.answers}
        return self._pool.search(query, answered.__contains__)

    def progress(self) -> Progress:
        answers, accepted = self._log.answers, self._accepted()
        guesses = self._candidates.guesses.values()
        return Progress(
            answered=len(accepted),
            learned=len(self._learned or ()),
            skipped=len(answers) - len(accepted),
            mentions=sum(len(answer.entities or ()) for answer in accepted),
            right=[one.guess == one.entities for one in accepted if one.guess is not None],
            finds=count_finds(guesses, self._trainee.given(accepted))[:_SHOWN_FINDS],
            words_read=sum(guess.length for guess in guesses),
            old_labels=self._old_labels,
        )

    def relearn(self) -> bool:
        """Learn from all the answers so far, and return whether any was new."""
        if (accepted := self._accepted()) == self._learned:
            return False
        self._check.remember()
        self._trainee.relearn(accepted)
        matched = self._trainee.matched_docs if self._learned is None else ()
        self._candidates.expire({answer.text for answer in self._log.answers}, matched)
        self._candidates.refresh()
        self._learned = accepted
        return True

    def reread(self) -> bool:
        """Bring more guesses up to date with the model, and return whether any was stale."""
        return self._candidates.refresh()

    def check_old_labels(self) -> bool:
        """Compare the model with BASE if some answers have come since the last time, and say if."""
        if abs((answers := len(self._learned or ())) - self._checked_at) < _ANSWERS_BETWEEN_CHECKS:
            return False
        self._old_labels, self._checked_at = self._check.judge(self.labels), answers
        return True

    def finish(self, *, measure: bool = True) -> tuple[Language, Report]:
        """A fresh copy of BASE that `learn` has taught, which holds no word of the raw text."""
        with self._lock:
            return self._trainee.graduate(self._accepted(), self._log.path, measure=measure)

    def _accepted(self) -> tuple[Answer, ...]:
        return tuple(answer for answer in self._log.answers if answer.entities is not None)

    def _choose(self) -> str | None:
        guesses = self._candidates.guesses
        answered = {answer.text for answer in self._log.answers}
        asked = Asked(answered)
        # Skipped texts are never learned, so their doubtful words are not asked about again.
        for text in answered.difference(answer.text for answer in self._learned or ()):
            if text in guesses:
                asked.settle(guesses[text])
        candidates = [guess for text, guess in guesses.items() if text not in answered]
        for guess in select(candidates, asked):
            return guess.text
        unread = (text for text in self._pool.passages if text not in answered)
        return next((text for text in unread if not asked.repeats(text)), None)

    def _tokenize(self, text: str) -> Doc:
        text = without_surrogates(text).strip()
        if is_blank(text) or len(text) > _LONGEST_TEXT:
            raise CrupError(
                f"Type a text of at least one word, and {_LONGEST_TEXT:,} characters at most."
            )
        return self._pool.doc(text)


def _check_marks(doc: Doc, entities: Sequence[Entity], labels: Sequence[str]) -> None:
    starts, ends = map(set, zip(*_words(doc), strict=True))
    for start, end, label in entities:
        if label not in labels:
            raise CrupError(f"{label!r} is not one of the labels: {', '.join(labels)}.")
        if start not in starts or end not in ends or start >= end:
            raise CrupError(f"The mark from {start} to {end} does not cover whole words.")
    if any(left.end > right.start for left, right in pairwise(entities)):
        raise CrupError("Two marks overlap, but a word can be in one entity only.")


def _longest(entities: Iterable[Entity]) -> tuple[Entity, ...]:
    """The page cannot show marks that overlap, which an edited file of answers may have."""
    return tuple(longest(entities))


def _with_unshown(marks: Sequence[Entity], earlier: Sequence[Entity]) -> tuple[Entity, ...]:
    """`marks`, and those of the `earlier` answer that the page hid and that still nest in them."""
    kept, region = list(marks), Region(marks)
    for entity in set(earlier).difference(_longest(earlier)):
        others = list(region.touching(entity))
        if others and all(one.label != entity.label and one[:2] != entity[:2] for one in others):
            kept.append(entity)
    return tuple(sorted(kept))


def _words(doc: Doc) -> list[tuple[int, int]]:
    """Those that the model reads, less its separators, which have no characters to mark."""
    words = read_words(doc)
    return [
        (start, end) for start, end in zip(words.starts, words.ends, strict=True) if start < end
    ]
