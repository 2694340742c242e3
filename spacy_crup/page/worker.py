"""The one thread that trains, so that no request has to."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from spacy_crup.workflow.teach import Session


class Worker:
    """Does the session's slow work, the most urgent first. The page shows its activity or error."""

    def __init__(self, session: Session) -> None:
        self.activity: str | None = None
        self.error: str | None = None
        self._session = session
        self._woken = threading.Event()
        self._turn = threading.Lock()
        self._stopping = self._pausing = False
        self._thread = threading.Thread(target=self._run, name="relearn", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self.wake()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping = True
        self.wake()
        # torch aborts a process that exits while another thread is inside it.
        with self.paused():
            pass
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Wait for the job in hand, and start no other within the block."""
        self._pausing = True  # A lock is not fair, so the busy thread must also step aside.
        try:
            with self._turn:
                yield
        finally:
            self._pausing = False
            self.wake()

    def _run(self) -> None:
        while not self._stopping:
            self._woken.wait()
            self._woken.clear()
            try:
                while not (self._stopping or self._pausing) and self._do_one_job():
                    self.error = None
            except Exception as error:  # The answers are safe, and the next one is another try.
                self.error = str(error) or type(error).__name__
            self.activity = None

    def _do_one_job(self) -> bool:
        jobs = {
            "Learning": self._session.relearn,
            "Checking the old labels": self._session.check_old_labels,
            "Reading your text": self._session.reread,
        }
        with self._turn:
            for activity, job in jobs.items():
                self.activity = activity
                if job():
                    return True
        return False
