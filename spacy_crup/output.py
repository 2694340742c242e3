"""Outputs that are either absent or whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from spacy_crup.errors import CrupError

_IN_EVERY_PIPELINE = ("config.cfg", "meta.json", "vocab")


def require_new_output(path: Path) -> None:
    """Fail, before any work is done, unless `path` can be created without losing anything."""
    if _is_taken(path):
        raise CrupError(f"{path} already exists. Choose another output, or remove it first.")
    require_writable(path)


def require_outside(path: Path | None, *models: str | Path | None) -> None:
    """Each of `models` is a folder or a name."""
    for model in filter(None, models):
        if path and Path(model).is_dir() and path.resolve().is_relative_to(Path(model).resolve()):
            raise CrupError(f"{path} lies inside {model}, which must stay as it is.")


def require_writable(path: Path) -> None:
    # `spacy package` ships all that lies in a pipeline's folder, and outputs quote the user's text.
    for folder in path.resolve().parents:
        if all((folder / name).exists() for name in _IN_EVERY_PIPELINE):
            raise CrupError(f"{path} lies inside the pipeline {folder}, which must stay as it is.")
    ancestor = next(parent for parent in path.absolute().parents if parent.exists())
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK | os.X_OK):
        raise CrupError(f"Cannot create {path}: {ancestor} is not a writable folder.")


@contextmanager
def staged(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `path` if the block succeeds.

    Without `overwrite`, whatever is at `path` by then stays, and an error says where the result is.
    """
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", suffix=".partial", dir=path.parent))
    result = scratch / path.name
    try:
        yield result
        if not overwrite and _is_taken(path):
            others = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
            other = next(other for other in others if not os.path.lexists(other))
            result.replace(other)
            raise CrupError(f"{path} appeared meanwhile and was kept. The result is in {other}.")
        if path.is_dir():
            path.rmdir()  # Only an empty one goes, which Windows would not rename over.
        result.replace(path)
    except OSError as error:
        raise CrupError(f"Could not write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_taken(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir())))
