"""Corrected texts keep their annotation, whatever is learned later.

Weights cannot promise that: a later correction of a similar text moves the same ones. So a label
also keeps a checksum of each corrected text, with the offsets of its mentions. Lengths and offsets
count characters other than whitespace, so that neither spacing nor the tokenizer matters.
"""

from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2s
from itertools import accumulate, pairwise, product

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from spacy_crup.pipeline.decoding import Found, visible_words
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.label_table import LabelTable

# A shorter text could be found from its checksum, by trying all words.
_FEWEST_WORDS = 4
_SENTENCE_ENDS = frozenset(Sentencizer.default_punct_chars)


def record_corrections(
    table: LabelTable, golds: Sequence[Gold], known: Collection[str], *, keep: bool
) -> None:
    """Drop what was said of the `known` labels in these texts, and `keep` what `golds` say."""
    for gold, label in product(golds, known):
        if label in gold.silent_on:
            continue
        key, offsets = _key("".join(gold.words)), _offsets(gold.words)
        own = gold.merged(table.with_children(label), label)
        spans = [[offsets[start], offsets[end]] for start, end, _ in own.entities]
        for other, texts in table.corrected.items():
            if key in texts and _are_rivals(table, label, other):
                texts[key] = [span for span in texts[key] if span not in spans]
        texts = table.corrected.setdefault(label, {})
        texts.pop(key, None)
        if keep and len(gold.words) >= _FEWEST_WORDS and not own.missing:
            texts[key] = spans


def with_corrections(table: LabelTable, doc: Doc, found: Sequence[Found]) -> list[Found]:
    """`found`, with the recorded mentions in place of its own wherever a corrected text stands."""
    words, tokens = visible_words(doc)
    offsets, found = _offsets(words), list(found)
    word_at = {offset: word for word, offset in enumerate(offsets)}
    for first, stop, key in _passages(table, doc, words, tokens):
        inside = range(tokens[first], tokens[stop - 1] + 1)
        for label in (label for label, texts in table.corrected.items() if key in texts):
            indices = table.indices([label])
            index = table.inherited_labels.get(label, indices)[0]
            bounds = [
                [word_at.get(offsets[first] + offset) for offset in span]
                for span in table.corrected[label][key]
            ]
            spans = [(tokens[a], tokens[b - 1] + 1) for a, b in bounds if a is not None and b]
            found = [
                one
                for one in found
                if not (one.label_index in indices and one.start in inside)
                and not (
                    one[:2] in spans and _are_rivals(table, label, table.names[one.label_index])
                )
            ]
            found += [Found(start, end, index, 1.0) for start, end in spans]
    return found


def _are_rivals(table: LabelTable, label: str, other: str) -> bool:
    """Whether the same words cannot have both, as they can a parent and its child."""
    return label not in table.with_children(other) and other not in table.with_children(label)


def _passages(
    table: LabelTable, doc: Doc, words: Sequence[str], tokens: Sequence[int]
) -> Iterator[tuple[int, int, str]]:
    """The bounds and key of each run of sentences or lines that is as long as a corrected text."""
    lengths = {int(key.split(":")[0]) for texts in table.corrected.values() for key in texts}
    cuts = [
        word
        for word, (last, token) in enumerate(pairwise(tokens), 1)
        if words[word - 1] in _SENTENCE_ENDS
        or (token > last + 1 and "\n" in doc[last + 1 : token].text)
    ]
    offsets = _offsets(words)
    cut_at = {offsets[word]: word for word in (0, *cuts, len(words))}
    for offset, first in cut_at.items():
        for stop in filter(None, (cut_at.get(offset + length) for length in lengths)):
            yield first, stop, _key("".join(words[first:stop]))


def _key(text: str) -> str:
    return f"{len(text)}:{blake2s(text.encode(errors='replace'), digest_size=4).hexdigest()}"


def _offsets(words: Sequence[str]) -> list[int]:
    return list(accumulate(map(len, words), initial=0))
