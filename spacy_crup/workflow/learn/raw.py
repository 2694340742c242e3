"""The user's raw text: half of it is trained on, and the other half shows the effect."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.batching import first_words
from spacy_crup.corpus import Problem, ReadOptions, read_texts
from spacy_crup.corpus.raw import in_pieces
from spacy_crup.corpus.tokenizing import tokenize
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.passages import split_passages
from spacy_crup.workflow.terms import SAMPLE_WORDS
from spacy_crup.workflow.unused import unused_text

_LONGEST_TEXT = 1000


class ComparedText(list[Doc]):
    """Raw text that is searched for terms and compared on, but not trained on."""


class RawText:
    """Unannotated `docs`, read as they are needed. `as_passages` cuts files as `teach` does."""

    def __init__(
        self,
        text: Data | None,
        nlp: Language,
        options: ReadOptions | None,
        *,
        as_passages: bool = False,
    ) -> None:
        self._problems: list[Problem] = []
        self._characters = 0
        items = [text] if isinstance(text, str | Path) else list(text or ())
        paths = [item for item in items if isinstance(item, str | Path)]
        texts: Iterable[str | Doc] = ()
        if paths and len(paths) == len(items):
            lines = read_texts(paths, options, problems=self._problems)
            texts = split_passages(lines, nlp) if as_passages else lines
        elif text is not None:
            texts = as_corpus(items, nlp, options, allow_raw=True).docs  # type: ignore[arg-type]
        self._texts = self._counted(texts)
        self.docs = (part for one in self._texts for part in _parts(one, nlp))

    def problems(self, used: Sequence[Doc]) -> list[Problem]:
        """The reader's warnings, and how much is left beside `used`. This reads to the end."""
        for _ in self._texts:
            pass
        return self._problems + unused_text(used, self._characters)

    def _counted(self, texts: Iterable[str | Doc]) -> Iterator[str | Doc]:
        for text in texts:
            self._characters += len(text if isinstance(text, str) else text.text)
            yield text


def _parts(text: str | Doc, nlp: Language) -> Iterator[Doc]:
    make_doc = partial(tokenize, nlp)
    docs = [text] if isinstance(text, Doc) else map(make_doc, in_pieces(text, nlp.max_length))
    for doc in docs:
        for start in range(0, len(doc), _LONGEST_TEXT):
            tokens = doc[start : start + _LONGEST_TEXT]
            spaces = [bool(token.whitespace_) for token in tokens]
            yield Doc(nlp.vocab, words=[token.text for token in tokens], spaces=spaces)


def in_halves(docs: Iterable[Doc]) -> tuple[Sequence[Doc], Sequence[Doc]]:
    """Some of the first docs to train on, and the others to compare on."""
    parts = first_words(docs, SAMPLE_WORDS)
    return parts[::2], parts[1::2] or parts
