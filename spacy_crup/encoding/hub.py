"""Find a model in a folder or on the Hugging Face hub, and say exactly which one it is."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from huggingface_hub import constants, hf_hub_download, metadata_load
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from yaml import YAMLError

from spacy_crup.encoding.settings import ACCURATE_ENCODER, DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from spacy_crup.errors import CrupError
from spacy_crup.licenses import texts_in


class _Pin(NamedTuple):
    revision: str
    license: str


#: A prior fits only the very weights that it was trained on.
PINNED = {
    DEFAULT_ENCODER: _Pin("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "apache-2.0"),
    ACCURATE_ENCODER: _Pin("e8c3b32edf5434bc2275fc9bab85f82640a19130", "apache-2.0"),
    MULTILINGUAL_ENCODER: _Pin("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "apache-2.0"),
}
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


class Origin(TypedDict):
    """What a component records of its encoder. An empty value is not known."""

    #: The commit on the hub.
    revision: str
    license: str
    license_text: str


@contextmanager
def privately() -> Iterator[None]:
    """Send the hub no telemetry, and do not have its service convert a `.bin` checkpoint."""
    telemetry, conversion = constants.HF_HUB_DISABLE_TELEMETRY, os.environ.get(_NO_CONVERSION)
    constants.HF_HUB_DISABLE_TELEMETRY, os.environ[_NO_CONVERSION] = True, "1"
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry
        os.environ.pop(_NO_CONVERSION, None)
        if conversion is not None:
            os.environ[_NO_CONVERSION] = conversion


def find_revision(name: str) -> str | None:
    """The commit to fetch all of a hub model's files from, or None for a folder."""
    if Path(name).is_dir():
        return None
    if name in PINNED:
        return PINNED[name].revision
    # Anyone may publish under a name such as models/encoder, and the hub would be told the path.
    if not _HUB_NAME.fullmatch(name) or Path(name.partition("/")[0]).exists():
        raise CrupError(
            f"There is no model folder {name}. Check the path. A name that begins with a local "
            f"folder is never looked for on the hub."
        )
    return Path(hf_hub_download(name, "config.json")).parent.name


def find_origin(name: str, revision: str | None) -> Origin:
    """The licence is the one that the model's card states."""
    if revision and name in PINNED:
        return Origin(revision=revision, license=PINNED[name].license, license_text="")
    folder = Path(name)
    if revision:
        folder = Path(hf_hub_download(name, "config.json", revision=revision)).parent
        for file in ("README.md", "LICENSE", "NOTICE"):
            with suppress(EntryNotFoundError, HfHubHTTPError):
                hf_hub_download(name, file, revision=revision)
    card = {}
    with suppress(OSError, ValueError, YAMLError):
        card = metadata_load(folder / "README.md") or {}
    stated = card.get("license_name") or card.get("license") or ""
    stated = " AND ".join(map(str, stated)) if isinstance(stated, list) else str(stated)
    return Origin(revision=revision or "", license=stated, license_text=texts_in(folder))
