"""Docs of any length to scored entities, in bounded memory."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import torch
from spacy.tokens import Doc
from torch import Tensor

from spacy_crup.batching import batched
from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.stack import Stack
from spacy_crup.encoding.words import is_blank
from spacy_crup.nn.confidence import span_confidence
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import find_spans, is_inside, label_of, tag_count
from spacy_crup.pipeline.head import Head
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.prior.scores import Design

_SEGMENT_WORDS = 2048
_SEGMENT_MARGIN = 64
_GROUP_WORDS = 16384
# Viterbi holds one score for each text and pair of tags.
_GROUP_TAG_PAIRS = 2**23

#: Start, end and label, by words.
Mention = tuple[int, int, str]
#: Called with a doc's index, some of its words, and their tag probabilities (words, tags).
OnMarginals = Callable[[int, Sequence[str], Tensor], None]


class Found(NamedTuple):
    """An entity by token indices, and its label's index in the head."""

    start: int
    end: int
    label_index: int
    confidence: float


class _Segment(NamedTuple):
    """Part of a doc, with margins for context. It answers for entities that start in `owned`."""

    doc: int
    words: Sequence[str]
    tokens: Sequence[int]
    owned: range
    #: For each word, whether a sentence or paragraph starts there.
    breaks: Sequence[bool]


def visible_words(doc: Doc) -> tuple[list[str], list[int]]:
    """The doc's words and their token indices. The model never sees whitespace."""
    words = [token.text for token in doc]
    tokens = [index for index, word in enumerate(words) if not is_blank(word)]
    return words if len(tokens) == len(words) else [words[index] for index in tokens], tokens


