"""The student's tokens. A `ner` marks whole ones, and nothing in spaCy alone splits one later."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

from spacy_crup.annotations import Entity, unaligned_entities
from spacy_crup.batching import first_words
from spacy_crup.corpus.expressions import bounded, stands_alone
from spacy_crup.corpus.rules import Rule
from spacy_crup.corpus.tokenizing import tokenize
from spacy_crup.workflow.evaluate import predict_entities

_SURVEYED_WORDS = 20_000
_LETTER, _DIGIT = r"[^\W\d_]", r"\d"
_EDGE = r"(?:(?<![^\W_])|(?![^\W_]))"
_SIGN = r"""[<>()\[\]{}"|=;]"""
#: Cuts that prose seldom has, so that the base's components read it as they did.
_MARKUP = re.compile(
    rf"(?={_SIGN})|(?<={_SIGN})"  # <b>Django</b>
    rf"|(?<=\w)(?=[.,:!?]+{_SIGN})|(?<={_SIGN}[,:])"  # typhoid.[2] and "id":7
    rf"|(?<=\d,)(?={_LETTER})|(?<={_LETTER})(?=,\d|-$)"  # 7,Django,8 and Django-
    r"|(?<=\w)\+(?=\w)"  # Django+MySQL
)


class StudentTokens:
    """Makes the student's tokenizer finer, and gives a text in the tokens that it will see."""

    def __init__(self, student: Language, *, may_change: bool) -> None:
        self._student, self.is_changed = student, False
        self._may_change = may_change and isinstance(student.tokenizer, Tokenizer)

    def __call__(self, doc: Doc) -> Doc:
        return tokenize(self._student, doc.text) if self.is_changed else doc

    def suit_rules(self, rules: Sequence[Rule]) -> None:
        """Free terms from markup, and make each match of an expression one token."""
        sources = [rule.regex for rule in rules if rule.regex and not rule.forbid]
        matches = [bounded(source, _EDGE, _EDGE) for source in sources if stands_alone(source)]
        has_terms = any(rule.is_term for rule in rules)
        # spaCy passes over an infix at the start of a word, so there it must be a prefix.
        self._change("prefix_search", before=[f"^{match}" for match in matches])
        self._change("infix_finditer", before=matches, after=[_MARKUP.pattern] * has_terms)

    def suit_entities(self, teacher: Language, raw: Sequence[Doc], gold: Sequence[Doc]) -> None:
        """Cut where the entities need it. Beside other components, cut only markup."""
        if not self._may_change:
            return
        is_alone = len(self._student.component_names) == 1
        raw = [doc for doc in raw if is_alone or any(map(_markup_cuts, map(str, doc)))]
        docs = [*gold, *first_words(raw, _SURVEYED_WORDS)]
        infixes = {
            _infix(token, at) if is_alone else _MARKUP.pattern
            for doc, found in zip(docs, predict_entities(teacher, docs), strict=True)
            for token, at in _cuts(self(doc), [*found, *unaligned_entities(doc)])
            if is_alone or at in _markup_cuts(token)
        }
        self._change("infix_finditer", after=sorted(filter(None, infixes)))

    def _change(self, name: str, *, before: Sequence[str] = (), after: Sequence[str] = ()) -> None:
        """Add alternatives to one of the tokenizer's expressions. The first that matches wins."""
        if self._may_change and (before or after):
            method: Any = getattr(self._student.tokenizer, name)
            joined = "|".join([*before, *([method.__self__.pattern] if method else ()), *after])
            setattr(self._student.tokenizer, name, getattr(re.compile(joined), name.split("_")[1]))
            self.is_changed = True


def _cuts(doc: Doc, entities: Sequence[Entity]) -> Iterator[tuple[str, int]]:
    """The tokens that an entity's edge lies in, each with that offset."""
    for edge in {edge for start, end, _ in entities for edge in (start, end)}:
        token = doc.char_span(edge - 1, edge + 1, alignment_mode="expand") if edge else None
        if token and len(token) == 1 and token.start_char < edge < token.end_char:
            yield token.text, edge - token.start_char


def _markup_cuts(token: str) -> set[int]:
    return {at for match in _MARKUP.finditer(token) for at in match.span()} - {0, len(token)}


def _infix(token: str, at: int) -> str | None:
    """By the kinds of character on either side of a cut, so that no word of the text is saved."""
    left, right = map(_kind, token[at - 1 : at + 1])
    return f"(?<={left})(?={right})" if left != right or left not in (_LETTER, _DIGIT) else None


def _kind(character: str) -> str:
    if character.isalnum():
        return _DIGIT if character.isdecimal() else _LETTER
    return re.escape(character)
