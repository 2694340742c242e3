"""Finished batches on disk, which let an interrupted run go on where it stopped."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple

from spacy_crup.output import staged
from spacy_crup.workflow.apply.records import Record

#: Raise this when a shard's content changes, so that older shards are not reused.
_FORMAT_VERSION = 3


class ShardSummary(NamedTuple):
    records: int
    entities: int
    #: One message for each bad record.
    errors: list[str]
    #: Parquet needs to know the type of the ids before it sees the first.
    has_text_ids: bool


class Shard(NamedTuple):
    summary: ShardSummary
    #: A DocBin or JSON lines.
    payload: bytes


class ShardFolder:
    """Shards named by a hash of all that went into them: only identical work is ever skipped."""

    def __init__(self, output: Path, *, model_fingerprint: str, as_docs: bool) -> None:
        self.path = Path(f"{output.absolute()}.shards")
        self._settings = [_FORMAT_VERSION, model_fingerprint, as_docs]

    def path_for(self, batch: Sequence[Record]) -> Path:
        digest = hashlib.sha256(json.dumps([self._settings, batch]).encode()).hexdigest()
        return self.path / f"{digest}.shard"

    def remove(self) -> None:
        """Delete the shards, those of earlier runs too, but nothing else."""
        for shard in self.path.glob("*.shard"):
            shard.unlink()
        for leftover in self.path.glob(".*.shard.*.partial"):
            rmtree(leftover)
        with suppress(OSError):
            self.path.rmdir()


def write_shard(path: Path, shard: Shard) -> None:
    with staged(path) as scratch, scratch.open("wb") as file:
        file.write(json.dumps(shard.summary).encode() + b"\n" + shard.payload)
        # A rerun trusts the name, so the content must reach the disk before the name does.
        file.flush()
        os.fsync(file.fileno())


def read_summary(path: Path) -> ShardSummary:
    with path.open("rb") as file:
        return ShardSummary(*json.loads(file.readline()))


def read_payload(path: Path) -> bytes:
    return path.read_bytes().partition(b"\n")[2]
