"""A sentence a line, with its tags in a cell beside it, or on each word as in `flour/I-FOOD`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

from spacy_crup.corpus.csv_rows import csv_cells
from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.problems import show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.tags import TagDecoder, is_tag, mostly_tags

_SAMPLE_LINES = 100
_MOST_COLUMNS = 6
_HINT = re.compile(r"\b(O\b|[BI][-_])")  # Spares plain text the search for a splitter.

#: Splits a line into its words and its tags.
_Splitter = Callable[[str], tuple[list[str], list[str]]]


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    lines = list(filter(_is_content, file.sample))[:_SAMPLE_LINES]
    if not any(map(_HINT.search, lines)):
        return None
    best, most = None, 0
    for split in _splitters(lines):
        sentences = [tags for words, tags in map(split, lines) if len(words) == len(tags) > 1]
        tags = [tag for sentence in sentences for tag in sentence]
        fits = 2 * len(sentences) >= len(lines) - 1 and mostly_tags(tags)  # One may be a header.
        if fits and (count := sum(map(is_tag, tags))) > most:
            best, most = split, count
    return None if best is None else _read(file, best, reading)


def _is_content(line: str) -> bool:
    is_comment = line.startswith("# ") and not _HINT.search(line)
    return bool(line.strip()) and not is_comment and not line.startswith(("```", "-DOCSTART-"))


def _splitters(lines: list[str]) -> Iterator[_Splitter]:
    yield from (partial(_from_pairs, separator) for separator in "/|")
    for delimiter in "\t,;":
        for is_quoted in (False, True):
            width = len(_cells(delimiter, is_quoted, lines[-1])) if lines else 0
            for columns in permutations(range(width if width <= _MOST_COLUMNS else 0), 2):
                yield partial(_from_cells, delimiter, is_quoted, columns)


def _read(file: TextFile, split: _Splitter, reading: Reading) -> Iterator[TextRecord]:
    def sentences() -> Iterator[tuple[int, list[str], list[str]]]:
        lines = (
            (number, line.rstrip("\r\n")) for number, line in file.lines() if _is_content(line)
        )
        for index, (number, line) in enumerate(lines):
            words, tags = split(line)
            is_header = not index and len(words) <= 2 and not any(map(is_tag, tags))
            if not is_header:
                yield number, words or line.split(), tags

    seen = Counter(tag for _, words, tags in sentences() if len(words) == len(tags) for tag in tags)
    decoder = TagDecoder(seen, reading.names, reading)
    for number, words, tags in sentences():
        place = file.at(number)
        if len(words) == len(tags):
            yield decoder.record(words, tags, [place] * len(words))
            continue
        if not reading.texts_only:
            cause = f"There are {len(words)} words, but {len(tags)} tags: {show(' '.join(words))}."
            reading.skip(place.bad(cause))
        yield TextRecord(place, " ".join(words), Coverage.RAW, words=words)


def _from_pairs(separator: str, line: str) -> tuple[list[str], list[str]]:
    """A part of speech may stand between the word and its tag, as in spaCy's `flour|NN|I-FOOD`."""
    tokens = line.split()
    fields = 2 if len(tokens) > 1 and all(token.count(separator) > 1 for token in tokens) else 1
    parts = [token.rsplit(separator, fields) for token in tokens]
    return [part[0] or separator for part in parts], [part[-1] for part in parts if len(part) > 1]


def _from_cells(
    delimiter: str, is_quoted: bool, columns: tuple[int, ...], line: str
) -> tuple[list[str], list[str]]:
    cells = _cells(delimiter, is_quoted, line)
    words, tags = (cells[column] if column < len(cells) else "" for column in columns)
    return words.split(), re.findall(r"[^\s,]+", tags)


def _cells(delimiter: str, is_quoted: bool, line: str) -> list[str]:
    return csv_cells(line, delimiter, skip_spaces=False) if is_quoted else line.split(delimiter)


FORMAT = TextFormat("a sentence a line with its tags", _find, order=2)
