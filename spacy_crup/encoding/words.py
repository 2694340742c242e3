"""What the encoder needs to know about each word: its wordpieces and its shape."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer

from spacy_crup.errors import CrupError

SHAPE_WIDTH = 12
# One enormous token must fit in a window; its two ends stand for it.
LONGEST_WORD = 32
_REMEMBERED_WORDS = 2**16


def shapes_of(words: Iterable[str]) -> NDArray[numpy.bool_]:
    """Case, digits and punctuation, which an uncased encoder never sees: (words, shape width)."""
    flags = bytearray().join(map(_shape_of, words))
    return numpy.frombuffer(flags, dtype=bool).reshape(-1, SHAPE_WIDTH)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _shape_of(word: str) -> bytes:
    flags = (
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
    return bytes(flags)


class Vocabulary(NamedTuple):
    """All that splitting needs of a Hugging Face tokenizer, in a form that can be saved."""

    tokenizer_json: str
    padding: int
    unknown: int

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise CrupError(
                f"The encoder's {type(tokenizer).__name__} is not backed by the `tokenizers` "
                f"library. Choose an encoder that has a tokenizer.json."
            )
        padding = tokenizer.pad_token_id or 0
        unknown = padding if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        return cls(tokenizer.backend_tokenizer.to_str(), padding, unknown)


class Wordpieces:
    """Splits one word at a time, so that pieces need no aligning with words afterwards."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.padding = vocabulary.padding
        # A private copy: the shared one keeps padding and truncation settings between calls.
        self._tokenizer = Tokenizer.from_str(vocabulary.tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A user's "[SEP]" is text, not a separator.
        self._tokenizer.encode_special_tokens = True
        added = self._tokenizer.get_added_tokens_decoder()
        self._special = {piece for piece, token in added.items() if token.special}

        sample = self._tokenizer.encode("a")
        content = [index for index, text in enumerate(sample.sequence_ids) if text is not None]
        self.prefix: list[int] = sample.ids[: content[0]]
        self.suffix: list[int] = sample.ids[content[-1] + 1 :]
        self._split_word = lru_cache(maxsize=_REMEMBERED_WORDS)(self._split_uncached)

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """At least one and at most `LONGEST_WORD` pieces for each word."""
        return list(map(self._split_word, words))

    def split_joined(self, words: Sequence[str]) -> list[list[int]]:
        """As `split`, but Chinese characters are joined first, as the encoder has always read them.

        A character that lies within the piece of the one before it gets no piece.
        """
        pieces: list[list[int]] = []
        for is_run, group in groupby(words, _is_chinese_character):
            run = list(group)
            pieces += self._split_run("".join(run)) if is_run else self.split(run)
        return pieces

    def _split_run(self, run: str) -> list[list[int]]:
        encoding = self._tokenizer.encode(" " + run, add_special_tokens=False)
        pieces: list[list[int]] = [[] for _ in run]
        for piece, (start, _) in zip(encoding.ids, encoding.offsets, strict=True):
            pieces[max(start - 1, 0)].append(piece)
        return [pieces[0] or [self.vocabulary.unknown], *pieces[1:]]

    def _split_uncached(self, word: str) -> list[int]:
        # The tokenizer refuses lone surrogates.
        word = word.encode("utf-8", "replace").decode()
        # Byte-level vocabularies (RoBERTa) mark the start of a word by the space before it.
        pieces = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        if len(pieces) > LONGEST_WORD:
            pieces = pieces[: LONGEST_WORD // 2] + pieces[-LONGEST_WORD // 2 :]
        # Unigram vocabularies (XLM-R) list "</s>" among their ordinary pieces too.
        unknown = self.vocabulary.unknown
        return [unknown if piece in self._special else piece for piece in pieces] or [unknown]


def _is_chinese_character(word: str) -> bool:
    return len(word) == 1 and "\u3400" <= word <= "\u9fff"
