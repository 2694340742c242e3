"""A record in, a gold `Doc` out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from spacy.tokens import Doc, Span, SpanGroup

from spacy_crup.annotations import REJECTED_KEY, UNALIGNED_KEY, UNSOUGHT_KEY, Entity, set_gold_spans
from spacy_crup.corpus.problems import show, show_all
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.tokenizing import Tokenizing, tokenize
from spacy_crup.words import read_words

_SURROGATE = re.compile("[\ud800-\udfff]")


def make_gold(record: TextRecord, nlp: Tokenizing, reading: Reading) -> Doc:
    return annotated(_tokenize(record, nlp, reading), record, reading)


def annotated(doc: Doc, record: TextRecord, reading: Reading) -> Doc:
    """Give `doc`, which has only the record's tokens, its annotation."""
    entities, unknown = _without_conflicts(record, reading)
    rejected = sorted(set(record.rejected))
    (aligned, unaligned), (refused, inside) = _align(doc, entities), _align(doc, rejected)
    _report_cuts(doc, unaligned, record, reading, "It is scored, but cannot be taught or found.")
    _report_cuts(doc, inside, record, reading, "Its rejection is not taught.")
    is_complete = record.coverage is Coverage.COMPLETE
    set_gold_spans(doc, aligned, default="outside" if is_complete else "missing")
    if unknown:
        _mark_missing(doc, unknown, aligned)
    if unaligned:
        cut = [(start, end) for start, end, _ in unaligned]
        attrs: dict[str, list[Any]] = {"entities": list(map(list, unaligned))}
        tokens = (token for run in _unknown_runs(doc, cut, aligned) for token in run)
        if unjudged := [token.idx for token in tokens if not token.ent_iob]:
            attrs["unknown"] = unjudged
        _mark_missing(doc, cut, aligned)
        doc.spans[UNALIGNED_KEY] = SpanGroup(doc, name=UNALIGNED_KEY, attrs=attrs)
    if labels := sorted(record.unsought - {entity.label for entity in entities}):
        doc.spans[UNSOUGHT_KEY] = SpanGroup(doc, name=UNSOUGHT_KEY, attrs={"labels": labels})
    if rejected:
        attrs = {"entities": list(map(list, inside))} if inside else {}
        doc.spans[REJECTED_KEY] = SpanGroup(doc, name=REJECTED_KEY, spans=refused, attrs=attrs)
    return doc


def without_surrogates(text: str) -> str:
    """JSON can hold half an emoji, but spaCy cannot. The replacement keeps every offset."""
    return _SURROGATE.sub("\ufffd", text)


def _tokenize(record: TextRecord, nlp: Tokenizing, reading: Reading) -> Doc:
    text, words = without_surrogates(record.text), record.words
    if text != record.text:
        cause = "The text holds half of an emoji, which was replaced by U+FFFD."
        reading.report(record.place, "encoding", cause, text=text)
        words = words and list(map(without_surrogates, words))
    if words is not None:
        return Doc(nlp.vocab, words=words, spaces=record.spaces)
    if len(text) > nlp.max_length:
        raise record.place.error(
            f"The text has {len(text):,} characters, and the pipeline's limit is "
            f"{nlp.max_length:,}. Split it into paragraphs."
        )
    return tokenize(nlp, text)


def _without_conflicts(
    record: TextRecord, reading: Reading
) -> tuple[list[Entity], list[tuple[int, int]]]:
    """The entities that stand, and the ranges about which nothing is known."""
    unknown = list(record.unknown)
    entities = sorted(record.entities)
    if not record.rejected and all(left.end <= right.start for left, right in pairwise(entities)):
        return entities, unknown

    def report(start: int, end: int, kind: str, cause: str, fix: str = "") -> None:
        reading.report(record.place, kind, cause, fix, record.text[start:end])

    labels: dict[tuple[int, int], list[str]] = defaultdict(list)
    for (start, end, label), count in Counter(entities).items():
        labels[start, end].append(label)
        if count > 1:
            report(start, end, "duplicate", f"The span is marked {show(label)} {count} times.")
    kept, rejected = [], set(record.rejected)
    taken: dict[str, bytearray] = defaultdict(lambda: bytearray(len(record.text)))
    for start, end in sorted(labels, key=lambda span: (span[0] - span[1], span[0])):
        name, *others = names = labels[start, end]
        if others or Entity(start, end, name) in rejected:
            fault = "has the labels" if others else "is both accepted and rejected as"
            cause = f"The span {fault} {show_all(names)}, so its tokens count as unknown."
            report(start, end, "contradiction", cause, "Keep one of them.")
            unknown.append((start, end))
        # Longer spans came first, so none lies inside this one.
        elif taken[name][start] or taken[name][end - 1]:
            cause = f"This {show(name)} span lost to one at least as long that overlaps it."
            fix = "Only spans of different labels can overlap."
            report(start, end, f"overlap ({name})", cause, fix)
            unknown.append((start, end))  # What sticks out of the winner is still no O.
            continue
        else:
            kept.append(Entity(start, end, name))
        for name in names:
            taken[name][start:end] = b"\1" * (end - start)
    record.rejected = list(rejected.difference(entities))
    return sorted(kept), unknown


def _align(doc: Doc, entities: list[Entity]) -> tuple[list[Span], list[Entity]]:
    """Those that cover whole tokens, and the others."""
    spans = {entity: doc.char_span(*entity) for entity in entities}
    whole = [span for span in spans.values() if span is not None]
    return whole, [entity for entity, span in spans.items() if span is None]


def _mark_missing(doc: Doc, ranges: list[tuple[int, int]], entities: list[Span]) -> None:
    doc.set_ents([], missing=list(_unknown_runs(doc, ranges, entities)), default="unmodified")


def _unknown_runs(doc: Doc, ranges: list[tuple[int, int]], entities: list[Span]) -> Iterator[Span]:
    """The tokens that `ranges` touch, less those of entities."""
    is_unknown = bytearray(len(doc))
    for start, end in ranges:
        if (span := doc.char_span(start, end, alignment_mode="expand")) is not None:
            is_unknown[span.start : span.end] = b"\1" * len(span)
    for span in entities:
        is_unknown[span.start : span.end] = bytes(len(span))
    for selected, run in groupby(range(len(doc)), is_unknown.__getitem__):
        if selected:
            indices = list(run)
            yield doc[indices[0] : indices[-1] + 1]


def _report_cuts(
    doc: Doc, unaligned: list[Entity], record: TextRecord, reading: Reading, effect: str
) -> None:
    """Warn of the spans that cut even a word, which no component can mark."""
    if not unaligned:
        return
    words = read_words(doc)
    for start, end, label in unaligned:
        extents = ((words.starts[at], words.ends[at]) for at in range(*words.touching(start, end)))
        if cut := [
            record.text[first:stop] for first, stop in extents if first < start or stop > end
        ]:
            cause = f"The {show(label)} span cuts the word {show_all(cut)}. {effect}"
            fix = "Cover whole words, or give the tokenizer a rule that splits there."
            reading.report(record.place, "cuts-token", cause, fix, record.text[start:end])
