"""Open any BASE as a spaCy pipeline."""

from pathlib import Path

import spacy
from spacy.language import Language

from spacy_crup.errors import CrupError


def load(base: str | Path) -> Language:
    try:
        return spacy.load(base)
    except OSError as error:
        raise CrupError(f"Cannot open {base}: {error}") from error


def use_gpu(gpu_id: int) -> None:
    """Put pipelines that are loaded from now on onto GPU `gpu_id`; -1 keeps the CPU."""
    if gpu_id >= 0:
        spacy.require_gpu(gpu_id)
