"""What the encoder needs to know about each word: its wordpieces and its shape."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

from spacy_crup.errors import CrupError

SHAPE_WIDTH = 12
# One enormous token must fit in a window; its two ends stand for it.
LONGEST_WORD = 32
_REMEMBERED_WORDS = 2**16


@lru_cache(maxsize=_REMEMBERED_WORDS)
def is_blank(word: str) -> bool:
    """Whether a token shows nothing: whitespace, control and zero-width characters only."""
    return all(
        character.isspace() or unicodedata.category(character) in ("Cc", "Cf") for character in word
    )


@lru_cache(maxsize=_REMEMBERED_WORDS)
def shape_of(word: str) -> tuple[bool, ...]:
    """Case, digits and punctuation, which an uncased encoder never sees."""
    return (
        word.islower(),
        word.istitle(),
        word.isupper(),
        word[0].isupper(),
        not word.isupper() and any(character.isupper() for character in word[1:]),
        word.isdigit(),
        any(character.isdigit() for character in word),
        not any(character.isalnum() for character in word),
        len(word) == 1,
        len(word) <= 3,
        "-" in word,
        "." in word and len(word) > 1,
    )


class Wordpieces:
    """Splits one word at a time, so that pieces need no aligning with words afterwards."""

    def __init__(self, tokenizer: Any) -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise CrupError(
                f"The encoder's {type(tokenizer).__name__} is not backed by the `tokenizers` "
                f"library. Choose an encoder that has a tokenizer.json."
            )
        # A private copy: the shared one keeps padding and truncation settings between calls.
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A user's "[SEP]" is text, not a separator.
        self._tokenizer.encode_special_tokens = True
        self.padding: int = tokenizer.pad_token_id or 0
        self._unknown: int = tokenizer.unk_token_id or self.padding

        sample = self._tokenizer.encode("a")
        content = [index for index, text in enumerate(sample.sequence_ids) if text is not None]
        self.prefix: list[int] = sample.ids[: content[0]]
        self.suffix: list[int] = sample.ids[content[-1] + 1 :]
        self._split_word = lru_cache(maxsize=_REMEMBERED_WORDS)(self._split_uncached)

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """At least one and at most `LONGEST_WORD` pieces for each word."""
        return list(map(self._split_word, words))

    def _split_uncached(self, word: str) -> list[int]:
        # Byte-level vocabularies (RoBERTa) mark the start of a word by the space before it.
        pieces = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        if len(pieces) > LONGEST_WORD:
            pieces = pieces[: LONGEST_WORD // 2] + pieces[-LONGEST_WORD // 2 :]
        return pieces or [self._unknown]
