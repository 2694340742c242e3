"""Gold annotation as the set of tags that each word may have. Unannotated is not O."""

import random
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise

import numpy
import torch
from spacy.tokens import Doc
from spacy.training import Example
from torch import Tensor

from spacy_crup.annotations import (
    entities_of,
    rejected_entities,
    unaligned_entities,
    unknown_tokens,
    unsought_labels,
)
from spacy_crup.batching import batched
from spacy_crup.errors import CrupError
from spacy_crup.nn.tags import OUTSIDE, begin_tag, inside_tag, tag_count
from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.words import Joint, Words, ends_sentence, read_words

# Longer texts are cut, so that batches are even.
_TEXT_WORDS = 160
_SAMPLE_WORDS = 3000


@dataclass(frozen=True)
class Gold:
    """An example's annotation, on the words of its predicted doc."""

    words: list[str]
    #: In order. They may nest and cross.
    entities: list[Mention]
    #: The words about which nothing is known.
    missing: list[int]
    #: The first word and label of spans that are known to be wrong.
    rejected: list[tuple[int, str]]
    #: Labels of the task that this text is not annotated for.
    silent_on: frozenset[str] = frozenset()
    #: Each word as the text has it, with the whitespace after it, and its joint.
    written: Sequence[str] = field(default=(), compare=False)
    joints: Sequence[Joint] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not self.written:
            object.__setattr__(self, "written", [f"{word} " for word in self.words])
            object.__setattr__(self, "joints", [Joint.SPACE] * len(self.words))

    @classmethod
    def raw(cls, doc: Doc) -> "Gold":
        return cls.of(read_words(doc), doc.text)

    @classmethod
    def of(cls, words: Words, text: str) -> "Gold":
        """The `words` of `text`, of which nothing is known."""
        written = [text[start:end] for start, end in pairwise([*words.starts, len(text)])]
        missing = list(range(len(written)))
        return cls(words.texts, [], missing, [], written=written, joints=words.joints)

    @property
    def text(self) -> str:
        return "".join(self.written)

    @property
    def offsets(self) -> list[int]:
        """Where each word starts and the last ends, in characters other than whitespace."""
        return visible_offsets(self.written)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for _, _, label in self.entities))

    @property
    def is_raw(self) -> bool:
        return len(self.missing) == len(self.words) and not self.rejected

    @property
    def description(self) -> str:
        """The same in every process, which the repr of a set is not."""
        return repr(
            (self.words, self.entities, self.missing, self.rejected, sorted(self.silent_on))
        )

    def only(self, labels: Collection[str]) -> "Gold":
        """Without the entities of other labels."""
        return replace(self, entities=[entity for entity in self.entities if entity[2] in labels])

    def merged(self, labels: Collection[str], into: str) -> "Gold":
        """With only the entities of `labels`, as one chain's label `into`."""
        entities = {(start, end, into) for start, end, _ in self.only(labels).entities}
        return replace(self, entities=sorted(entities)).flat()

    def flat(self) -> "Gold":
        """As one chain can hold it: the longest entity wins, and what sticks out is unknown."""
        if all(left[1] <= right[0] for left, right in pairwise(self.entities)):
            return self
        kept, taken, missing = [], set[int](), set(self.missing)
        for entity in sorted(self.entities, key=lambda entity: entity[0] - entity[1]):
            if taken.isdisjoint(words := range(*entity[:2])):
                kept.append(entity)
                taken.update(words)
            else:
                missing.update(words)
        return replace(self, entities=sorted(kept), missing=sorted(missing - taken))

    def part(self, start: int, end: int) -> "Gold":
        """The words from `start` to `end`, neither of which may lie inside an entity."""
        return Gold(
            self.words[start:end],
            [(a - start, b - start, label) for a, b, label in self.entities if start <= a < end],
            [word - start for word in self.missing if start <= word < end],
            [(word - start, label) for word, label in self.rejected if start <= word < end],
            self.silent_on,
            self.written[start:end],
            self.joints[start:end],
        )

    def as_word(self, start: int, end: int) -> "Gold":
        """A span as a text of one word, which is an entity only if the span is exactly one."""
        part = self.part(start, end)
        return Gold(
            [part.text],
            [(0, 1, label) for a, b, label in part.entities if (a, b) == (0, end - start)],
            [0] if part.missing else [],
            [(word, label) for word, label in part.rejected if word == 0],
            self.silent_on,
        )


def visible_offsets(texts: Iterable[str]) -> list[int]:
    return list(accumulate((len("".join(text.split())) for text in texts), initial=0))


def count_words(golds: Iterable[Gold]) -> int:
    return sum(len(gold.words) for gold in golds)


def sample_of(golds: Sequence[Gold]) -> list[Gold]:
    """Random texts, until they hold enough words to estimate the features' statistics."""
    shuffled = random.Random(0).sample(golds, len(golds))
    return next(batched(shuffled, lambda gold: len(gold.words), _SAMPLE_WORDS))


