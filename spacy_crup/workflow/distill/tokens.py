"""The student's tokens. A `ner` marks whole ones, and nothing in spaCy alone splits one later."""

import re
from collections.abc import Iterator, Sequence

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

from spacy_crup.annotations import Entity, unaligned_entities
from spacy_crup.batching import first_words
from spacy_crup.corpus.tokenizing import tokenize
from spacy_crup.workflow.evaluate import predict_entities

_SURVEYED_WORDS = 20_000
_LETTER, _DIGIT = r"[^\W\d_]", r"\d"


class StudentTokens:
    """Gives a text in the tokens that the student will see."""

    def __init__(self, student: Language) -> None:
        self._student, self._is_finer = student, False

    def __call__(self, doc: Doc) -> Doc:
        return tokenize(self._student, doc.text) if self._is_finer else doc

    def refine(self, teacher: Language, raw: Sequence[Doc], gold: Sequence[Doc]) -> None:
        """Let the tokenizer cut where entities need it, unless another component would notice."""
        tokenizer = self._student.tokenizer
        if len(self._student.component_names) > 1 or not isinstance(tokenizer, Tokenizer):
            return
        docs = [*gold, *first_words(raw, _SURVEYED_WORDS)]
        infixes = {
            infix
            for doc, found in zip(docs, predict_entities(teacher, docs), strict=True)
            for infix in _infixes(doc, [*found, *unaligned_entities(doc)])
        }
        if infixes:
            old = [tokenizer.infix_finditer.__self__.pattern] if tokenizer.infix_finditer else []
            tokenizer.infix_finditer = re.compile("|".join([*old, *sorted(infixes)])).finditer
            self._is_finer = True


def _infixes(doc: Doc, entities: Sequence[Entity]) -> Iterator[str]:
    """By the kinds of character on either side of a cut, so that no word of the text is saved."""
    text = doc.text
    for edge in {edge for start, end, _ in entities for edge in (start, end)}:
        token = doc.char_span(edge - 1, edge + 1, alignment_mode="expand") if edge else None
        if token and len(token) == 1 and token.start_char < edge < token.end_char:
            left, right = map(_kind, text[edge - 1 : edge + 1])
            if left != right or left not in (_LETTER, _DIGIT):
                yield f"(?<={left})(?={right})"


def _kind(character: str) -> str:
    if character.isalnum():
        return _DIGIT if character.isdecimal() else _LETTER
    return re.escape(character)
