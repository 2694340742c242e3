"""The saved format of a component: a JSON `cfg`, and a `model` that the `cfg` vouches for.

`model` is Thinc's msgpack around safetensors weights. A change to either needs a new
`FORMAT_VERSION`, and code in `saved` that reads the ones before it. A head's description holds the
numbers that its predictions depend on.
"""

import json
import zlib
from itertools import chain
from typing import Any, cast

import srsly
from thinc.api import Model

from spacy_crup.errors import CrupError

FORMAT_VERSION = 4
PARTS = ("cfg", "model")

_ZIP_SIGNATURE = b"PK"


def write_parts(state: dict[str, Any], model: Model) -> dict[str, bytes]:
    weights = model.to_bytes()
    header = {"format_version": FORMAT_VERSION, "model_checksum": zlib.crc32(weights)}
    return {"cfg": json.dumps(header | state, indent=2).encode(), "model": weights}


def read_state(parts: dict[str, bytes], source: str, *, with_model: bool) -> dict[str, Any]:
    """The saved state, once it is shown to be whole and, `with_model`, to belong with that."""
    try:
        state = json.loads(parts["cfg"])
        version = int(state["format_version"])
    except (KeyError, TypeError, ValueError):
        raise damaged(source, "its file `cfg` is missing, cut short or not ours") from None
    if version > FORMAT_VERSION:
        raise CrupError(
            f"{source} was saved in format {version}, and this spacy-crup reads up to "
            f"{FORMAT_VERSION}. Upgrade spacy-crup."
        )
    if with_model and zlib.crc32(parts.get("model", b"")) != state.get("model_checksum"):
        raise damaged(source, "its file `model` is missing, cut short or from another pipeline")
    return state


def read_weights(parts: dict[str, bytes], model: Model, source: str) -> None:
    try:
        shims = chain.from_iterable(_unpack(parts["model"])["shims"])
        weights = [_unpack(shim)["state"] or b"" for shim in shims]
    except (KeyError, TypeError, ValueError):
        raise damaged(source, "its file `model` is missing or cut short") from None
    # spacy-transformers would hand a torch archive to `torch.load`. We never write one.
    if any(data.startswith(_ZIP_SIGNATURE) for data in weights):
        raise damaged(source, "its weights are a pickle, which is never opened")
    try:
        model.from_bytes(parts["model"])
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise mismatched(source) from error


def damaged(source: str, cause: str) -> CrupError:
    return CrupError(f"Cannot load {source}: {cause}. Restore it from an intact copy.")


def mismatched(source: str) -> CrupError:
    return CrupError(
        f"Cannot load {source}: its weights do not fit the model in the pipeline's config.cfg. "
        f"Restore the config that it was saved with."
    )


def _unpack(data: bytes) -> dict[str, Any]:
    return cast(dict[str, Any], srsly.msgpack_loads(data))
