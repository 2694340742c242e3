"""Which columns hold the word, the tag and the sentence id, judged by what they contain."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.formats.columns import headers
from spacy_crup.corpus.formats.columns.dialect import Dialect, is_document_mark
from spacy_crup.corpus.formats.columns.tag_column import choose_tag, share, tag_candidates
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.tags import is_tag

_SAMPLE_ROWS = 20_000
_HEADER_SEARCH_ROWS = 10
_PART_OF_SPEECH = re.compile(
    r"NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|PRP\$?|W?DT|WP|WRB|IN|CC|CD|TO|MD|POS|RP|UH|"
    r"NOUN|PROPN|VERB|AUX|ADJ|ADV|ADP|DET|PRON|NUM|PART|[CS]CONJ|INTJ|PUNCT|SYM|X|-X-|_|-|"
)
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class ColumnRoles:
    """Columns count from 0."""

    word: int
    tag: int
    #: A sentence starts where one of these columns changes...
    sentence_ids: list[int]
    #: ...or where this column, which numbers the tokens, starts again.
    position: int | None
    header: list[str]
    header_line: int
    #: Further columns of tags, whose entities may overlap those of `tag`.
    layers: list[int]

    @property
    def has_named_sentences(self) -> bool:
        return not set(headers.named(self.header, headers.SENTENCE)).isdisjoint(self.sentence_ids)


def find_roles(file: TextFile, dialect: Dialect, reading: Reading) -> ColumnRoles:
    top = list(islice((row for row in dialect.rows(file) if row[1]), _HEADER_SEARCH_ROWS))
    header_line, header = _find_header(top, dialect, reading)
    rows = list(islice(_token_rows(file, dialect, header_line), _SAMPLE_ROWS))
    if not rows:
        rows = [_padded(row, dialect.width) for line, row in top if line > header_line]
    if not rows:
        raise file.at(header_line).error("There is no usable record: found only a header.")
    columns = [list(column) for column in zip(*rows, strict=False)]
    options, place = reading.options, file.at()
    word = _chosen(options.word_column, "--word-column", header, dialect.width, place)
    tag, *more = (
        _chosen(choice, "--tag-column", header, dialect.width, place)
        for choice in _tag_choices(reading)
    )
    layers = sorted({index for index in more if index is not None and index != tag})
    if tag is None:
        candidates = tag_candidates(columns, header, word)
        tag = candidates[0]
        if len(candidates) > 1 and not reading.texts_only:
            tag = choose_tag(candidates, _token_rows(file, dialect, header_line), place, reading)
    if word is None:
        word = _find_word(columns, header, tag)
        if _is_position(columns[word]) or (len(rows) > 5 and _is_id(columns[word])):
            raise place.error(
                f"Found no column of words: column {word + 1} holds only numbers. "
                "If those are the words, say so with --word-column."
            )
    if word in (tag, *layers):
        raise place.error("--word-column and --tag-column must be different columns.")
    others = [index for index in range(dialect.width) if index not in (word, tag, *layers)]
    ids = [index for index in headers.named(header, headers.SENTENCE) if index in others]
    ids += [index for index in others if _is_id(columns[index])]
    position = next((index for index in others if _is_position(columns[index])), None)
    return ColumnRoles(word, tag, sorted(set(ids)), position, header, header_line, layers)


def _tag_choices(reading: Reading) -> Sequence[int | str | None]:
    choice = reading.options.tag_column
    return [name.strip() for name in choice.split(",")] if isinstance(choice, str) else [choice]


def _token_rows(file: TextFile, dialect: Dialect, header_line: int) -> Iterator[list[str]]:
    """The rows that are surely tokens."""
    for line, row in dialect.rows(file):
        is_token = 1 < len(row) <= dialect.width and not row[0].startswith("#")
        if is_token and line > header_line and not is_document_mark(row):
            yield _padded(row, dialect.width)


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _find_header(
    top: list[tuple[int, list[str]]], dialect: Dialect, reading: Reading
) -> tuple[int, list[str]]:
    """The header's line and cells. Whatever is above it is a title."""
    chosen = {reading.options.word_column, *_tag_choices(reading)}
    chosen = {name.casefold() for name in chosen if isinstance(name, str) and not name.isdecimal()}
    for line, row in top:
        if len(row) < dialect.width:
            continue
        if any(map(is_tag, row)):
            break
        has_text = "text" in map(str.lower, row) and headers.named(row, headers.TAG)
        has_chosen = not chosen.isdisjoint(map(str.casefold, row))
        if has_text or headers.names_words_and_tags(row) or has_chosen:
            return line, row
    return 0, []


def _chosen(
    choice: int | str | None, option: str, header: list[str], width: int, place: Place
) -> int | None:
    if choice is None:
        return None
    names = [name.casefold() for name in header[:width]]
    if (name := str(choice).casefold()) in names:
        return names.index(name)
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    known = f", or one of {show_all(header)}" if header else ""
    raise place.error(f"{option} {show(choice)} is no column. Give 1 to {width}{known}.")


def _find_word(columns: list[list[str]], header: list[str], tag: int) -> int:
    """The first column about as varied as any, once ids, tags and parts of speech are set aside."""
    indices = [index for index in range(len(columns)) if index != tag]
    if named := [index for index in headers.named(header, headers.WORD) if index in indices]:
        return named[0]
    for is_other in (_PART_OF_SPEECH.fullmatch, is_tag, _DIGIT.search):
        rest = [index for index in indices if share(columns[index], is_other) < 0.7]
        indices = rest or indices
    variety = {index: len(set(columns[index])) for index in indices}
    varied = [index for index in indices if variety[index] >= 0.8 * max(variety.values())]
    # A column of lemmas is nearly as varied, but has lost its capitals.
    return next((index for index in varied if not "".join(columns[index]).islower()), varied[0])


def _is_id(column: list[str]) -> bool:
    """Numbers that come in runs, or on a run's first row only, and seldom come back."""
    filled = [cell for cell in column if cell]
    runs = 1 + sum(left != right for left, right in pairwise(filled))
    is_numbered = bool(column[0]) and share(filled, _DIGIT.search) >= 0.9
    return is_numbered and runs <= 0.6 * len(column) and len(set(filled)) >= 0.9 * runs


def _is_position(column: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 10 for cell in column):
        return False
    pairs = list(pairwise(map(int, column)))
    steps = sum(right == left + 1 for left, right in pairs)
    restarts = sum(right <= min(left, 1) for left, right in pairs)
    return steps > max(restarts, 1) and steps + restarts >= 0.9 * len(pairs)
