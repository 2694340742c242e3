"""One person teaching one model: what to ask next, and what to make of the answers."""

import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import combinations, islice

from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.batching import first_words
from spacy_crup.corpus.gold import without_surrogates
from spacy_crup.errors import CrupError
from spacy_crup.report import Comparison
from spacy_crup.report.candidates import Candidate
from spacy_crup.report.terms import Find
from spacy_crup.report.wording import counted
from spacy_crup.scoring import Counts
from spacy_crup.words import is_blank, read_words
from spacy_crup.workflow.explain import explain
from spacy_crup.workflow.selection import Asked, select
from spacy_crup.workflow.teach.answers import Answer, Marks, as_marks
from spacy_crup.workflow.teach.candidates import MOST_EXPLORED_WORDS, Candidates
from spacy_crup.workflow.teach.lesson import Lesson
from spacy_crup.workflow.teach.notebook import Notebook, Step
from spacy_crup.workflow.teach.progress import Disagreement, Outlook, Progress, Scores, fair_counts
from spacy_crup.workflow.teach.search import SearchResult, search, search_marks
from spacy_crup.workflow.teach.trainee import Trainee
from spacy_crup.workflow.terms import count_finds

_LONGEST_TEXT = 5000
_SHOWN_FINDS = 24
#: How many words of answers are reviewed in one go. A new answer waits no longer than that takes.
_REVIEWED_WORDS = 500
#: The model is measured anew once the answers have changed by this many, and by this share.
_FEWEST_NEW_ANSWERS, _LEAST_GROWTH = 5, 0.2


class AlreadyAnswered(CrupError):
    """An answer came from a page that had fallen behind."""


@dataclass(frozen=True)
class Question:
    """A text to judge. All offsets count characters."""

    text: str
    #: The start and end of each word. A mark covers whole words.
    words: list[tuple[int, int]]
    #: The user's unfinished edit, or else their answer, or else the model's guess.
    marks: Marks
    answer: Answer | None


