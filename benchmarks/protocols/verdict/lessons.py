"""The lessons that the verdict is tried on: good ones, useless ones and wrong files."""

import random
import tomllib
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc, Span

from benchmarks.dataset import count_mentions, masked

NATURAL_MENTIONS = 50
_PICKED_MENTIONS = 15
_CORRECTED_TEXTS = 10
_PICKED_KINDS = ("picked", "shifted", "misnamed")
_STOCK_LABELS = ("ORG", "PERSON")
_KEPT_MARKS = 1 / 3


class Lesson(NamedTuple):
    corpus: str
    lang: str
    kind: str
    #: The corpus's label that is marked in the file.
    label: str
    #: A label of the corpus that was learned before, or one of the base's.
    earlier: str | None
    #: What the user gives beside the file: "nothing", "text" or "dev".
    given: str

    def __str__(self) -> str:
        after = f" after {self.earlier}" if self.earlier else ""
        return f"{self.corpus} {self.lang}, {self.kind} {self.label}{after}, with {self.given}"

    @property
    def name(self) -> str:
        """What the file calls the label."""
        names = {"mixed": self.earlier, "misnamed": f"OTHER_{self.label}"}
        return names.get(self.kind) or self.label

    @property
    def is_stock(self) -> bool:
        """Whether `earlier` is a label of the base's."""
        return self.earlier in _STOCK_LABELS

    def examples(self, pool: Iterator[Doc], is_wrong: Callable[[Doc], bool]) -> list[Doc]:
        """The file. Its texts are used up, so that no later draw from `pool` repeats one."""
        if self.kind == "corrected":
            texts = (masked([doc], [self.label])[0] for doc in pool)
            return list(islice(filter(is_wrong, texts), _CORRECTED_TEXTS))
        docs = draw(pool, self.label, picked=self.kind in _PICKED_KINDS)
        generator = random.Random(0)
        return [_marked(doc, self._marks(doc, generator), self.name) for doc in docs]

    def renamed(self, docs: Sequence[Doc]) -> list[Doc]:
        """With the right marks, under the file's name for them."""
        own = masked(docs, [self.label])
        return own if self.name == self.label else [_marked(d, d.ents, self.name) for d in own]

    def _marks(self, doc: Doc, generator: random.Random) -> Sequence[Span]:
        if self.kind == "sparse":
            return [span for span in doc.ents if generator.random() < _KEPT_MARKS]
        if self.kind == "shifted":
            free = [token.i for token in doc if token.is_alpha and not token.ent_type]
            return [doc[i : i + 1] for i in generator.sample(free, min(len(free), len(doc.ents)))]
        return doc.ents


def read_lessons(split: str) -> list[Lesson]:
    """Each listed lesson twice: with `--dev`, and in turn with nothing or with `--text`."""
    listed = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text("utf-8"))[split]
    lessons, turns = [], count()
    for source, lines in listed.items():
        corpus, _, lang = source.partition(" ")
        for kind, label, *after in map(str.split, lines):
            lesson = Lesson(corpus, lang or "en", kind, label, after[-1] if after else None, "dev")
            lessons += [lesson._replace(given=("nothing", "text")[next(turns) % 2]), lesson]
    return lessons


def draw(
    pool: Iterator[Doc], label: str, *, picked: bool = False, mentions: int | None = None
) -> list[Doc]:
    """The next texts of `pool`, marked for `label` alone. They are fewer if it runs out."""
    wanted = mentions or (_PICKED_MENTIONS if picked else NATURAL_MENTIONS)
    docs = []
    while wanted > 0 and (doc := next(pool, None)) is not None:
        wanted -= (found := count_mentions([doc])[label])
        docs += [doc] * (bool(found) or not picked)
    return masked(docs, [label])


def _marked(doc: Doc, spans: Sequence[Span], label: str) -> Doc:
    if list(spans) == list(doc.ents) and all(span.label_ == label for span in spans):
        return doc
    copy = Doc(doc.vocab, [one.text for one in doc], [bool(one.whitespace_) for one in doc])
    copy.set_ents([Span(copy, span.start, span.end, label) for span in spans], default="outside")
    return copy
