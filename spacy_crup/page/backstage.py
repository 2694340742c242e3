"""What goes on behind the page: learning, measuring and saving."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Self

import torch

from spacy_crup.page.examiner import Examiner
from spacy_crup.page.worker import Worker
from spacy_crup.report.candidates import Candidate
from spacy_crup.workflow.teach import Lesson, Session
from spacy_crup.workflow.teach.answers import Answer

#: Learns and saves a lesson, and returns what to show: a list of sentences, the headline first.
Save = Callable[[Lesson], list[str]]


class Backstage:
    def __init__(self, session: Session, save: Save) -> None:
        self.is_finished = False
        self._session, self._save, self._examiner = session, save, Examiner()
        self._learner = Worker(
            {
                "Learning": self._relearn,
                "Reading your text": session.reread,
                "Reviewing your answers": session.review,
            }
        )
        self._measurer = Worker({"Measuring": self._measure})
        self._saving, self._is_finishing = threading.Lock(), False
        self._saved: Sequence[Answer] | None = None
        self._lines: list[str] = []
        self._running = ExitStack()

    def __enter__(self) -> Self:
        # torch's threads wait for the slowest, so one core is left to the page and the examiner.
        threads = torch.get_num_threads()
        torch.set_num_threads(max(threads - 1, 1))
        self._running.callback(torch.set_num_threads, threads)
        self._running.enter_context(self._measurer)
        self._running.enter_context(self._learner)
        self._running.callback(self._examiner.close)
        return self

    def __exit__(self, *error: object) -> None:
        self._running.close()

    def wake(self) -> None:
        self._learner.wake()

    def status(self) -> dict[str, Any]:
        return {
            "activity": "Saving" if self._saving.locked() else self._learner.activity,
            "error": self._learner.error,
            "is_measuring": self._measurer.activity is not None,
            "measuring_error": self._measurer.error,
            "is_finishing": self._is_finishing,
        }

    def explain(self, text: str) -> list[Candidate]:
        with self._learner.paused():
            self._relearn()
            return self._session.explain(text)

    def save(self, *, finish: bool) -> list[str]:
        """To `finish`, it goes on until it has saved the answers that came meanwhile too."""
        self._is_finishing |= finish
        try:
            with self._saving, self._learner.paused():
                while (lesson := self._session.lesson()).answers != self._saved:
                    self._lines, self._saved = self._save(lesson), lesson.answers
                    if not finish:
                        break
                self.is_finished |= finish
                return self._lines
        finally:
            self._is_finishing &= self.is_finished or not finish

    def _relearn(self) -> bool:
        self._session.foresee()  # Every turn starts here, and the last may have changed it.
        is_new = self._session.relearn()
        self._measurer.wake()
        return is_new

    def _measure(self) -> bool:
        if (lesson := self._session.lesson_to_measure()) is None:
            return False
        self._session.record(lesson, self._examiner(lesson))
        return True
