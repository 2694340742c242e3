"""All of the user's work: the answers, the edits that are not accepted yet, and the way back."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Literal, NamedTuple, Self

from filelock import FileLock, Timeout

from spacy_crup.errors import CrupError
from spacy_crup.output import require_writable
from spacy_crup.workflow.teach.answers import Answer, Marks, as_marks, read_answers

#: Beyond these, undo takes back the answers from the last to the first.
_MOST_STEPS = 500


class Step(NamedTuple):
    """Something that was done to a text, and what it replaced."""

    kind: Literal["edit", "answer"]
    text: str
    draft: Marks | None = None
    answer: Answer | None = None


@dataclass(frozen=True)
class Work:
    """What the file of answers cannot hold."""

    #: By text, the marks as the user left them.
    drafts: Mapping[str, Marks] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    #: The number of answers, and the true positives, false positives and false negatives then.
    curve: Sequence[Sequence[int]] = ()
    #: The fingerprint of the pipeline that was last saved.
    saved: str = ""


class Notebook:
    """Each change is on disk before its method returns. One process holds it at a time.

    `answers` and `work` are replaced whole, so any thread can read them while one writes.
    """

    def __init__(self, path: Path, labels: Sequence[str]) -> None:
        require_writable(path)
        if path.is_dir():
            raise CrupError(f"{path} is a folder. Name a file for the answers.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._labels = path.resolve(), tuple(labels)
        self._work_path = self._path.with_name(f"{self._path.stem}.work.json")
        self._lock = FileLock(_hidden(self._path, "lock"), blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise CrupError(
                f"Another `teach` is writing to {path}. Use its page, or stop it first."
            ) from None
        try:
            self.answers: Mapping[str, Answer] = read_answers(path, labels)
            self.work = self._read_work()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._lock.release()

    def edit(self, text: str, marks: Marks) -> None:
        drafts = self.work.drafts
        if (earlier := drafts.get(text)) != marks:
            self._keep(_with(drafts, text, marks), self._after(Step("edit", text, earlier)))

    def answer(self, text: str, marks: Marks | None) -> None:
        """Other marks than these stay as a draft: they were skipped, or made in another tab."""
        drafts, step = self.work.drafts, Step("answer", text, answer=self.answers.get(text))
        answers = {**self.answers, text: Answer(text, self._labels, marks)}
        drafts = _with(drafts, text, None) if drafts.get(text) == marks else drafts
        self._keep(drafts, self._after(step), answers)

    def undo(self) -> Step:
        """Take back the last step. The marks of an answer stay, as a draft."""
        if not (self.work.steps or self.answers):
            raise CrupError("There is nothing to undo.")
        *steps, step = self.work.steps or [Step("answer", [*self.answers][-1])]
        drafts, text = self.work.drafts, step.text
        if step.kind == "edit":
            self._keep(_with(drafts, text, step.draft), steps)
            return step
        answers = dict(self.answers)
        draft = drafts.get(text, answers[text].entities)
        if step.answer is None:
            del answers[text]
        else:
            answers[text] = step.answer
        self._keep(_with(drafts, text, draft), steps, answers)
        return step

    def note(self, work: Work) -> None:
        steps = [(*step[:3], step.answer and step.answer.line) for step in work.steps]
        record = {"labels": self._labels, "answers": _checksum(self.answers)}
        _write(self._work_path, json.dumps(record | vars(work) | {"steps": steps}))
        self.work = work

    def _after(self, step: Step) -> tuple[Step, ...]:
        return (*self.work.steps, step)[-_MOST_STEPS:]

    def _keep(
        self,
        drafts: Mapping[str, Marks],
        steps: Iterable[Step],
        answers: Mapping[str, Answer] | None = None,
    ) -> None:
        work = replace(self.work, drafts=drafts, steps=tuple(steps))
        if answers is not None:
            # Appending could leave half a line, and could not undo. A thousand answers are 400 kB.
            _write(self._path, _lines(answers))
            self.answers = answers
        self.note(work)

    def _read_work(self) -> Work:
        if not self._work_path.exists():
            return Work()
        try:
            record = json.loads(self._work_path.read_bytes())
            if set(record["labels"]) != set(self._labels):
                return Work()
            drafts = {text: as_marks(marks) for text, marks in record["drafts"].items()}
            # The steps cannot lead back from answers that were changed or removed by hand.
            if record["answers"] != _checksum(self.answers):
                return Work(drafts, saved=record["saved"] if self.answers else "")
            steps = tuple(
                Step(
                    kind,
                    text,
                    None if draft is None else as_marks(draft),
                    line and Answer.from_line(line),
                )
                for kind, text, draft, line in record["steps"]
            )
            return Work(drafts, steps, record["curve"], record["saved"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CrupError(
                f"{self._work_path} is not as `teach` wrote it. Move it away. It holds no answer, "
                "only unfinished edits and the steps to undo."
            ) from None


def _with(drafts: Mapping[str, Marks], text: str, marks: Marks | None) -> dict[str, Marks]:
    """The latest draft comes last."""
    others = {other: drafts[other] for other in drafts if other != text}
    return others if marks is None else others | {text: marks}


def _lines(answers: Mapping[str, Answer]) -> str:
    return "".join(answer.line for answer in answers.values())


def _checksum(answers: Mapping[str, Answer]) -> str:
    return blake2b(_lines(answers).encode(), digest_size=8).hexdigest()


def _write(path: Path, content: str) -> None:
    scratch = _hidden(path, "partial")
    try:
        with scratch.open("w", encoding="utf-8") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise CrupError(f"Could not write {path}: {error.strerror or error}.") from error


def _hidden(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")
