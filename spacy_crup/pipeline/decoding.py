"""Docs of any length to scored entities, in bounded memory."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.annotations import Entity
from spacy_crup.batching import batched
from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.stack import Stack
from spacy_crup.nn.confidence import possible_spans, span_confidence
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import find_spans, is_inside, label_of, tag_count
from spacy_crup.pipeline.head import Head
from spacy_crup.pipeline.joints import joint_scores
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.pipeline.trace import LEAST_PROBABILITY, Decision, Outcome, is_tracing, record
from spacy_crup.prior.scores import Design
from spacy_crup.words import Joint, Words, read_tokens, read_words
from spacy_crup.words.brackets import balanced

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
    """An entity by character offsets, and its label's index in the head."""

    start: int
    end: int
    label_index: int
    confidence: float


class _Segment(NamedTuple):
    """Part of a doc, with margins for context. It answers for entities that start in `owned`."""

    doc: int
    words: Words
    owned: range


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
        found = group.decode(self.head(features, group.layout, design), self.table)
        return found if self.table.reads_tokens else group.balance(found)

    def _groups(
        self, docs: Sequence[Doc], use_cache: bool, on_marginals: OnMarginals | None
    ) -> Iterator[tuple["Group", Tensor]]:
        """The docs' segments in groups of a bounded size, with their features (words, width)."""
        encoder = self.encoder
        most_texts = max(_GROUP_TAG_PAIRS // tag_count(self.head.label_count) ** 2, 1)
        segments = _segments(map(read_tokens if self.table.reads_tokens else read_words, docs))
        for some in batched(segments, lambda one: len(one.words.texts), _GROUP_WORDS, most_texts):
            texts = encoder.forward_frozen([one.words.texts for one in some], use_cache=use_cache)
            group = Group(some, RaggedLayout.of(texts, encoder.device), on_marginals, docs)
            yield group, encoder.forward_trained(texts, self.upper)


class Group:
    """Segments laid end to end. Its own `Found`s count the words of all of them."""

    def __init__(
        self,
        segments: Sequence[_Segment],
        layout: RaggedLayout,
        on_marginals: OnMarginals | None,
        docs: Sequence[Doc],
    ) -> None:
        self._docs = docs
        self.segments, self.layout, self._on_marginals = segments, layout, on_marginals
        self._offsets = list(accumulate(layout.lengths, initial=0))
        self.words = [word for segment in segments for word in segment.words.texts]
        joints = bytearray(joint for segment in segments for joint in segment.words.joints)
        #: Each word's `Joint`: (words,).
        self.joints = torch.frombuffer(joints, dtype=torch.uint8).to(layout.device, torch.long)
        self.joints[layout.starts] = Joint.STOP

    def decode(
        self, chain: LinearChain, table: LabelTable, whole: Sequence[Mention] = ()
    ) -> list[Found]:
        """The best entities that the joints allow. Those that `whole` has may cross any."""
        joints = self.joints.clone()
        for start, end, _ in whole:
            joints[start + 1 : end].clamp_(max=Joint.SPACE)
        scores = joint_scores(joints, table, range(len(chain.transitions) // 2))
        chain = chain.with_emissions(chain.emissions + pad(scores.flatten(1), (1, 0)))
        chain, tags = _best_between(chain, joints == Joint.STOP)
        self.report_marginals(lambda: chain.marginals)
        firsts, lasts = find_spans(tags)
        found = []
        if len(firsts):
            scores = span_confidence(chain.marginals, tags, firsts, lasts)
            columns = (firsts, lasts + 1, label_of(tags[firsts]), scores)
            found = list(map(Found, *(column.tolist() for column in columns)))
        if is_tracing():
            others = possible_spans(chain.marginals, joints == Joint.STOP, LEAST_PROBABILITY)
            for other in map(Found._make, others):
                at = bisect_right(found, other.start, key=lambda one: one.end)
                rival = next((one for one in found[at : at + 1] if one.start < other.end), None)
                if rival is None or rival[:3] != other[:3]:
                    self.record(table, Outcome.OUTSCORED, other, rival)
        return found

    def record(
        self,
        table: LabelTable,
        outcome: Outcome,
        found: Found,
        rival: Found | None = None,
        needed: float | None = None,
    ) -> None:
        """Note a decision for `explain`, by the characters that these entities would be given."""
        segment, offset = self._place(found)

        def placed(one: Found) -> Entity:
            start, end = one.start - offset, one.end - offset
            whole = (start, end) if table.reads_tokens else balanced(segment.words, start, end)
            start, end = whole if whole[0] < whole[1] else (start, end)
            label = table.shown[one.label_index] or "a removed label on"
            return Entity(*segment.words.characters(start, end), label)

        entity, is_owned = placed(found), found.start - offset in segment.owned
        if is_owned and entity.start < entity.end and found.label_index not in table.removed:
            decision = Decision(outcome, entity, found.confidence, rival and placed(rival), needed)
            record(self._docs[segment.doc], decision)

    def unbroken_layout(self) -> RaggedLayout:
        """The words as texts that end with each sentence."""
        starts = (self.joints == Joint.STOP).nonzero().flatten().tolist()
        lengths = [end - start for start, end in pairwise([*starts, self._offsets[-1]])]
        return RaggedLayout(lengths, self.layout.device)

    def report_marginals(self, marginals: Callable[[], Tensor]) -> None:
        """Pass the tag probabilities (words, tags) on, if anyone has asked for them."""
        if self._on_marginals is not None:
            parts = marginals().split(self.layout.lengths)
            for segment, part in zip(self.segments, parts, strict=True):
                self._on_marginals(segment.doc, segment.words.texts, part)

    def balance(self, entities: Iterable[Found]) -> list[Found]:
        """The ordered entities with whole pairs of brackets, for which one may swallow the next."""
        kept, ends = [], dict[int, int]()
        for entity in entities:
            segment, offset = self._place(entity)
            start, end = balanced(segment.words, entity.start - offset, entity.end - offset)
            if start < end and offset + start >= ends.get(entity.label_index, 0):
                kept.append(entity._replace(start=offset + start, end=offset + end))
                ends[entity.label_index] = offset + end
        return kept

    def hand_out(self, entities: Sequence[Found], by_doc: Sequence[list[Found]]) -> None:
        """Give each entity, by characters, to its doc, unless another segment answers for it."""
        for entity in entities:
            segment, offset = self._place(entity)
            start, end = segment.words.characters(entity.start - offset, entity.end - offset)
            if entity.start - offset in segment.owned and start < end:
                by_doc[segment.doc].append(entity._replace(start=start, end=end))

    def locate(self, by_doc: Sequence[Sequence[Entity]]) -> list[Mention]:
        """The inverse: each doc's entities, which are flat and in order, among these words."""
        located = []
        for (doc, words, _), offset in zip(self.segments, self._offsets, strict=False):
            first = bisect_right(by_doc[doc], words.starts[0], key=lambda entity: entity.end)
            stop = bisect_left(by_doc[doc], words.ends[-1], key=lambda entity: entity.start)
            for entity in by_doc[doc][first:stop]:
                start, end = words.touching(entity.start, entity.end)
                located.append((offset + start, offset + end, entity.label))
        return [(start, end, label) for start, end, label in located if start < end]

    def _place(self, entity: Found) -> tuple[_Segment, int]:
        """Its segment, and where that starts."""
        index = bisect_right(self._offsets, entity.start) - 1
        return self.segments[index], self._offsets[index]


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


def _segments(texts: Iterable[Words]) -> Iterator[_Segment]:
    for index, words in enumerate(texts):
        for start in range(0, len(words.texts), _SEGMENT_WORDS):
            left = max(start - _SEGMENT_MARGIN, 0)
            part = words.part(left, start + _SEGMENT_WORDS + _SEGMENT_MARGIN)
            yield _Segment(index, part, range(start - left, start - left + _SEGMENT_WORDS))
