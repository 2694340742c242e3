"""Split tokens in place, and keep all else that the doc holds on its characters."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy
from spacy.tokens import Doc, Span, SpanGroup, Token

from spacy_crup.annotations import AnchoredGroup

_INSIDE = 1
_ATTRIBUTES = [
    *("NORM", "LEMMA", "TAG", "POS", "MORPH", "DEP"),
    *("ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"),
]
#: What `Doc.__init__` resets besides the tokens, the tensor and the span groups.
_FIELDS = (
    *("cats", "sentiment", "user_data", "has_unknown_spaces", "noun_chunks_iterator"),
    *("user_hooks", "user_span_hooks", "user_token_hooks"),
)

#: The text of a new token, and whether a space follows it.
Part = tuple[str, bool]


def split_tokens(doc: Doc, offsets: Iterable[int]) -> None:
    """Make each of these character offsets the edge of a token.

    The part with the most letters and digits takes the token's place in the tree, and the others
    depend on it. As after any retokenizing, a `Token` or `Span` taken earlier is out of date.
    """
    parts = {index: _parts(doc[index], cuts) for index, cuts in _cuts(doc, offsets).items()}
    if not parts:
        return
    counts = numpy.ones(len(doc), dtype=int)
    counts[list(parts)] = [len(each) for each in parts.values()]
    # By old index, where a token's first part and its main part will be.
    firsts = numpy.concatenate([[0], counts.cumsum()])
    mains = firsts[:-1].copy()
    for index, each in parts.items():
        mains[index] += numpy.argmax([sum(map(str.isalnum, text)) for text, _ in each])
    origins = numpy.arange(len(doc)).repeat(counts)

    groups = _moved_groups(doc, firsts.tolist())
    columns = {name: doc.to_array(name)[origins] for name in _ATTRIBUTES}
    is_later = numpy.diff(origins, prepend=-1) == 0
    columns["ENT_IOB"][is_later & (columns["ENT_TYPE"] != 0)] = _INSIDE
    columns["NORM"][counts[origins] > 1] = 0
    heads = numpy.where(columns["DEP"], mains[origins], numpy.arange(len(origins)))
    heads[mains] = mains[doc.to_array("HEAD").astype(int) + numpy.arange(len(doc))]
    sentence_starts = numpy.full(len(origins), -int(doc.has_annotation("SENT_START")))
    sentence_starts[firsts[:-1]] = doc.to_array("SENT_START").astype(int)
    tensor = doc.tensor[origins] if len(doc.tensor) == len(doc) else doc.tensor

    _replace_tokens(doc, parts)
    doc.tensor = tensor
    _write(doc, columns | {"HEAD": heads - numpy.arange(len(doc))})
    # Apart from the heads, from which spaCy would derive sentences anew.
    _write(doc, {"SENT_START": sentence_starts})
    for index in parts:
        for at in range(firsts[index], firsts[index + 1]):
            _describe_part(doc[at], is_main=at == mains[index])
    for key, spans in groups.items():
        old = doc.spans[key]
        kind = AnchoredGroup if isinstance(old, AnchoredGroup) else SpanGroup
        moved = [Span(doc, **span) for span in spans]
        doc.spans[key] = kind(doc, name=old.name, spans=moved, attrs=old.attrs)


def _cuts(doc: Doc, offsets: Iterable[int]) -> dict[int, list[int]]:
    """By token index, the offsets that lie inside the token, counted from its start."""
    cuts: dict[int, list[int]] = defaultdict(list)
    if (offsets := list(offsets)) and len(doc):
        starts, lengths = doc.to_array(["IDX", "LENGTH"]).astype(int).T
        for offset, index in zip(offsets, starts.searchsorted(offsets, "right") - 1, strict=True):
            if 0 < offset - starts[index] < lengths[index]:
                cuts[int(index)].append(int(offset - starts[index]))
    return cuts


def _parts(token: Token, cuts: list[int]) -> list[Part]:
    # A merged token may hold spaces. One at a cut becomes the space after the part before it.
    text = token.text
    starts = sorted({0, *(cut + (text[cut] == " " and cut + 1 < len(text)) for cut in cuts)})
    pieces = [text[start:end] for start, end in pairwise(starts)]
    parts = [(one[:-1], True) if one[1:].endswith(" ") else (one, False) for one in pieces]
    return [*parts, (text[starts[-1] :], bool(token.whitespace_))]


def _moved_groups(doc: Doc, firsts: list[int]) -> dict[str, list[dict[str, Any]]]:
    """By group, the arguments that make its spans on the new tokens."""
    groups = {}
    for key, group in doc.spans.items():
        with suppress(IndexError):  # An earlier merge has left this group beyond the doc's end.
            groups[key] = [
                {"start": firsts[span.start], "end": firsts[span.end]}
                | {"label": span.label, "kb_id": span.kb_id, "span_id": span.id}
                for span in group
            ]
    return groups


def _replace_tokens(doc: Doc, parts: dict[int, list[Part]]) -> None:
    # spaCy's retokenizer walks the whole doc for each split, and adds stray rows to the tensor.
    old = enumerate(doc.to_array(["ORTH", "SPACY"]).tolist())
    new = [part for index, whole in old for part in parts.get(index, [whole])]
    fields, groups, memory = {name: getattr(doc, name) for name in _FIELDS}, doc.spans, doc.mem
    Doc.__init__(doc, doc.vocab, [word for word, _ in new], [bool(space) for _, space in new])
    doc.spans.update(groups)
    doc.mem.refs.append(memory)  # A `Token` that someone still holds points into it.
    for name, value in fields.items():
        setattr(doc, name, value)


def _write(doc: Doc, columns: dict[str, numpy.ndarray]) -> None:
    rows: Any = numpy.column_stack([column.astype("uint64") for column in columns.values()])
    doc.from_array(list(columns), rows)


def _describe_part(part: Token, *, is_main: bool) -> None:
    """Correct what a part has inherited from the whole token."""
    if part.lemma:
        part.lemma = part.orth
    if part.dep and not is_main:
        part.dep_ = "punct" if part.is_punct else "dep"
    if part.pos and (part.is_punct or part.is_space):
        part.pos_ = "PUNCT" if part.is_punct else "SPACE"
