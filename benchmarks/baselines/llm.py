"""A chat model that is told the types and shown examples: the CRUP paper's ChatGPT row."""

import json
import re
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt
from spacy.tokens import Doc, Token

from benchmarks.baselines.chat import Answer, Chat, ChatSettings
from benchmarks.recipe import Recipe
from spacy_crup.annotations import Entity
from spacy_crup.errors import CrupError

_OUTSIDE = "O"
_INSTRUCTION = (
    "You are a named entity recognizer. Repeat each word of the user's sentence, and put its "
    f"entity type in square brackets after it, or [{_OUTSIDE}] if it has none. Write nothing else."
)


class Llm:
    """To learn is to add to the prompt. It stores text, and sends it to the server."""

    class Options(ChatSettings):
        examples: NonNegativeInt = 20
        descriptions: dict[str, str] = Field(default_factory=dict)

    def __init__(self, recipe: Recipe) -> None:
        self.options = self.Options(**recipe.baseline)
        self.chat = Chat(self.options)
        #: For each type, sentences that mention it, as the prompt shows them.
        self.examples: dict[str, list[str]] = {}
        #: How many answers so far did not give each word a known tag, though they were whole.
        self.malformed = 0
        #: How many sentences the server refused, and how many answers it cut short.
        self.lost = {"refused": 0, "truncated": 0}

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        self.update(docs, labels)
        return {}

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        for label in labels:
            shown = self.examples.setdefault(label, [])
            mentioning = [doc for doc in docs if any(one.label_ == label for one in doc.ents)]
            shown += (
                _tagged(doc, label) for doc in mentioning[: self.options.examples - len(shown)]
            )

    def predict(self, docs: Sequence[Doc]) -> list[list[Entity]]:
        if not self.examples:
            return [[] for _ in docs]
        with ThreadPoolExecutor(self.options.workers) as pool:
            answers = list(pool.map(partial(self._ask, self._prompt()), docs))
        if answers and all(answer.fault == "refused" for answer in answers):
            raise CrupError(answers[0].cause)
        for fault in self.lost:
            if causes := [answer.cause for answer in answers if answer.fault == fault]:
                self.lost[fault] += len(causes)
                warnings.warn(
                    f"{len(causes)} of {len(docs)} answers were {fault}, and the words that they "
                    f"lack are O. {causes[0]}",
                    stacklevel=2,
                )
        tagged = list(map(self._read, docs, (answer.text for answer in answers)))
        whole = (tags for tags, answer in zip(tagged, answers, strict=True) if not answer.fault)
        if malformed := sum(None in tags for tags in whole):
            self.malformed += malformed
            warnings.warn(
                f"{malformed} of {len(docs)} answers left words without a known tag. Those are O.",
                stacklevel=2,
            )
        return list(map(_entities, docs, tagged))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "state.json").write_text(json.dumps([self.examples, self.malformed, self.lost]))

    def restore(self, folder: Path) -> None:
        self.examples, self.malformed, self.lost = json.loads((folder / "state.json").read_text())

    def _prompt(self) -> str:
        lines = [_INSTRUCTION, f"Use all of these types: {', '.join(self.examples)}."]
        for label, shown in self.examples.items():
            if description := self.options.descriptions.get(label):
                lines.append(f"{label} means: {description}")
            if shown:
                lines += [f"In these examples, only {label} is marked:", *shown]
        return "\n".join(lines)

    def _ask(self, prompt: str, doc: Doc) -> Answer:
        return self.chat.ask(prompt, " ".join(word.text for word in _words(doc)))

    def _read(self, doc: Doc, answer: str) -> list[str | None]:
        """Each word's tag, or None. Words that the model drops or adds do not shift the others."""
        known = "|".join(map(re.escape, [_OUTSIDE, *self.examples]))
        pairs = re.findall(rf"(\S+?) ?\[({known})\]", answer)
        words = [word.text for word in _words(doc)]
        matcher = SequenceMatcher(None, words, [word for word, _ in pairs], autojunk=False)
        tags: list[str | None] = [None] * len(words)
        for own, given, size in matcher.get_matching_blocks():
            tags[own : own + size] = (tag for _, tag in pairs[given : given + size])
        return tags


def _words(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def _tagged(doc: Doc, label: str) -> str:
    return " ".join(f"{w} [{label if w.ent_type_ == label else _OUTSIDE}]" for w in _words(doc))


def _entities(doc: Doc, tags: Sequence[str | None]) -> list[Entity]:
    """The paper's format has no B, so a run of one type is one entity."""
    entities = []
    for tag, run in groupby(zip(_words(doc), tags, strict=True), key=lambda pair: pair[1]):
        if tag is not None and tag != _OUTSIDE:
            words = [word for word, _ in run]
            entities.append(Entity(words[0].idx, words[-1].idx + len(words[-1]), tag))
    return entities
