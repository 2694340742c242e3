"""The little of a pipeline that reading needs."""

from collections.abc import Callable
from typing import Protocol

from spacy.tokens import Doc
from spacy.util import get_lang_class, registry
from spacy.vocab import Vocab, create_vocab

from spacy_crup.errors import CrupError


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
