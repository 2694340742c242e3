"""Settings for files whose content does not say how to read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spacy_crup.errors import CrupError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field settles one ambiguity, and is the command-line option of the same name.

    Attributes:
        tag_names: What numbered tags stand for: names in order from 0, or a mapping from a tag
            or a label as the file writes it to its name.
        tag_column: The column of tags: a number from 1, a header, or a JSON key. In a file with
            one token a row, "3,4" reads two layers of nested entities.
        word_column: The column of words, given in the same way.
        text_key: The JSON key or CSV header of the text.
        spans_key: The key, header, control, layer, variable or span group of the entities.
        encoding: The encoding of files that have no byte-order mark.
        annotator: Keep only this annotator's work.
        skip_bad: Go on past a bad span, row or file of a folder, and treat its words as unknown.
    """

    tag_names: Sequence[str] | Mapping[str, str] | Mapping[int, str] | None = None
    tag_column: int | str | None = None
    word_column: int | str | None = None
    text_key: str | None = None
    spans_key: str | None = None
    encoding: str | None = None
    annotator: str | None = None
    skip_bad: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.tag_names, str):
            raise CrupError(f"tag_names is the string {self.tag_names!r}. Pass a list of names.")
