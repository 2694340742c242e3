"""The folder of a session's model, which each save replaces if nobody else has touched it."""

from hashlib import blake2b
from pathlib import Path

from spacy.language import Language

from spacy_crup.output import require_new_output, staged


def fingerprint(folder: Path) -> str:
    """It changes with the pipeline's meta, and when any file comes, goes or changes its size."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    sizes = [(path.relative_to(folder).as_posix(), path.stat().st_size) for path in files]
    meta = [path.read_bytes() for path in files if path == folder / "meta.json"]
    return blake2b(repr((sizes, meta)).encode(), digest_size=8).hexdigest()


def require_own_or_new(output: Path, saved: str) -> None:
    """`saved` is the fingerprint from the last save, if there was one."""
    if not saved or fingerprint(output) != saved:
        require_new_output(output)


def save_over(nlp: Language, output: Path, saved: str) -> str:
    """Return the new fingerprint."""
    with staged(output, overwrite=False) as scratch:
        nlp.to_disk(scratch)
        if fingerprint(output) == saved:
            output.rename(scratch.with_name(f"{scratch.name}.earlier"))
    return fingerprint(output)
