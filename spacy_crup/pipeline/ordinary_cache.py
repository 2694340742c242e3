"""The shipped texts' features, kept on disk, since they take longer than all else in a small task.

Only the package's own texts may come here: features give their words away.
"""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import safetensors.torch
import torch
from huggingface_hub import constants
from safetensors import SafetensorError

from spacy_crup.encoding.cache import FrozenText, key_of
from spacy_crup.encoding.encoder import Words
from spacy_crup.encoding.hub import PINNED
from spacy_crup.errors import CrupError
from spacy_crup.output import staged
from spacy_crup.pipeline.meta import PACKAGE
from spacy_crup.pipeline.model import EncoderModel


def preload(model: EncoderModel, shipped: Sequence[Words]) -> None:
    """Put the texts into the encoder's cache, from the file that the first such call wrote."""
    encoder, keys = model.encoder, list(map(key_of, shipped))
    # Any other encoder may be one of many that a user trains, and each would leave a file.
    if model.source not in PINNED or encoder.upper is not None or all(map(encoder.cache.get, keys)):
        return
    maker = f"{version(PACKAGE)} {encoder.device.type}".encode() + encoder.fingerprint
    path = Path(constants.HF_ASSETS_CACHE, PACKAGE, sha256(maker + b"".join(keys)).hexdigest())
    try:
        features = safetensors.torch.load(path.read_bytes())["features"]
    except (OSError, SafetensorError):
        features = torch.cat([text.compact().features for text in encoder.forward_frozen(shipped)])
        # Where nothing can be written, the texts are encoded again next time.
        with suppress(OSError, CrupError), staged(path) as scratch:
            scratch.write_bytes(safetensors.torch.save({"features": features}))
    for key, rows in zip(keys, features.split(list(map(len, shipped))), strict=True):
        encoder.cache.put(key, FrozenText(rows))
