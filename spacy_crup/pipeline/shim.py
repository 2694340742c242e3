"""Load a saved Hugging Face model from its weights and its tokenizer.json, and from nothing else.

spacy-transformers writes the saved tokenizer's files under their saved names, and hands saved
arguments and settings to transformers, where they can name any file, hub model or code.
"""

import json
import re
from typing import Any, Self, cast

import srsly
from spacy_transformers.layers.hf_shim import HFShim
from thinc.api import Model
from transformers import TokenizersBackend

from spacy_crup.errors import CrupError

_TOKENIZER, _SETTINGS = "tokenizer.json", "tokenizer_config.json"
_KEPT_SETTINGS = re.compile(
    r"(bos|eos|unk|sep|pad|cls|mask)_token|(padding|truncation)_side|model_(max_length|input_names)"
)
#: The keys of a model's config that name code, kernels, other models or other files.
_REACHING_KEYS = re.compile(r"auto_map|configuration_files|implementation|backbone")


class ConfinedShim(HFShim):
    def from_bytes(self, bytes_data: bytes) -> Self:
        saved = cast(dict[str, Any], srsly.msgpack_loads(bytes_data))
        if saved["config"]:
            saved["config"] = _without_reach(saved["config"])
            saved["tokenizer"] = _tokenizer_files(saved["tokenizer"])
        else:
            saved |= {"_init_tokenizer_config": {}, "_init_transformer_config": {}}
        self.tokenizer_cls = TokenizersBackend
        return super().from_bytes(srsly.msgpack_dumps(saved))


def confine(model: Model) -> Model:
    """Have each Hugging Face model within `model` load safely."""
    for node in model.walk():
        for shim in node.shims:
            if type(shim) is HFShim:
                shim.__class__ = ConfinedShim
    return model


def _without_reach(config: dict[Any, Any]) -> dict[Any, Any]:
    return {
        key: _without_reach(value) if isinstance(value, dict) and key != "label2id" else value
        for key, value in config.items()
        if not _REACHING_KEYS.search(str(key))
    }


def _tokenizer_files(saved: dict[str, bytes]) -> dict[str, bytes]:
    if _TOKENIZER not in saved:
        raise CrupError(f"A saved transformer has no {_TOKENIZER}, so it cannot be opened safely.")
    settings = json.loads(saved.get(_SETTINGS, b"{}"))
    kept = {key: value for key, value in settings.items() if _KEPT_SETTINGS.fullmatch(key)}
    return {_TOKENIZER: saved[_TOKENIZER], _SETTINGS: json.dumps(kept).encode()}
