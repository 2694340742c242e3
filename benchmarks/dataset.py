"""A corpus folder as shuffled train, dev and test sentences, each read only if it is used."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from spacy.tokens import Doc, Span

from spacy_crup.annotations import UNALIGNED_KEY, Entity, unaligned_entities
from spacy_crup.corpus import ReadOptions, read_corpus
from spacy_crup.errors import CrupError
from spacy_crup.output import staged
from spacy_crup.scoring import Region
from spacy_crup.workflow.check import convert
from spacy_crup.workflow.load import load

#: The words by which a file's name shows its part.
_NAMES = {
    "train": {"train", "training", "pool"},
    "dev": {"dev", "development", "valid", "validation", "testa"},
    "test": {"test", "testing", "eval", "evaluation", "testb"},
    "no_entity": {"noentity"},
}
_HELD_OUT_SHARE = 0.2
#: Sentences without entities that come in a file of their own are dealt out 7 : 1 : 2.
_TENTHS = {"train": (0, 7), "dev": (7, 8), "test": (8, 10)}


class Dataset:
    """The order of each part is random but fixed, so a cap means the same sentences in every run.

    A `no_entity` file marks a corpus that was split anew, as some copies of Few-NERD were: its
    sentences are mixed back in, and scored sentences that also occur in training are dropped.
    """

    def __init__(
        self,
        folder: Path,
        *,
        lang: str = "en",
        coarse: bool = False,
        options: ReadOptions | None = None,
    ) -> None:
        if not folder.is_dir():
            raise CrupError(f"{folder} is not a folder. A corpus is one with train and test files.")
        self.name = folder.resolve().name
        self._folder, self._coarse, self._options = folder, coarse, options
        self._lang, self._nlp = lang, load(f"blank:{lang}")
        self._parts: dict[str, list[Doc]] = {}

    def training(self, *, beside_dev: bool) -> list[Doc]:
        """The training sentences. If dev is used and has no file, they give up a part for it."""
        docs = self.part("train")
        return docs[len(self.scored("dev")) :] if beside_dev and not self.has("dev") else docs

    def scored(self, split: str) -> list[Doc]:
        if split == "dev" and not self.has("dev"):
            docs = self.part("train")
            return docs[: round(_HELD_OUT_SHARE * len(docs))]
        if not self.has("no_entity"):
            return self.part(split)
        return without_texts(self.part(split), self.part("train"))

    def choose_labels(self, named: Sequence[str] | None, top: int | None = None) -> list[str]:
        """`named`, checked; or else the `top` types of the training file, commonest first."""
        counts = count_mentions(self.part("train"))
        known = sorted(counts, key=lambda label: (-counts[label], label))
        if unknown := [label for label in named or () if label not in counts]:
            raise CrupError(f"{self.name} has no {', '.join(unknown)}. It has: {', '.join(known)}.")
        if not known:
            raise CrupError(f"The training file of {self.name} holds no entities.")
        return list(dict.fromkeys(named or known))[:top]

    def has(self, part: str) -> bool:
        return bool(self._matching(part))

    def part(self, part: str) -> list[Doc]:
        if part not in self._parts:
            docs = self.read(self._file(part).name)
            if part in _TENTHS and self.has("no_entity"):
                empty = self.part("no_entity")
                start, end = (len(empty) * tenths // 10 for tenths in _TENTHS[part])
                docs += empty[start:end]
            self._parts[part] = shuffled(docs, part)
        return self._parts[part]

    def convert(self, output: Path) -> dict[str, int]:
        """Write each file as a `.spacy` file named after its part, and count their texts."""
        self._file("train")  # Refuses a folder that is no corpus.
        return {
            part: _convert(self._file(part), output / f"{part}.spacy", self._lang, self._options)
            for part in _NAMES
            if self.has(part)
        }

    def read_other(self, path: Path) -> list[Doc]:
        """A file from elsewhere, in a fixed random order like the corpus's own."""
        return shuffled(read_corpus(path, self._nlp).docs, "other")

    def read(self, name: str) -> list[Doc]:
        """One of the folder's files, in its own order."""
        docs = read_corpus(self._folder / name, self._nlp, self._options).docs
        for doc in docs if self._coarse else ():
            spans = [Span(doc, e.start, e.end, e.label_.partition("-")[0]) for e in doc.ents]
            doc.set_ents(spans, default="unmodified")
        return docs

    def _matching(self, part: str) -> list[Path]:
        return [path for path in sorted(self._folder.iterdir()) if _NAMES[part] & _words_of(path)]

    def _file(self, part: str) -> Path:
        found = self._matching(part)
        if len(found) != 1:
            raise CrupError(
                f"{self._folder} needs one {part} file, with a name such as {part}.txt, but has "
                f"{', '.join(path.name for path in found) or 'none'}."
            )
        return found[0]


def shuffled(docs: Sequence[Doc], *seed: object) -> list[Doc]:
    return random.Random(repr(seed)).sample(docs, len(docs))


def count_mentions(docs: Iterable[Doc]) -> Counter[str]:
    return Counter(mention.label for doc in docs for mention in _mentions(doc))


def without_texts(docs: Sequence[Doc], others: Iterable[Doc]) -> list[Doc]:
    seen = {doc.to_array("ORTH").tobytes() for doc in others}
    return [doc for doc in docs if doc.to_array("ORTH").tobytes() not in seen]


def masked(docs: Iterable[Doc], labels: Collection[str]) -> list[Doc]:
    """The docs as if annotated for `labels` only. The originals stay as they are."""
    return [_mask(doc, labels) for doc in docs]


def _mentions(doc: Doc) -> list[Entity]:
    return [*map(Entity.of, doc.ents), *unaligned_entities(doc)]


def _mask(doc: Doc, labels: Collection[str]) -> Doc:
    if not (hidden := [one for one in _mentions(doc) if one.label not in labels]):
        return doc
    copy, cutting = doc.copy(), [one for one in unaligned_entities(doc) if one.label in labels]
    if UNALIGNED_KEY in copy.spans:
        copy.spans[UNALIGNED_KEY].attrs["entities"] = list(map(list, cutting))

    def tokens_of(entities: list[Entity]) -> list[Span]:
        region = Region(entities)
        free = (copy[one.i : one.i + 1] for one in copy if one.ent_type_ not in labels)
        return [token for token in free if region.touches(Entity.of(token))]

    copy.set_ents([], outside=tokens_of(hidden), default="unmodified")
    copy.set_ents([], missing=tokens_of(cutting), default="unmodified")
    return copy


def _convert(path: Path, output: Path, lang: str, options: ReadOptions | None) -> int:
    with staged(output) as scratch:
        return convert(path, scratch, lang=lang, options=options).texts


def _words_of(path: Path) -> set[str]:
    if path.name.startswith("."):
        return set()
    return set(re.findall("[a-z]+", path.name.lower().replace("no_entity", "noentity")))
