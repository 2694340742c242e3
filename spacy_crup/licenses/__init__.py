"""The licence texts that go with a pipeline: those that we hold, and those in a model's folder."""

from importlib.resources import files
from pathlib import Path

from spacy_crup.folders import stays_inside

#: How the licence files that we write begin.
HEADER = "This file was written by spacy-crup, from the pipeline's meta.json.\n"
_FILE_NAMES = ("LICENSE", "LICENCE", "COPYING", "NOTICE")


def own_text(name: str) -> str:
    return files(__name__).joinpath(f"{name}.txt").read_text("utf-8")


def texts_in(folder: Path) -> str:
    """All the licence files of a model but those that we wrote, whole and each under its name."""
    paths = (path for path in sorted(folder.glob("*")) if path.name.upper().startswith(_FILE_NAMES))
    texts = {
        path.name: path.read_text("utf-8", errors="replace")
        for path in paths
        if path.is_file() and stays_inside(path, folder)
    }
    return "\n".join(
        f"## {name}\n\n{text}" for name, text in texts.items() if not text.startswith(HEADER)
    )