class Session:
    """Asks, records and learns. It goes on from whatever the notebook holds.

    The slow methods are `relearn`, `review`, `reread` and `explain`. They may run in only one
    thread at a time, and any thread may call the others meanwhile.
    """

    def __init__(self, trainee: Trainee, notebook: Notebook) -> None:
        self.labels = trainee.labels
        self._trainee, self._pool, self._notebook = trainee, trainee.pool, notebook
        self._candidates = Candidates(self._pool, trainee.guess)
        #: The answers that the model has learned, or None before it first has.
        self._learned: tuple[Answer, ...] | None = None
        self._lock, self._version = threading.RLock(), 0
        unfinished = [text for text in notebook.work.drafts if text not in notebook.answers]
        self._asked = unfinished[-1] if unfinished else None
        #: The latest guess about each answered text, and the texts for which there is a later one.
        self._guesses: dict[str, Marks] = {}
        self._unreviewed: list[str] = []
        self._outlook: Outlook | None = None
        self._finds: tuple[object, tuple[Answer, ...], list[Find]] = None, (), []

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

    @property
    def accepted(self) -> tuple[Answer, ...]:
        return tuple(one for one in self._notebook.answers.values() if one.entities is not None)

    def asked(self) -> str | None:
        """The same until it is answered, in every tab. None once every passage has been asked."""
        with self._lock:
            if self._asked is None or self._asked in self._notebook.answers:
                self._asked = next(self._questions(), None)
            return self._asked

    def look_at(self, text: str) -> Question:
        """The text that is asked, or any that the user has found or typed."""
        doc = self._tokenize(text)
        with self._lock:
            answer = self._notebook.answers.get(text := doc.text)
            marks = self._notebook.work.drafts.get(text, answer.entities if answer else None)
        if marks is None:
            (marks,) = self._trainee.marks([doc])
        return Question(text, _words(doc), marks, answer)

    def edit(self, text: str, entities: Iterable[Entity]) -> None:
        """Keep marks that are not accepted yet."""
        doc = self._tokenize(text)
        with self._lock:
            self._notebook.edit(doc.text, _checked(doc, entities, self.labels))
            self._version += 1

    def answer(self, text: str, entities: Iterable[Entity] | None, *, seen: str = "") -> None:
        """Put on disk every mention of the labels in any `text`, or None to skip it.

        To change an answer, give as `seen` the line of the one that the user was shown.
        """
        doc = self._tokenize(text)
        marks = None if entities is None else _checked(doc, entities, self.labels)
        with self._lock:
            if (earlier := self._notebook.answers.get(doc.text)) and earlier.entities == marks:
                return
            if earlier and earlier.line != seen:
                if marks is not None:
                    self.edit(text, marks)
                raise AlreadyAnswered(
                    "Another tab has answered this text meanwhile. Accept again to overrule it."
                )
            self._notebook.answer(doc.text, marks)
            self._version += 1

    def undo(self) -> Step:
        """Take back the last edit or answer. A text that is left without one is asked again."""
        with self._lock:
            step = self._notebook.undo()
            if step.kind == "answer" and step.answer is None:
                self._asked = step.text
            self._version += 1
            return step

    def search(self, query: str, *, label: str | None = None, shown: int = 0) -> SearchResult:
        """The passages that hold `query`, or where the model gives it `label`, after `shown`."""
        answered = self._notebook.answers
        if label is None:
            return search(self._pool.passages, query, answered, shown)
        return search_marks(self._candidates.guesses.values(), query, label, answered, shown)

    def explain(self, text: str) -> list[Candidate]:
        found = explain(self._trainee.nlp, self._tokenize(text).text)
        return [candidate for candidate in found if candidate.label in self.labels]

    def progress(self) -> Progress:
        answers, work, accepted = self._notebook.answers, self._notebook.work, self.accepted
        guesses, learned = self._candidates.guesses.values(), set(self._learned or ())
        reviewed = ((one, self._guesses.get(one.text)) for one in accepted if one in learned)
        return Progress(
            answered=len(accepted),
            learned=len(learned.intersection(accepted)),
            skipped=len(answers) - len(accepted),
            mentions=sum(len(answer.entities or ()) for answer in accepted),
            version=self._version,
            finds=self._count_finds(accepted),
            words_read=sum(guess.length for guess in guesses),
            disagreements=[
                Disagreement.of(answer.text, answer.entities or (), guess)
                for answer, guess in reviewed
                if guess not in (None, answer.entities)
            ],
            outlook=self._outlook,
            curve=[(count, Scores.of(Counts(*counts))) for count, *counts in work.curve],
        )

    def relearn(self) -> bool:
        """Learn from all the answers so far, and return whether any was new."""
        if (accepted := self.accepted) == self._learned:
            return False
        self._trainee.relearn(accepted)
        matched = self._trainee.matched_docs if self._learned is None else ()
        self._candidates.expire(self._notebook.answers, matched)
        self._unreviewed = [answer.text for answer in reversed(accepted)]
        with self._lock:
            self._learned, self._version = accepted, self._version + 1
        return True

    def foresee(self) -> None:
        """Guess the likely next question now, so that it needs no wait."""
        following = islice(self._questions([self._asked or ""]), 1)
        self._trainee.marks([self._pool.doc(text) for text in following])

    def reread(self) -> bool:
        """Bring more guesses up to date with the model, and return whether any was stale."""
        return self._candidates.refresh()

    def review(self) -> bool:
        """Guess some more of the answered texts, and return whether any was left."""
        docs = first_words(map(self._pool.doc, self._unreviewed), _REVIEWED_WORDS)
        self._guesses |= dict(zip(self._unreviewed, self._trainee.marks(docs), strict=False))
        del self._unreviewed[: len(docs)]
        return bool(docs)

    def lesson(self) -> Lesson:
        """What teaches a fresh copy of BASE the very model that gives the guesses."""
        return self._trainee.lesson(self.accepted)

    def lesson_to_measure(self) -> Lesson | None:
        """The lesson, if the outlook is outdated."""
        learned, measured = self._learned or (), self._outlook.answers if self._outlook else 0
        enough = max(_FEWEST_NEW_ANSWERS, _LEAST_GROWTH * measured)
        is_due = abs(len(learned) - measured) >= enough and self._trainee.teachable(learned)
        return self._trainee.lesson(learned, brief=True) if is_due else None

    def record(self, lesson: Lesson, report: Comparison) -> None:
        """Show the report of a lesson as the outlook, and add it to the curve."""
        count, counts = len(lesson.answers), sum(fair_counts(report).values(), Counts())
        with self._lock:
            self._outlook, work = Outlook.of(count, report), self._notebook.work
            curve = [point for point in work.curve if point[0] < count]
            curve += [(count, *astuple(counts))] * bool(counts.support)
            self._notebook.note(replace(work, curve=curve))

    def note_saved(self, fingerprint: str) -> None:
        with self._lock:
            self._notebook.note(replace(self._notebook.work, saved=fingerprint))

    def _questions(self, current: Collection[str] = ()) -> Iterator[str]:
        """The best first, as if the `current` ones had just been answered."""
        guesses, answered = self._candidates.guesses, {*self._notebook.answers, *current}
        asked = Asked(answered)
        # Skipped texts are never learned, so their doubtful words are not asked about again.
        for text in answered.difference(answer.text for answer in self._learned or ()):
            if text in guesses:
                asked.settle(guesses[text])
        candidates = [guess for text, guess in guesses.items() if text not in answered]
        yield from (guess.text for guess in select(candidates, asked))
        unread = (text for text in self._pool.passages if text not in answered)
        yield from (text for text in unread if not asked.repeats(text))

    def _count_finds(self, accepted: tuple[Answer, ...]) -> list[Find]:
        """Kept until the guesses or the answers change, since the page asks twice a second."""
        guesses, (counted_in, given, finds) = self._candidates.guesses, self._finds
        if counted_in is not guesses or given != accepted:
            finds = count_finds(guesses.values(), self._trainee.given(accepted))[:_SHOWN_FINDS]
            self._finds = guesses, accepted, finds
        return finds

    def _tokenize(self, text: str) -> Doc:
        text = without_surrogates(text).strip()
        if is_blank(text) or len(text) > _LONGEST_TEXT:
            raise CrupError(
                f"Type a text of at least one word, and {_LONGEST_TEXT:,} characters at most."
            )
        return self._pool.doc(text)


def _checked(doc: Doc, entities: Iterable[Entity], labels: Sequence[str]) -> Marks:
    marks = as_marks(entities)
    starts, ends = map(set, zip(*_words(doc), strict=True))
    for start, end, label in marks:
        if label not in labels:
            raise CrupError(f"{label!r} is not one of the labels: {', '.join(labels)}.")
        if start not in starts or end not in ends or start >= end:
            raise CrupError(f"The mark from {start} to {end} does not cover whole words.")
    for left, right in combinations(marks, 2):
        if left[:2] == right[:2] or (left.label == right.label and left.end > right.start):
            raise CrupError("Two marks may overlap only if their labels and their words differ.")
    return marks


def _words(doc: Doc) -> list[tuple[int, int]]:
    """Those that the model reads, less its separators, which have no characters to mark."""
    words = read_words(doc)
    return [
        (start, end) for start, end in zip(words.starts, words.ends, strict=True) if start < end
    ]
