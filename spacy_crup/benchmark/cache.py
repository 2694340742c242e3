"""Frozen features on disk, so that orders, methods and reruns encode each text only once."""

import sqlite3
from pathlib import Path

import torch

from spacy_crup.encoding.cache import FrozenText, MemoryCache

_BUSY_SECONDS = 120


class DiskCache:
    """For `encoding.cache.sharing`. Several processes may use one folder at once."""

    def __init__(self, folder: Path, *, memory_megabytes: int = 2048) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._memory = MemoryCache(memory_megabytes)
        self._database = sqlite3.connect(
            folder / "features.sqlite", timeout=_BUSY_SECONDS, isolation_level=None
        )
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, words INTEGER, features BLOB)"
        )

    def get(self, key: bytes) -> FrozenText | None:
        if (text := self._memory.get(key)) is not None:
            return text
        query = "SELECT words, features FROM texts WHERE key = ?"
        if (row := self._database.execute(query, (key,)).fetchone()) is None:
            return None
        text = FrozenText(torch.frombuffer(bytearray(row[1]), dtype=torch.half).view(row[0], -1))
        self._memory.put(key, text)
        return text

    def put(self, key: bytes, text: FrozenText) -> None:
        self._memory.put(key, text)
        # With trained layers, the frozen stage is the cheap part, and memory is enough.
        if not text.windows:
            row = (key, len(text), text.features.numpy().tobytes())
            self._database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", row)
