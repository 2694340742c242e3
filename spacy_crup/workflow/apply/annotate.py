"""A batch of records in, a shard out: the work that is the same here and on a cluster."""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from spacy_crup.annotations import Entity, confidence, joined, mentions_of
from spacy_crup.corpus.raw import in_pieces
from spacy_crup.corpus.tokenizing import tokenize
from spacy_crup.workflow.apply.records import Record
from spacy_crup.workflow.apply.shards import Shard, ShardSummary
from spacy_crup.workflow.copying import Zone

_Annotated = list[tuple[Record, Doc]]
_FINGERPRINT_DIGITS = 12


def annotate(
    nlp: Language, zone: Zone, batch: Sequence[Record], fingerprint: str, *, as_docs: bool
) -> Shard:
    """One output record for each input record, bad ones included."""
    name, version = f"{nlp.meta['lang']}_{nlp.meta['name']}", str(nlp.meta["version"])
    model = {"name": name, "version": version, "fingerprint": fingerprint[:_FINGERPRINT_DIGITS]}
    # Without the zone, the vocabulary would keep every word of the corpus.
    with zone():
        annotated = _run_isolating_failures(nlp, batch)
        summary = ShardSummary(
            records=len(annotated),
            entities=sum(len(doc.ents) for _, doc in annotated),
            errors=[record.fault for record, _ in annotated if record.error],
            has_text_ids=any(isinstance(record.id, str) for record in batch),
        )
        return Shard(summary, (_as_doc_bin if as_docs else _as_json_lines)(annotated, model))


def _run_isolating_failures(nlp: Language, batch: Sequence[Record]) -> _Annotated:
    """Halve a batch that fails until the record at fault stands alone."""
    try:
        inputs = [_inputs(nlp, record) for record in batch]
        docs = iter(nlp.pipe(chain.from_iterable(inputs)))
        return [
            (record, _joined(nlp, [next(docs) for _ in own]))
            for record, own in zip(batch, inputs, strict=True)
        ]
    except MemoryError:
        raise
    except Exception as error:  # Any component may raise anything.
        if len(batch) == 1:
            cause = f"The pipeline failed with {type(error).__name__}: {error}"
            return [(batch[0]._replace(error=cause), Doc(nlp.vocab))]
    middle = len(batch) // 2
    halves = (batch[:middle], batch[middle:])
    return [pair for half in halves for pair in _run_isolating_failures(nlp, half)]


def _inputs(nlp: Language, record: Record) -> Sequence[Doc]:
    if record.error:
        return []
    if record.tokens is None:
        return [tokenize(nlp, piece) for piece in in_pieces(record.text or "", nlp.max_length)]
    words, spaces = record.tokens
    return [Doc(nlp.vocab, words=words, spaces=spaces)]


def _joined(nlp: Language, pieces: list[Doc]) -> Doc:
    if len(pieces) < 2:
        return pieces[0] if pieces else Doc(nlp.vocab)
    return joined(pieces)


def _origin(record: Record) -> dict[str, Any]:
    origin = {"id": record.id, "file": record.file, "position": record.position}
    return {**origin, "error": record.error} if record.error else origin


def _as_doc_bin(annotated: _Annotated, model: dict[str, str]) -> bytes:
    doc_bin = DocBin(store_user_data=True)
    for record, doc in annotated:
        # Replaced, not updated: transformer pipelines leave their tensors here.
        doc.user_data = {**_origin(record), "model": model}
        doc_bin.add(doc)
    return doc_bin.to_bytes()


def _as_json_lines(annotated: _Annotated, model: dict[str, str]) -> bytes:
    rows = (
        {**_origin(record), "text": record.text, **_spans(record, doc), "model": model}
        for record, doc in annotated
    )
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def _spans(record: Record, doc: Doc) -> dict[str, list[dict[str, Any]] | None]:
    flat = {Entity.of(span): confidence(span) for span in doc.ents}
    nested = {entity: score for entity, score in mentions_of(doc).items() if entity not in flat}
    return {
        key: None if record.error else [one._asdict() | {"score": found[one]} for one in found]
        for key, found in (("spans", flat), ("nested_spans", nested))
    }
