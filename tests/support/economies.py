"""Work that every test would repeat, done once. None of this changes a result by a bit."""

import ctypes
import hashlib
import platform
from collections import OrderedDict
from functools import cache
from unittest.mock import patch

# The options of glibc's `mallopt`.
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_REMEMBERED_BYTES = 400 * 2**20
_FEWEST_WORDS = 1000


def keep_freed_memory():
    """By default, glibc hands each large tensor's pages back, and must fault them in anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**30)


def entry_points_listed_once():
    """spaCy's registries search all installed entry points for every name, and every message."""
    from catalogue import Registry

    return patch.object(Registry, "_get_entry_points", cache(Registry._get_entry_points))


def checksums_stretched_once():
    """A lesson's checksum is slow by design, and most tests teach the same toy sentences."""
    return patch.object(hashlib, "scrypt", cache(hashlib.scrypt))


def ordinary_text_encoded_once():
    """Equal encoders share what they make of the same large batch of the shipped training text."""
    from spacy_crup.encoding.transformer import TransformerEncoder

    run, remembered = TransformerEncoder._run_frozen, OrderedDict()

    def run_once(encoder, texts):
        batch = tuple(map(tuple, texts))
        is_large = sum(map(len, batch)) >= _FEWEST_WORDS
        if not (is_large and encoder.device.type == "cpu" and _shipped().issuperset(batch)):
            return run(encoder, texts)
        key = (_identity(encoder), batch)
        remembered[key] = found = remembered.pop(key, None) or run(encoder, texts)
        while sum(map(_size, remembered.values())) > _REMEMBERED_BYTES:
            remembered.popitem(last=False)
        return list(found)

    return patch.object(TransformerEncoder, "_run_frozen", run_once)


@cache
def _shipped():
    from spacy_crup.pipeline.ordinary import ordinary_golds

    return {tuple(gold.words) for gold in ordinary_golds("en")}


def _identity(encoder):
    """Beyond `fingerprint`, all else that a fault in loading could change."""
    modules = tuple((type(one), getattr(one, "eps", None)) for one in encoder.lower.modules())
    return encoder.fingerprint, repr(encoder.settings), modules


def _size(texts):
    return sum(one.nbytes for text in texts for one in (text.features, *text.boundaries))
