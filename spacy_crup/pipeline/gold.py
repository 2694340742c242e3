"""Gold annotation as the set of tags that each word may have. Unannotated is not O."""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from operator import add

import numpy
import torch
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from spacy.training import Example
from torch import Tensor

from spacy_crup.annotations import REJECTED_KEY, gold_spans, unaligned_entities, unsought_labels
from spacy_crup.batching import batched
from spacy_crup.nn.tags import OUTSIDE, begin_tag, inside_tag, tag_count
from spacy_crup.pipeline.decoding import Mention, visible_words
from spacy_crup.pipeline.label_table import LabelTable

_MISSING = 0
# Longer texts are cut, so that batches are even.
_TEXT_WORDS = 160
_SAMPLE_WORDS = 3000


@dataclass(frozen=True)
class Gold:
    """An example's annotation, on the visible words of its predicted doc."""

    words: list[str]
    #: In order. They may nest and cross.
    entities: list[Mention]
    #: The words about which nothing is known.
    missing: list[int]
    #: The first word and label of spans that are known to be wrong.
    rejected: list[tuple[int, str]]
    #: Labels of the task that this text is not annotated for.
    silent_on: frozenset[str] = frozenset()
    #: The whitespace after each word. Without it, the words are set apart by spaces.
    gaps: Sequence[str] = field(default=(), compare=False)

    @classmethod
    def raw(cls, doc: Doc) -> "Gold":
        words, tokens = visible_words(doc)
        return cls(words, [], list(range(len(words))), [], gaps=_gaps(doc, tokens))

    @property
    def text(self) -> str:
        return "".join(map(add, self.words, self.gaps)) or " ".join(self.words)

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
            self.gaps[start:end],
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
        ends = [end for end in nearby if gold.words[end - 1] in Sentencizer.default_punct_chars]
        later = range(start + _TEXT_WORDS, length + 1)
        end = next(end for end in chain(ends, later) if end not in inner)
        yield gold.part(start, end)
        start = end
    if start < length:
        yield gold.part(start, length) if start else gold


def read_gold(example: Example) -> Gold:
    words, tokens = visible_words(example.predicted)
    reference = example.reference
    spans: Sequence = gold_spans(reference)
    rejected: Sequence = list(reference.spans.get(REJECTED_KEY, ()))
    if numpy.array_equal(example.predicted.to_array("ORTH"), reference.to_array("ORTH")):
        unknown = reference.to_array("ENT_IOB") == _MISSING
        # Within another entity, the tokens that a mention cuts could not be marked as missing.
        for start, end, _ in unaligned_entities(reference):
            if (cut := reference.char_span(start, end, alignment_mode="expand")) is not None:
                unknown[cut.start : cut.end] = True
    else:
        flat = set(reference.ents)
        nested = [span for span in spans if span not in flat]
        spans, tags = example.get_aligned_ents_and_ner()
        spans = [*spans, *example.get_aligned_spans_y2x(nested, allow_overlap=True)]
        rejected = example.get_aligned_spans_y2x(rejected, allow_overlap=True)
        unknown = numpy.array([tag is None for tag in tags], dtype=bool)

    def locate(group: Sequence) -> list[Mention]:
        bounds = numpy.searchsorted(tokens, [(span.start, span.end) for span in group]).tolist()
        placed = zip(bounds, group, strict=True)
        return [(start, end, span.label_) for (start, end), span in placed if start < end]

    return Gold(
        words,
        entities=sorted(locate(spans)),
        missing=unknown[tokens].nonzero()[0].tolist(),
        rejected=[(start, label) for start, _, label in locate(rejected)],
        silent_on=unsought_labels(reference),
        gaps=_gaps(example.predicted, tokens),
    )


def _gaps(doc: Doc, tokens: Sequence[int]) -> list[str]:
    texts = [token.text_with_ws for token in doc]
    return [
        doc[token].whitespace_ + "".join(filter(str.isspace, "".join(texts[token + 1 : following])))
        for token, following in pairwise([*tokens, len(doc)])
    ]


def read_examples(examples: Iterable[Example], keep: bool = True) -> tuple[list[str], list[Gold]]:
    """A corpus's labels, sorted, and if they are to be kept, its texts."""
    labels: set[str] = set()
    golds = []
    for example in examples:
        labels.update(span.label_ for span in gold_spans(example.reference))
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
