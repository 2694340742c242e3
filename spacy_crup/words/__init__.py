"""The words that our components read. They are finer than spaCy's tokens, and know the layout.

They never depend on the labels, so adding one changes nothing that the others read.
"""

from spacy.tokens import Doc

from spacy_crup.words.cutting import cut_tokens, join_letters, read_tokens
from spacy_crup.words.layout import follow_layout
from spacy_crup.words.sequence import Joint, Part, Words, ends_sentence, is_blank

__all__ = ["Joint", "Part", "Words", "ends_sentence", "is_blank", "read_tokens", "read_words"]


def read_words(doc: Doc) -> Words:
    """The doc's words, in order."""
    tokens = read_tokens(doc)
    # spaCy's default for Chinese makes a token of every character, in any script.
    words = join_letters(cut_tokens(tokens)) if doc.lang_ == "zh" else cut_tokens(tokens)
    # Most texts have nothing between their tokens but single spaces.
    has_layout = len(tokens.texts) < len(doc) or "|" in words.texts
    return follow_layout(words, doc.text) if has_layout else words
