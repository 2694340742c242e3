"""The little of a pipeline that reading needs."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice, pairwise
from typing import Protocol

from spacy.tokens import Doc
from spacy.util import get_lang_class, registry
from spacy.vocab import Vocab, create_vocab

from spacy_crup.annotations import UNALIGNED_KEY, entities_of
from spacy_crup.corpus.problems import Place, show
from spacy_crup.errors import CrupError

# Thai and Lao, Burmese, Khmer, kana, and Chinese characters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LANGUAGES_THAT_SEGMENT = ("zh", "ja", "th")
_LONG_RUN = re.compile(r"(?<!\S)\S{500,}")
_MARK = re.compile(r"[^\w\s]|_")
_MARKS_A_PIECE = 50


class Tokenizing(Protocol):
    """Any `Language` is one."""

    vocab: Vocab
    max_length: int

    def make_doc(self, text: str) -> Doc: ...


class BlankTokenizer:
    """Tokenizes as `spacy.blank(lang)` does.

    Making a `Language` imports every installed spaCy plugin, and with them torch and transformers.
    """

    max_length = 10**6  # `Language`'s default, so that what passes here also passes in training.

    def __init__(self, lang: str) -> None:
        try:
            language = get_lang_class(lang)
            self.Defaults = language.Defaults  # Tokenizer factories read this and `vocab`.
            self.vocab = create_vocab(language.lang, language.Defaults)
            config = {"tokenizer": language.default_config["nlp"]["tokenizer"]}
            self._tokenizer: Callable[[str], Doc] = registry.resolve(config)["tokenizer"](self)
        except (ImportError, AttributeError) as error:
            raise CrupError(
                f"Cannot make a tokenizer for --lang {lang!r}. Give a code such as en or de, "
                f"or xx for any language. spaCy says: {error}"
            ) from error

    def make_doc(self, text: str) -> Doc:
        return self._tokenizer(text)


def tokenize(nlp: Tokenizing, text: str) -> Doc:
    """`make_doc`, in time that is linear in the text.

    spaCy searches all of a word again for each mark that it strips, so a long run of marks goes in
    pieces.
    """
    runs = (_MARK.finditer(text, *run.span()) for run in _LONG_RUN.finditer(text))
    cuts = [
        mark.start() for run in runs for mark in islice(run, _MARKS_A_PIECE, None, _MARKS_A_PIECE)
    ]
    if not cuts or len(text) > nlp.max_length:
        return nlp.make_doc(text)
    pieces = [nlp.make_doc(text[start:end]) for start, end in pairwise([0, *cuts, len(text)])]
    tokens = [token for piece in pieces for token in piece]
    spaces = [bool(token.whitespace_) for token in tokens]
    return Doc(nlp.vocab, words=[token.text for token in tokens], spaces=spaces)


class UnspacedText:
    """Notices text without spaces, whose sentences a tokenizer for English leaves as one token."""

    def __init__(self) -> None:
        self._mentions: Counter[str | None] = Counter()
        self._cut: Counter[str | None] = Counter()
        self._examples: dict[str | None, tuple[Place, str]] = {}

    def add(self, doc: Doc, place: Place) -> None:
        """Count the doc's entities, and those that lie inside a token of such a script."""
        for start, end, _ in entities_of(doc) if UNALIGNED_KEY in doc.spans else ():
            tokens = doc.char_span(start, end, alignment_mode="expand")
            if tokens and len(tokens.text) > end - start and _UNSPACED.search(tokens.text):
                self._cut[place.file] += 1
                self._examples.setdefault(place.file, (place, tokens.text))
        self._mentions[place.file] += len(entities_of(doc))

    def check(self, nlp: Tokenizing) -> None:
        """Raise if most entities of a file could not be taught."""
        for file, (place, token) in self._examples.items():
            cut, mentions = self._cut[file], self._mentions[file]
            if 2 * cut > mentions and nlp.vocab.lang not in _LANGUAGES_THAT_SEGMENT:
                raise place.error(
                    f"The text has no spaces between its words, so the {nlp.vocab.lang!r} "
                    f"tokenizer leaves {show(token)} in one piece, and {cut:,} of {mentions:,} "
                    "entities cut a token. The 'zh' tokenizer splits any script into characters: "
                    "pass --lang zh to check, convert or import. To learn, start from blank:zh "
                    "with an --encoder that knows the language, or from a pipeline for it."
                )
