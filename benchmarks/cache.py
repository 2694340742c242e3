"""Frozen features that orders, methods and reruns share, so that each text is encoded once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from hashlib import blake2b
from pathlib import Path
from unittest.mock import patch

import diskcache
import safetensors.torch
from torch import Tensor

from spacy_crup.encoding.cache import FrozenText, MemoryCache
from spacy_crup.encoding.encoder import Encoder, Words
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.prior.scores import Design, LinearScores

_MEMORY_MEGABYTES = 2048
_DESIGN_WORDS = 100_000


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

    with _open(folder) if folder else nullcontext() as disk:
        store = MemoryCache(_MEMORY_MEGABYTES) if disk is None else _FeatureStore(disk)
        with patch.object(Encoder, run_frozen.__name__, cached):
            yield


@contextmanager
def sharing_designs() -> Iterator[None]:
    """Within the block, the prior reads a recent batch once. All pipelines must have one prior."""
    read, recent = LinearScores.read, dict[bytes, Design]()

    def cached(scores: LinearScores, features: Tensor, layout: RaggedLayout) -> Design:
        if scores.prior is None:
            return read(scores, features, layout)
        key = blake2b(features.sum(dim=1).cpu().numpy().tobytes()).digest()
        recent[key] = design = recent.pop(key, None) or read(scores, features, layout)
        while sum(len(one.features) for one in recent.values()) > _DESIGN_WORDS:
            del recent[next(iter(recent))]
        return design

    with patch.object(LinearScores, read.__name__, cached):
        yield


def _open(folder: Path) -> diskcache.Cache:
    # By default it would keep only a gigabyte, and make a file for nearly every text.
    return diskcache.Cache(folder, eviction_policy="none", disk_min_file_size=2**24)


class _FeatureStore(MemoryCache):
    """Keys and values are bytes, which diskcache does not pickle."""

    def __init__(self, disk: diskcache.Cache) -> None:
        super().__init__(_MEMORY_MEGABYTES)
        self._disk = disk

    def get(self, key: bytes) -> FrozenText | None:
        if (text := super().get(key)) is None and (saved := self._disk.get(key)) is not None:
            text = FrozenText(safetensors.torch.load(saved)["features"])
            super().put(key, text)
        return text

    def put(self, key: bytes, text: FrozenText) -> None:
        super().put(key, text)
        # With trained layers, the frozen stage is the cheap part, and memory is enough.
        if not text.windows:
            self._disk[key] = safetensors.torch.save({"features": text.features.contiguous()})
