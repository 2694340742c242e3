"""Open a pipeline's folder as `spacy.load` does, but let nothing in it reach outside it."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy
import srsly
from spacy.language import Language
from spacy.util import get_model_meta, load_config, load_model_from_config
from thinc.api import Model

from spacy_crup.errors import CrupError
from spacy_crup.folders import stays_inside

#: Settings that read files or run code, and callbacks that load another pipeline.
_REACHING_KEYS = ("@readers", "trust_remote_code")
_REACHING_CALLBACKS = ("spacy.copy_from_base_model.", "spacy_crup.extend_base.")
#: By the name or the extension that spaCy gives its files.
_READERS: dict[str, Callable[[Path], Any]] = {
    **dict.fromkeys((".json", "cfg", "vectors.cfg"), srsly.read_json),
    **dict.fromkeys(
        (".bin", "tokenizer", "model", "moves", "patterns", "key2row"), srsly.read_msgpack
    ),
    ".jsonl": lambda path: list(srsly.read_jsonl(path)),
    "vectors": numpy.load,
}


def open_folder(folder: Path) -> Language:
    for path in folder.rglob("*"):
        if not stays_inside(path, folder):
            raise CrupError(
                f"{path} is a link that leads out of the pipeline's folder. If you trust it, put "
                f"a copy of what it points to in its place."
            )
    meta, path = get_model_meta(folder), folder / "config.cfg"
    try:
        config = load_config(path)
        if reach := next(_reaches(config.interpolate()), None):
            raise CrupError(f"{path} reaches outside the pipeline's folder, by {reach}.")
        nlp = load_model_from_config(config, meta=meta)
    except CrupError:
        raise
    except Exception as error:  # Any registered function may fail, in its own way.
        raise CrupError(f"Cannot build a pipeline from {path}: {str(error).strip()}") from error
    for name, component in nlp.components:
        model = getattr(component, "model", None)
        if isinstance(model, Model) and any(node.shims for node in model.walk()):
            from spacy_crup.pipeline.shim import confine  # It imports transformers.

            confine(model)
            # spacy-transformers would open that by its files' own settings.
            if (weights := folder / name / "model").is_dir():
                raise CrupError(f"{weights} is a folder, so it cannot be opened safely.")
    return nlp.from_disk(folder)


def find_damaged_file(folder: Path) -> Path | None:
    """The first that does not parse. spaCy's errors do not say which file it was reading."""
    for path in sorted(folder.rglob("*")):
        read = _READERS.get(path.name) or _READERS.get(path.suffix)
        if read and path.is_file():
            try:
                read(path)
            except (ValueError, EOFError):
                return path
    return None


def _reaches(config: Mapping[str, Any]) -> Iterator[str]:
    for name, component in config["components"].items():
        # A component is read from, and saved to, the path that its name gives.
        if PureWindowsPath(name).name != name or name == "..":
            yield f"the component name '{name}'"
        if "source" in component:
            yield f"the source of '{name}'"
    for section in ("nlp", "components"):
        yield from _reaching_settings(config[section])


def _reaching_settings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (key for key in _REACHING_KEYS if value.get(key))
        if str(callback := value.get("@callbacks")).startswith(_REACHING_CALLBACKS):
            yield str(callback)
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _reaching_settings(inner)
