"""The forms in which the Python calls accept annotated data."""

from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_crup.corpus import Corpus, ReadOptions, corpus_from_docs, read_corpus
from spacy_crup.errors import CrupError

Data = str | Path | Iterable[str | Path] | Iterable[Example] | Iterable[Doc]


def as_corpus(
    data: Data, nlp: Language, options: ReadOptions | None = None, *, allow_raw: bool = False
) -> Corpus:
    """Gold docs and their problems, from one or more paths, or from Examples or Docs."""
    items = [data] if isinstance(data, str | Path | Example | Doc) else list(data)
    if not items:
        raise CrupError("The data is empty. Pass a path, or at least one Example.")
    paths = [item for item in items if isinstance(item, str | Path)]
    if len(paths) == len(items):
        return read_corpus(paths, nlp, options, allow_raw=allow_raw)
    docs = [item.reference if isinstance(item, Example) else item for item in items]
    if strays := [doc for doc in docs if not isinstance(doc, Doc)]:
        raise CrupError(
            f"Expected only paths, or only Examples or Docs, but found a "
            f"{type(strays[0]).__name__} in the data."
        )
    return corpus_from_docs((doc for doc in docs if isinstance(doc, Doc)), options)
