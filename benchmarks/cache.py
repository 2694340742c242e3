"""Frozen features that orders, methods and reruns share, so that each text is encoded once."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from hashlib import blake2b
from pathlib import Path
from unittest.mock import patch

import torch

from spacy_crup.encoding.cache import FrozenText, MemoryCache
from spacy_crup.encoding.encoder import Encoder, Words

_MEMORY_MEGABYTES = 2048
_BUSY_SECONDS = 120


@contextmanager
def sharing_features(folder: Path | None) -> Iterator[None]:
    """Within the block, all encoders share one cache, to predict as well as to train.

    `learn` builds its own encoder, so it is the class that is wrapped. With a `folder`, the cache
    is also kept on disk, where several processes may use it at once.
    """
    run_frozen = Encoder.forward_frozen

    def cached(encoder: Encoder, texts: Sequence[Words], **_: object) -> list[FrozenText]:
        keys = [
            blake2b(ascii([*words]).encode(), key=encoder.fingerprint).digest() for words in texts
        ]
        return store.fetch(keys, texts, partial(run_frozen, encoder))

    store = _FeatureStore(folder)
    with closing(store.database), patch.object(Encoder, run_frozen.__name__, cached):
        yield


class _FeatureStore(MemoryCache):
    def __init__(self, folder: Path | None) -> None:
        super().__init__(_MEMORY_MEGABYTES)
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        self._on_disk = folder is not None
        path = ":memory:" if folder is None else folder / "features.sqlite"
        self.database = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        self.database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, words INTEGER, features BLOB)"
        )

    def get(self, key: bytes) -> FrozenText | None:
        if (text := super().get(key)) is not None:
            return text
        query = "SELECT words, features FROM texts WHERE key = ?"
        if (row := self.database.execute(query, (key,)).fetchone()) is None:
            return None
        text = FrozenText(torch.frombuffer(bytearray(row[1]), dtype=torch.half).view(row[0], -1))
        super().put(key, text)
        return text

    def put(self, key: bytes, text: FrozenText) -> None:
        super().put(key, text)
        # With trained layers, the frozen stage is the cheap part, and memory is enough.
        if self._on_disk and not text.windows:
            row = (key, len(text), text.features.numpy().tobytes())
            self.database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", row)
