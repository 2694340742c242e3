"""A thread for slow work, so that no request has to do any."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self


class Worker:
    """Does the first of its named `jobs` that has work left, again and again.

    A job returns whether it did anything. The page shows the `activity` or the `error`.
    """

    def __init__(self, jobs: Mapping[str, Callable[[], bool]]) -> None:
        self.activity: str | None = None
        self.error: str | None = None
        self._jobs = jobs
        self._woken = threading.Event()
        # A lock is not fair, so the busy thread must pass the gate before each turn.
        self._gate, self._turn = threading.Lock(), threading.Lock()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self.wake()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping = True
        # torch aborts a process that exits while another thread is inside it.
        with self.paused():
            self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Wait for the job in hand, and start no other within the block."""
        with self._gate:
            self._turn.acquire()
        try:
            yield
        finally:
            self._turn.release()

    def _run(self) -> None:
        while not self._stopping:
            self._woken.wait()
            self._woken.clear()
            try:
                while not self._stopping and self._do_one_job():
                    self.error = None
            except Exception as error:  # The answers are safe, and the next one is another try.
                self.error = str(error) or type(error).__name__
            self.activity = None

    def _do_one_job(self) -> bool:
        with self.paused():
            for activity, job in self._jobs.items():
                self.activity = activity
                if job():
                    return True
        return False
