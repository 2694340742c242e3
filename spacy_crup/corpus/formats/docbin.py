"""spaCy's `.spacy` files."""

import zlib
from collections.abc import Iterator

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_crup.annotations import (
    REJECTED_KEY,
    Entity,
    entities_of,
    gold_spans,
    rejected_entities,
    unknown_tokens,
    unsought_labels,
)
from spacy_crup.corpus.detection import BinaryFormat
from spacy_crup.corpus.keys import several_spans_keys
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.sources import CHUNK_BYTES, ByteSource


def matches(source: ByteSource) -> bool:
    try:
        start = zlib.decompressobj().decompress(source.head(4096), 64)
    except zlib.error:
        return False
    return b"version" in start or b"attrs" in start


def _find(source: ByteSource, reading: Reading) -> Iterator[TextRecord] | None:
    return _read(source, reading) if matches(source) else None


def _read(source: ByteSource, reading: Reading) -> Iterator[TextRecord]:
    if not (reading.allow_raw or reading.options.spans_key):
        _check_span_groups(source)
    for number, doc in enumerate(read_docs(source), 1):
        yield record_of(doc, Place(source.name, record=number), reading)


def record_of(doc: Doc, place: Place, reading: Reading) -> TextRecord:
    record = TextRecord(place, doc.text, Coverage.RAW, words=[token.text for token in doc])
    if doc.has_unknown_spaces:
        record.text = record.text.removesuffix(" ")
    else:
        record.spaces = [bool(token.whitespace_) for token in doc]
    if not reading.texts_only:
        _annotate(record, doc, reading.options.spans_key)
    return record


def _check_span_groups(source: ByteSource) -> None:
    """Span groups are read only on request, so say so if they are all that the file has."""
    groups: dict[str, None] = {}
    for doc in read_docs(source):
        if doc.has_annotation("ENT_IOB") or entities_of(doc) or REJECTED_KEY in doc.spans:
            return
        groups |= {key: None for key, group in doc.spans.items() if group}
    if groups:
        raise several_spans_keys(groups, "span groups", source.place)


def _annotate(record: TextRecord, doc: Doc, key: str | None) -> None:
    if key is None:
        entities = entities_of(doc)
        record.rejected = [one for one in rejected_entities(doc) if one.start < one.end]
        record.unsought = unsought_labels(doc)
        if not (entities or record.rejected or doc.has_annotation("ENT_IOB")):
            return
        # A group that stands in for `doc.ents` is complete, as it is for spaCy's `spancat`.
        if doc.has_annotation("ENT_IOB") or not gold_spans(doc):
            record.unknown = [(one.idx, one.idx + len(one)) for one in unknown_tokens(doc)]
    elif key in doc.spans:
        entities = _group(doc, key)
    else:
        raise record.place.error(
            f"--spans-key {show(key)} is no span group. The doc has: {show_all(doc.spans)}."
        )
    record.coverage = Coverage.COMPLETE
    record.entities = entities


def _group(doc: Doc, key: str) -> list[Entity]:
    spans = doc.spans.get(key, [])
    return [Entity(span.start_char, span.end_char, span.label_) for span in spans if len(span)]


def read_docs(source: ByteSource) -> Iterator[Doc]:
    """The format is one compressed block, so only the making of docs can stream."""
    packed = b"".join(source.chunks())
    try:
        _check_unpacked_size(packed, source)
    except zlib.error as error:
        raise source.place.error(f"The .spacy file is damaged ({error}).") from error
    try:
        yield from DocBin().from_bytes(packed).get_docs(Vocab())
    except (ValueError, KeyError, TypeError, IndexError, AssertionError) as error:
        raise source.place.error("The .spacy file is damaged or cut short.") from error


def _check_unpacked_size(packed: bytes, source: ByteSource) -> None:
    unpacker, size = zlib.decompressobj(), 0
    step = CHUNK_BYTES // 64  # Deflate expands a thousandfold at most.
    for start in range(0, len(packed), step):
        size += len(unpacker.decompress(packed[start : start + step]))
        source.check_unpacked_size(size)
    if unpacker.unused_data:
        raise source.place.error(
            "More data follows the first DocBin. Pass .spacy files one by one, not joined."
        )


FORMAT = BinaryFormat("spaCy (.spacy)", _find)
