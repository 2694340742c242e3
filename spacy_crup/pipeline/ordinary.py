"""The shipped ordinary text, as weak evidence that a new label is rare."""

from collections.abc import Sequence
from functools import cache

import spacy

from spacy_crup.ordinary import read_ordinary
from spacy_crup.pipeline.gold import Gold


@cache
def ordinary_golds(lang: str) -> Sequence[Gold]:
    """The language's text. A tokenizer of its own keeps it out of the pipeline's strings."""
    passages = read_ordinary(lang, "training")
    return list(map(Gold.raw, spacy.blank(lang).pipe(passages))) if passages else []
