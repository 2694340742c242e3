"""Parquet files, as rows."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from spacy_crup.corpus.detection import BinaryFormat, Rows
from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.sources import ByteSource
from spacy_crup.extras import import_extra


def _find(source: ByteSource, reading: Reading) -> Rows | None:
    # The fifth byte opens a Thrift structure, and tells the file from text that starts "PAR1".
    if source.head(5) != b"PAR1\x15":
        return None
    return Rows(lambda: _rows(source), _class_names(source))


def _rows(source: ByteSource) -> Iterator[tuple[Place, Any]]:
    with _open(source) as file:
        batches = file.iter_batches(batch_size=256, use_threads=False)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield Place(source.name, record=number), row


def _class_names(source: ByteSource) -> dict[str, list[str]]:
    """The names of each column's integers, as the `datasets` library stores them."""
    with _open(source) as file:
        metadata = file.schema_arrow.metadata or {}
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        items = {
            column: feature[0] if isinstance(feature, list) else feature.get("feature", {})
            for column, feature in features.items()
        }
        return {column: list(map(str, item.get("names", []))) for column, item in items.items()}
    except (LookupError, ValueError, TypeError, AttributeError):
        return {}  # The reader asks for the names if it turns out to need them.


@contextmanager
def _open(source: ByteSource) -> Iterator[Any]:
    needed = partial(import_extra, extra="parquet", purpose=f"{source.name}: Reading Parquet")
    pyarrow, parquet = needed("pyarrow"), needed("pyarrow.parquet")
    with source.open() as stream:
        try:
            file = parquet.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            source.check_unpacked_size(sum(group.total_byte_size for group in groups))
            yield file
        except pyarrow.ArrowException as error:
            raise source.place.error(f"The Parquet file is damaged ({error}).") from error


FORMAT = BinaryFormat("", _find)