def end_to_end(golds: Sequence[Gold], entities: Sequence[Sequence[Mention]]) -> list[Mention]:
    """Each text's entities, by the words of all the texts."""
    offsets = accumulate((len(gold.words) for gold in golds), initial=0)
    return [
        (offset + start, offset + end, label)
        for offset, own in zip(offsets, entities, strict=False)
        for start, end, label in own
    ]


def in_parts(golds: Iterable[Gold]) -> list[Gold]:
    """The texts that have words. A long one is cut, at a sentence's end if there is one."""
    return [part for gold in golds for part in _cut(gold)]


def _cut(gold: Gold) -> Iterator[Gold]:
    inner = {word for start, end, _ in gold.entities for word in range(start + 1, end)}
    start, length = 0, len(gold.words)
    while length - start > _TEXT_WORDS:
        nearby = range(start + _TEXT_WORDS, start + _TEXT_WORDS // 2, -1)
        ends = [end for end in nearby if ends_sentence(gold.words[end - 1])]
        later = range(start + _TEXT_WORDS, length + 1)
        end = next(end for end in chain(ends, later) if end not in inner)
        yield gold.part(start, end)
        start = end
    if start < length:
        yield gold.part(start, length) if start else gold


def read_gold(example: Example) -> Gold:
    """The reference's annotation by its characters, whatever the tokens of either doc."""
    reference, text = example.reference, example.predicted.text
    words, place = read_words(example.predicted), _aligner(example, text)

    def touched(extents: Iterable[tuple[int, int]]) -> set[int]:
        return {word for extent in extents for word in range(*words.touching(*place(*extent)))}

    missing = touched((token.idx, token.idx + len(token)) for token in unknown_tokens(reference))
    # An entity is known even if the rest of its token is not.
    missing -= touched(entity[:2] for entity in unaligned_entities(reference))
    entities, rejected = [], []
    for start, end, label in entities_of(reference):
        if bounds := words.locate(*place(start, end)):
            entities.append((*bounds, label))
        else:
            missing |= touched([(start, end)])
    for start, end, label in rejected_entities(reference):
        if bounds := words.locate(*place(start, end)):
            rejected.append((bounds[0], label))
    # A separator without characters is known only if the word before it is.
    separators = (word for word, start in enumerate(words.starts) if start == words.ends[word])
    missing |= {word for word in separators if word - 1 in missing}
    return replace(
        Gold.of(words, text),
        entities=sorted(set(entities)),
        missing=sorted(missing),
        rejected=rejected,
        silent_on=unsought_labels(reference),
    )


def _aligner(example: Example, text: str) -> Callable[[int, int], tuple[int, int]]:
    """From the reference's characters to those of `text`, which may be spaced otherwise."""
    if example.reference is example.predicted or (other := example.reference.text) == text:
        return lambda start, end: (start, end)
    sources, targets = ([i for i, c in enumerate(one) if not c.isspace()] for one in (other, text))
    if len(sources) != len(targets):
        raise CrupError(
            f"An example's two docs differ by more than spaces: {text[:60]!r} and {other[:60]!r}."
        )

    def place(start: int, end: int) -> tuple[int, int]:
        first, stop = bisect_left(sources, start), bisect_left(sources, end)
        return (targets[first], targets[stop - 1] + 1) if first < stop else (0, 0)

    return place


def read_examples(examples: Iterable[Example], keep: bool = True) -> tuple[list[str], list[Gold]]:
    """A corpus's labels, sorted, and if they are to be kept, its texts."""
    labels: set[str] = set()
    golds = []
    for example in examples:
        labels.update(entity.label for entity in entities_of(example.reference))
        if keep:
            golds += in_parts([read_gold(example)])
    return sorted(labels), golds


def allowed_tags(golds: Sequence[Gold], table: LabelTable, annotated: Collection[str]) -> Tensor:
    """(words, tags). A text also counts as annotated for any label that occurs in it."""
    indices: dict[str | None, list[int]] = {}
    for index, label in enumerate(table.shown):
        indices.setdefault(label, []).append(index)
    begins = {label: [begin_tag(index) for index in own] for label, own in indices.items()}
    insides = {label: [inside_tag(index) for index in own] for label, own in indices.items()}

    rows = []
    for gold in golds:
        allowed = numpy.ones((len(gold.words), tag_count(len(table.names))), dtype=bool)
        for label in (set(annotated) - gold.silent_on).union(gold.labels):
            allowed[:, begins[label] + insides[label]] = False
        allowed[gold.missing] = True
        for start, label in gold.rejected:
            allowed[start, begins.get(label, [])] = False
        for start, end, label in gold.entities:
            allowed[start:end] = False
            allowed[start, begins[label]] = True
            allowed[start + 1 : end, insides[label]] = True
        # An entity's end is known even if nothing else about the next word is.
        for _, end, label in gold.entities:
            allowed[end : end + 1, insides[label]] = False
        rows.append(allowed)
    return torch.from_numpy(numpy.concatenate(rows))


def in_gold_entity(allowed: Tensor) -> Tensor:
    return ~allowed[:, OUTSIDE]