@dataclass
class Decoder:
    """Finds entities by a head, and by the encoder's trained layers `upper` that go with it."""

    encoder: Encoder
    upper: Stack | None
    head: Head
    table: LabelTable

    def snapshot(self) -> Self:
        """A copy that later learning cannot change. The frozen layers are shared."""
        head, table = deepcopy((self.head, self.table))
        head.requires_grad_(False).eval()
        return replace(self, upper=self.encoder.snapshot(), head=head, table=table)

    @torch.no_grad()
    def __call__(
        self,
        docs: Sequence[Doc],
        *,
        use_cache: bool = False,
        on_marginals: OnMarginals | None = None,
    ) -> list[list[Found]]:
        """Each doc's entities, in order."""
        found: list[list[Found]] = [[] for _ in docs]
        if self.head.taught.any():
            for group, features in self._groups(docs, use_cache, on_marginals):
                group.hand_out(self._find(group, features), found)
        return found

    def _find(self, group: "Group", features: Tensor, design: Design | None = None) -> list[Found]:
        """The mentions of the labels that the head has been taught. `design` saves a pass."""
        return group.decode(self.head(features, group.layout, design))

    def _groups(
        self, docs: Sequence[Doc], use_cache: bool, on_marginals: OnMarginals | None
    ) -> Iterator[tuple["Group", Tensor]]:
        """The docs' segments in groups of a bounded size, with their features (words, width)."""
        encoder = self.encoder
        most_texts = max(_GROUP_TAG_PAIRS // tag_count(self.head.label_count) ** 2, 1)
        for some in batched(_segments(docs), lambda one: len(one.words), _GROUP_WORDS, most_texts):
            texts = encoder.forward_frozen([one.words for one in some], use_cache=use_cache)
            group = Group(some, RaggedLayout.of(texts, encoder.device), on_marginals)
            yield group, encoder.forward_trained(texts, self.upper)


class Group:
    """Segments laid end to end. Its own `Found`s count the words of all of them."""

    def __init__(
        self, segments: Sequence[_Segment], layout: RaggedLayout, on_marginals: OnMarginals | None
    ) -> None:
        self.segments, self.layout, self._on_marginals = segments, layout, on_marginals
        self._offsets = list(accumulate(layout.lengths, initial=0))

    def decode(self, chain: LinearChain, whole: Sequence[Mention] = ()) -> list[Found]:
        """The best entities. None crosses a break, but for those that `whole` has."""
        flags = [flag for segment in self.segments for flag in segment.breaks]
        for start, end, _ in whole:
            flags[start:end] = [False] * (end - start)
        chain, tags = _best_between(chain, torch.tensor(flags, device=self.layout.device))
        self.report_marginals(lambda: chain.marginals)
        firsts, lasts = find_spans(tags)
        if not len(firsts):
            return []
        scores = span_confidence(chain.marginals, tags, firsts, lasts)
        columns = (firsts, lasts + 1, label_of(tags[firsts]), scores)
        return list(map(Found, *(column.tolist() for column in columns)))

    def unbroken_layout(self) -> RaggedLayout:
        """The words as texts that end at each break."""
        flags = (flag for segment in self.segments for flag in (True, *segment.breaks[1:]))
        starts = [word for word, flag in enumerate(flags) if flag]
        lengths = [end - start for start, end in pairwise([*starts, self._offsets[-1]])]
        return RaggedLayout(lengths, self.layout.device)

    def report_marginals(self, marginals: Callable[[], Tensor]) -> None:
        """Pass the tag probabilities (words, tags) on, if anyone has asked for them."""
        if self._on_marginals is not None:
            parts = marginals().split(self.layout.lengths)
            for segment, part in zip(self.segments, parts, strict=True):
                self._on_marginals(segment.doc, segment.words, part)

    def hand_out(self, entities: Sequence[Found], by_doc: Sequence[list[Found]]) -> None:
        """Give each entity, by token indices, to its doc, unless another segment answers for it."""
        for start, end, label, score in entities:
            index = bisect_right(self._offsets, start) - 1
            segment, offset = self.segments[index], self._offsets[index]
            if start - offset in segment.owned:
                first, last = segment.tokens[start - offset], segment.tokens[end - offset - 1]
                by_doc[segment.doc].append(Found(first, last + 1, label, score))

    def locate(self, by_doc: Sequence[Sequence[Mention]]) -> list[Mention]:
        """The inverse: each doc's entities, by token indices, among these words."""
        located = []
        for segment, offset in zip(self.segments, self._offsets, strict=False):
            entities, tokens = by_doc[segment.doc], segment.tokens
            first = bisect_right(entities, tokens[0], key=lambda entity: entity[1])
            stop = bisect_right(entities, tokens[-1], key=lambda entity: entity[0])
            located += [
                (offset + bisect_left(tokens, start), offset + bisect_left(tokens, end), label)
                for start, end, label in entities[first:stop]
            ]
        return [(start, end, label) for start, end, label in located if start < end]


def _best_between(chain: LinearChain, breaks: Tensor) -> tuple[LinearChain, Tensor]:
    """The best tags in which no entity continues at one of `breaks` (words,), and their chain.

    Only a break that is crossed is enforced, so the others move no confidence.
    """
    tags = chain.argmax
    continuing = is_inside(torch.arange(len(chain.transitions), device=tags.device))
    while (crossed := breaks & is_inside(tags)).any():
        chain = chain.given(~(crossed[:, None] & continuing))
        tags = chain.argmax
    return chain, tags


def _breaks(doc: Doc, tokens: Sequence[int]) -> list[bool]:
    """As spaCy's `ner` does, this takes a sentence boundary from any earlier component."""
    starts = (doc.to_array("SENT_START") == 1).tolist()
    breaks = [starts[token] for token in tokens]
    for index, (last, token) in enumerate(pairwise(tokens), 1):
        if token - last > 1:
            gap = doc[last + 1 : token].text
            has_blank_line = len(f".{gap}.".splitlines()) > 2 or "\N{PARAGRAPH SEPARATOR}" in gap
            breaks[index] |= has_blank_line or any(starts[last + 1 : token])
    return breaks


def _segments(docs: Sequence[Doc]) -> Iterator[_Segment]:
    for index, doc in enumerate(docs):
        words, tokens = visible_words(doc)
        breaks = _breaks(doc, tokens)
        for start in range(0, len(words), _SEGMENT_WORDS):
            left = max(start - _SEGMENT_MARGIN, 0)
            right = start + _SEGMENT_WORDS + _SEGMENT_MARGIN
            owned = range(start - left, start - left + _SEGMENT_WORDS)
            yield _Segment(index, words[left:right], tokens[left:right], owned, breaks[left:right])
