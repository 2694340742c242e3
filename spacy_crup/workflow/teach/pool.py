"""The raw text of a session: passages in random order, tokenized only when they are needed."""

import random
import threading
from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.errors import CrupError
from spacy_crup.words import is_blank
from spacy_crup.workflow.passages import split_passages


class Pool:
    def __init__(self, nlp: Language, texts: Iterable[str], seed: int) -> None:
        self.passages = [text for text in split_passages(texts, nlp) if not is_blank(text)]
        if not self.passages:
            raise CrupError("The raw text has no words, so there is nothing to ask about.")
        random.Random(seed).shuffle(self.passages)
        self._nlp = nlp
        # Not every language's tokenizer can serve two threads.
        self._tokenizing = threading.Lock()

    def doc(self, text: str) -> Doc:
        with self._tokenizing:
            return self._nlp.make_doc(text)

    def docs(self) -> Iterator[Doc]:
        return map(self.doc, self.passages)
