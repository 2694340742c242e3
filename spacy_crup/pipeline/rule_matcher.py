"""Where rules match in a doc, by characters."""

from collections.abc import Iterator, Sequence
from unicodedata import normalize

import regex
from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_crup.annotations import Entity
from spacy_crup.corpus.expressions import bounded
from spacy_crup.corpus.rules import Rule

# A letter or digit, except in the scripts that put no spaces between words.
_LETTER = r"[^\W_\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}]"
_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
#: No term or expression matches a part of one of these.
PIECE = regex.compile(rf"{_LETTER}+|\S")


class RuleMatcher:
    """Token patterns match spaCy's tokens. Terms and expressions match in the text itself."""

    def __init__(self, vocab: Vocab, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self.attributes = {key for rule in rules for token in rule.tokens for key in token}
        self._terms, self._patterns = PhraseMatcher(vocab, attr="LOWER"), Matcher(vocab)
        self._word_lists = PhraseMatcher(vocab, attr="LOWER")
        self._expressions: dict[int, regex.Pattern] = {}
        self._indices: dict[int, int] = {}
        for index, rule in enumerate(rules):
            # The key must outlive a memory zone, so it is no word that one could have read.
            vocab.strings.add(key := f"rule {index}", allow_transient=False)  # type: ignore[call-arg]
            self._indices[vocab.strings[key]] = index
            if rule.regex:
                self._expressions[index] = regex.compile(bounded(rule.regex, _EDGE, _EDGE))
            elif isinstance(rule.pattern, str):
                forms = {normalize("NFC", rule.pattern), normalize("NFD", rule.pattern)}
                self._terms.add(key, [Doc(vocab, words=PIECE.findall(form)) for form in forms])
            elif rule.is_term:
                # `Matcher` would try thousands of these in turn.
                words = [token["LOWER"] for token in rule.tokens]
                self._terms.add(key, [Doc(vocab, words=PIECE.findall(" ".join(words)))])
                self._word_lists.add(key, [Doc(vocab, words=words)])
            else:
                self._patterns.add(key, [rule.tokens], greedy="LONGEST")

    def __call__(self, doc: Doc) -> Iterator[tuple[Rule, Entity]]:
        """All matches, without the spaces at their ends, in the order of the rules."""
        text = doc.text
        found = set(self._find_terms(doc.vocab, text)) if len(self._terms) else set()
        matchers: list[Matcher | PhraseMatcher] = [self._word_lists, self._patterns]
        for matcher in (one for one in matchers if len(one)):
            spans = ((self._indices[key], doc[start:end]) for key, start, end in matcher(doc))
            found.update((index, span.start_char, span.end_char) for index, span in spans)
        for index, expression in self._expressions.items():
            found.update((index, match.start(), match.end()) for match in expression.finditer(text))
        for index, start, end in sorted(found):
            if words := text[start:end].strip():
                rule, start = self.rules[index], text.index(words, start)
                yield rule, Entity(start, start + len(words), rule.label)

    def _find_terms(self, vocab: Vocab, text: str) -> Iterator[tuple[int, int, int]]:
        pieces = list(PIECE.finditer(text))
        for key, first, stop in self._terms(Doc(vocab, words=[piece[0] for piece in pieces])):
            index, start, end = self._indices[key], pieces[first].start(), pieces[stop - 1].end()
            rule, words = self.rules[index], text[start:end].split()
            # Pieces say nothing of case or spaces. A term may wrap, but not skip a line.
            is_same = normalize("NFC", " ".join(words)) == normalize("NFC", str(rule.pattern))
            is_alike = is_same or len(words) <= len(rule.tokens)
            if is_alike and not regex.search(r"\n\s*\n", text[start:end]):
                yield index, start, end
