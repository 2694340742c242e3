"""Measure a lesson in a process of low priority, where it cannot slow the page or its learning."""

import os
import pickle
import subprocess
import sys
from contextlib import redirect_stdout

from spacy_crup.errors import CrupError
from spacy_crup.report import Comparison
from spacy_crup.workflow.teach import Lesson

#: Any lower, and two cores would hardly get to it between quick answers.
_NICENESS = 4


class Examiner:
    """Each lesson gets a new process, so that its memory is free in between."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def __call__(self, lesson: Lesson) -> Comparison:
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
        if hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        if self._is_closed:
            process.kill()
        report, errors = process.communicate(pickle.dumps(lesson))
        if process.returncode:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise CrupError(cause or "Its process was stopped.")
        return pickle.loads(report)

    def close(self) -> None:
        """Stop the lesson in hand, and any later one."""
        self._is_closed = True
        if self._process is not None:
            self._process.kill()


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        _, learned = pickle.load(sys.stdin.buffer).learn()
    pickle.dump(learned.comparison, sys.stdout.buffer)
