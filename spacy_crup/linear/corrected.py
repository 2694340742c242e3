"""Corrected texts keep their annotation, whatever is learned later.

Weights cannot promise that: a later correction of a similar text moves the same ones. So a label
also keeps a checksum of each corrected text, with the offsets of its mentions. Lengths and offsets
count characters other than whitespace, so that neither spacing nor the tokenizer matters.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import blake2s
from itertools import product

from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.pipeline.decoding import Found
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.pipeline.trace import Decision, Outcome, is_tracing, record, record_correction
from spacy_crup.words import ends_sentence

# A shorter text could be found from its checksum, by trying all words.
_FEWEST_WORDS = 4


def record_corrections(
    table: LabelTable, golds: Sequence[Gold], known: Collection[str], *, keep: bool
) -> None:
    """Drop what was said of the `known` labels in these texts, and `keep` what `golds` say."""
    for gold, label in product(golds, known):
        if label in gold.silent_on:
            continue
        key, offsets = _key("".join(gold.text.split())), gold.offsets
        own = gold.merged(table.with_children(label), label)
        spans = [[offsets[start], offsets[end]] for start, end, _ in own.entities]
        for other, texts in table.corrected.items():
            if key in texts and _are_rivals(table, label, other):
                texts[key] = [span for span in texts[key] if span not in spans]
        texts = table.corrected.setdefault(label, {})
        texts.pop(key, None)
        if keep and len(gold.words) >= _FEWEST_WORDS and not own.missing:
            texts[key] = spans


def with_corrections(
    table: LabelTable, docs: Iterable[Doc], found: Iterable[Sequence[Found]]
) -> Iterator[list[Found]]:
    """`found`, with the recorded mentions in place of its own wherever a corrected text stands."""
    lengths = {int(key.split(":")[0]) for texts in table.corrected.values() for key in texts}
    for doc, own in zip(docs, map(list, found), strict=True):
        for places, key in _passages(doc, lengths):
            for label, texts in table.corrected.items():
                if key in texts:
                    spans = [(places[start], places[end - 1] + 1) for start, end in texts[key]]
                    passage = range(places[0], places[-1] + 1)
                    earlier, own = own, _overruled(table, own, label, spans, passage)
                    if is_tracing():
                        record_correction(doc, label, passage)
                        _record_changes(doc, table, earlier, own)
        yield own


def _record_changes(
    doc: Doc, table: LabelTable, earlier: Sequence[Found], later: Sequence[Found]
) -> None:
    changes = [(Outcome.NOT_IN_CORRECTED_TEXT, one) for one in earlier if one not in later]
    changes += [(Outcome.IN_CORRECTED_TEXT, one) for one in later if one not in earlier]
    for outcome, (start, end, index, confidence) in changes:
        if label := table.shown[index]:
            record(doc, Decision(outcome, Entity(start, end, label), confidence))


def _overruled(
    table: LabelTable,
    found: Sequence[Found],
    label: str,
    spans: Sequence[tuple[int, int]],
    passage: range,
) -> list[Found]:
    indices = table.indices([label])
    index = table.inherited_labels.get(label, indices)[0]
    kept = [
        one
        for one in found
        if not (one.label_index in indices and one.start in passage)
        and not (one[:2] in spans and _are_rivals(table, label, table.names[one.label_index]))
    ]
    return kept + [Found(start, end, index, 1.0) for start, end in spans]


def _are_rivals(table: LabelTable, label: str, other: str) -> bool:
    """Whether the same words cannot have both, as they can a parent and its child."""
    return label not in table.with_children(other) and other not in table.with_children(label)


def _passages(doc: Doc, lengths: Collection[int]) -> Iterator[tuple[list[int], str]]:
    """Each run of sentences or lines of one of these lengths: its characters' offsets, and key."""
    text = doc.text
    places = [place for place, character in enumerate(text) if not character.isspace()]
    visible = "".join(text.split())
    ends = [one.idx + len(one) for one in doc if ends_sentence(one.text) or "\n" in one.text]
    cuts = {0, len(places), *(bisect_left(places, end) for end in ends)}
    for start, length in product(sorted(cuts), lengths):
        if start + length in cuts:
            yield places[start : start + length], _key(visible[start : start + length])


def _key(text: str) -> str:
    return f"{len(text)}:{blake2s(text.encode(errors='replace'), digest_size=4).hexdigest()}"
