"""The user's answers, as the lines of a Prodigy JSONL file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.corpus import ReadOptions
from spacy_crup.corpus.gold import annotated
from spacy_crup.corpus.problems import Place, show_all
from spacy_crup.corpus.records import Reading, TextRecord

Marks = tuple[Entity, ...]


@dataclass(frozen=True)
class Answer:
    """All mentions of `labels` in a text, or None for `entities` if it was skipped."""

    text: str
    labels: tuple[str, ...]
    entities: Marks | None

    @cached_property
    def line(self) -> str:
        record = {
            "text": self.text,
            "spans": [entity._asdict() for entity in self.entities or ()],
            "answer": "ignore" if self.entities is None else "accept",
            "_view_id": "ner_manual",
            "meta": {"labels": self.labels},
        }
        return json.dumps(record) + "\n"

    @classmethod
    def from_line(cls, line: str | bytes) -> "Answer":
        record = json.loads(line)
        entities = as_marks((one["start"], one["end"], one["label"]) for one in record["spans"])
        is_accepted = record["answer"] == "accept"
        return cls(
            str(record["text"]), tuple(record["meta"]["labels"]), entities if is_accepted else None
        )

    def annotate(self, doc: Doc) -> Doc:
        """The tokenized text, as `learn` would read it from the file."""
        entities = [entity for entity in self.entities or () if entity.label in self.labels]
        record = TextRecord(Place(), self.text, entities=entities)
        return annotated(doc, record, Reading(ReadOptions()))


def as_marks(triples: Iterable[Sequence[Any]]) -> Marks:
    return tuple(sorted(Entity(int(start), int(end), str(label)) for start, end, label in triples))


def read_answers(path: Path, labels: Sequence[str]) -> dict[str, Answer]:
    """By their text, and in order. A file that does not exist has none."""
    answers: dict[str, Answer] = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        if not line.strip():
            continue
        place = Place(str(path), number)
        try:
            answer = Answer.from_line(line)
        except (ValueError, KeyError, TypeError):
            raise place.error(
                "This is not an answer as `teach` writes them. Mend or remove the line, or pass "
                "annotations from elsewhere with --examples."
            ) from None
        if set(answer.labels) != set(labels):
            raise place.error(
                f"This answer is about {show_all(answer.labels)}, and not {show_all(labels)}. "
                "Use the same --labels, or another file for --answers."
            )
        if answers.setdefault(answer.text, answer).entities != answer.entities:
            raise place.error("An earlier line answers the same text differently. Remove one.")
    return answers
