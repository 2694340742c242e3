"""Join shards into the output, one shard in memory at a time where the format allows."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import DocBin

from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra
from spacy_crup.workflow.apply.shards import read_payload, read_summary


class OutputFormat(NamedTuple):
    #: Whether its shards hold DocBins rather than JSON lines.
    as_docs: bool
    join: Callable[[Sequence[Path], Path], None]


def output_format(output: Path) -> OutputFormat:
    match output.suffix.lower():
        case ".jsonl":
            return OutputFormat(as_docs=False, join=_join_json_lines)
        case ".parquet":
            import_extra("pyarrow.parquet", extra="parquet", purpose="Parquet")
            return OutputFormat(as_docs=False, join=_join_parquet)
        case ".spacy":
            return OutputFormat(as_docs=True, join=_join_doc_bin)
        case "":
            return OutputFormat(as_docs=True, join=_join_doc_bin_folder)
    raise CrupError(
        f"Cannot tell which format to write from the name {output}. End it in .jsonl, .parquet or "
        ".spacy, or give it no extension for a folder of .spacy files."
    )


def _join_json_lines(shards: Sequence[Path], output: Path) -> None:
    with output.open("wb") as file:
        file.writelines(map(read_payload, shards))


def _join_doc_bin(shards: Sequence[Path], output: Path) -> None:
    joined = DocBin(store_user_data=True)
    for shard in shards:
        joined.merge(DocBin(store_user_data=True).from_bytes(read_payload(shard)))
    joined.to_disk(output)


def _join_doc_bin_folder(shards: Sequence[Path], output: Path) -> None:
    output.mkdir()
    for number, shard in enumerate(shards):
        (output / f"{number:08}.spacy").write_bytes(read_payload(shard))


def _join_parquet(shards: Sequence[Path], output: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text_ids = any(read_summary(shard).has_text_ids for shard in shards)
    span = {"start": pa.int64(), "end": pa.int64(), "label": pa.string(), "score": pa.float64()}
    origin = {"id": pa.string() if text_ids else pa.int64(), "file": pa.string()}
    spans = pa.list_(pa.struct(span))
    content = {"text": pa.string(), "spans": spans, "error": pa.string(), "nested_spans": spans}
    model = pa.struct(dict.fromkeys(("name", "version", "fingerprint"), pa.string()))
    schema = pa.schema(origin | {"position": pa.int64()} | content | {"model": model})
    with pq.ParquetWriter(output, schema) as writer:
        for shard in shards:
            rows = [json.loads(line) for line in read_payload(shard).splitlines()]
            for row in rows:
                if text_ids and row["id"] is not None:
                    row["id"] = str(row["id"])
            writer.write_table(pa.Table.from_pylist(rows, schema))
