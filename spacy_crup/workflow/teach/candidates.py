"""The passages that may be asked about, each with the latest guess that there was time for."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain

from spacy.tokens import Doc

from spacy_crup.batching import first_words
from spacy_crup.pipeline.predictor import Guess
from spacy_crup.workflow.selection import Asked
from spacy_crup.workflow.teach.pool import Pool
from spacy_crup.workflow.terms import SAMPLE_WORDS

#: How much is read in one go. A waiting answer is never held up for longer than that takes.
_BATCH_WORDS = 1500
#: How much new text each model reads, and all of them together, after the first sample.
_EXPLORED_WORDS, MOST_EXPLORED_WORDS = 1000, 100_000


class Candidates:
    """About `SAMPLE_WORDS` of the pool. New passages push out those that are least worth asking.

    One thread changes it. `guesses` is replaced whole each time, so any other can read that.
    """

    def __init__(self, pool: Pool, guess: Callable[[Sequence[Doc]], list[Guess]]) -> None:
        self._guess, self._unread = guess, pool.docs()
        self._docs = {doc.text: doc for doc in first_words(self._unread, SAMPLE_WORDS)}
        self._size, self._explored_words = len(self._docs), 0
        self._stale: list[str] = []
        self.guesses = {one.text: one for one in guess(self.docs)}

    @property
    def docs(self) -> list[Doc]:
        return list(self._docs.values())

    def expire(self, answered: Collection[str], wanted: Iterable[Doc] = ()) -> None:
        """After relearning: queue `wanted` and all passages to be read, the most doubtful first."""
        worth = Asked().worth
        ranked = sorted(self.guesses.values(), key=worth, reverse=True)
        dropped = [one.text for one in ranked[self._size :]]
        new = [doc for doc in wanted if doc.text not in self._docs]
        if self._explored_words < MOST_EXPLORED_WORDS and not self._stale:
            explored = first_words(self._unread, _EXPLORED_WORDS)
            self._explored_words += sum(map(len, explored))
            new += explored
        for text in dropped:
            del self._docs[text]
        self.guesses = {one.text: one for one in ranked[: self._size]}
        self._docs |= {doc.text: doc for doc in new}
        self._stale = sorted(
            dict.fromkeys(chain(self.guesses, self._docs)), key=answered.__contains__
        )

    def refresh(self) -> bool:
        """Read the next batch of passages again, and return whether there was one."""
        docs = first_words((self._docs[text] for text in self._stale), _BATCH_WORDS)
        if docs:
            self.guesses = self.guesses | {one.text: one for one in self._guess(docs)}
        self._stale = self._stale[len(docs) :]
        return bool(docs)
