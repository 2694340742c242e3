"""Tell one model from another, whatever they are called."""

import hashlib
from pathlib import Path

from spacy.language import Language

from spacy_crup.pipeline.card import CARD


def fingerprint(model: Language | str | Path, nlp: Language) -> str:
    """A hash of `model`, which was loaded as `nlp`.

    Files are preferred, because they read the same in every process. A pipeline that was passed
    as an object may have changed since it was loaded, so its files say nothing.
    """
    folder = None
    if not isinstance(model, Language):
        folder = Path(model) if Path(model).is_dir() else nlp.path
    digest = hashlib.sha256()
    if folder is None:
        digest.update(nlp.config.to_bytes())
        digest.update(nlp.to_bytes(exclude=["strings"]))
        return digest.hexdigest()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "__")) for part in name.parts)
        if path.is_file() and not is_hidden and name != Path(CARD):
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            digest.update(name.as_posix().encode() + content)
    return digest.hexdigest()
