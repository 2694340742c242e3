"""Raw text: every line or wrapped paragraph as it stands, unless the file is in a data format.

The readers of annotations accept a file that mostly fits, and pass over the rest. Prose can fit by
chance, so here a file must say what it is by its name, or show it in every line.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import PurePath

from spacy_crup.corpus.csv_rows import csv_rows
from spacy_crup.corpus.decoding import TextFile, decode
from spacy_crup.corpus.detection import BinaryFormat, Content, Rows, TextFormat, first_found
from spacy_crup.corpus.formats import json_rows, table
from spacy_crup.corpus.formats.columns.headers import names_words_and_tags
from spacy_crup.corpus.keys import TEXT_KEYS
from spacy_crup.corpus.paragraphs import paragraphs, wrap_width
from spacy_crup.corpus.problems import show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.sources import ByteSource
from spacy_crup.corpus.tags import OUTSIDE_TAG, is_tag
from spacy_crup.errors import CrupError

#: spaCy's parser and `ner` need about a gigabyte for so many characters.
_LONGEST_PIECE = 100_000
_JSON = (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv")
_ANNOTATIONS = (".ann", ".bio", ".conll", ".conllu", ".iob", ".iob2", ".py", ".yaml", ".yml")
_ANNOTATION_KEYS = ("tokens", "spans", "entities", "annotations")
_BRAT_SETTINGS = re.compile(r"(annotation|visual|tools|kb_shortcuts)\.conf")
_DELIMITERS = "\t,;|"
_HEADER_SEARCH_LINES = 10
_CELL_END = re.compile(f"[{_DELIMITERS}]")
_START_TAG = re.compile(r"(?<![^\s/])B-[A-Z]{2,}\b")
_BARE_LABEL = re.compile(r"\S+(\t\S{3,}| [A-Z_]{3,})")
_COLUMN_NAME = re.compile(r"[\w.:#-]*( [\w#]+){0,2}")
#: Formats without plain tags: how each begins, and what each of its other lines is.
_GRAMMARS = [
    (re.compile(first), re.compile(other))
    for first, other in (
        ("#FORMAT=WebAnno TSV", r"#|\d+-\d+[.\d]*\t"),
        (r"\d+\|t\|", r"\d+(\|[ta]\||\t)"),  # PubTator
        (r"#|1(-\d+)?\t", r"#|\d+([-.]\d+)?(?=.*\t_\t)(\t[^\t]*){9}"),  # CoNLL-U
    )
]


def find_raw_content(source: ByteSource, reading: Reading) -> Content:
    """The records or rows of a file that is in a data format, and else its lines."""
    if (content := first_found(BinaryFormat, source, reading)) is not None:
        return content
    file = decode(source, reading)
    suffix = PurePath(source.name.lower().removesuffix(".gz")).suffix
    if rows := _json(file, reading, is_named=suffix in _JSON):
        return rows
    if suffix in _ANNOTATIONS or _is_brat(source, reading) or _is_tagged(file):
        content = first_found(TextFormat, file, reading)
    elif suffix in _TABLES or _is_table(file, reading):
        content = _table(file, reading)
    if content is not None:
        return content
    top = product(file.sample[:_HEADER_SEARCH_LINES], _DELIMITERS)
    if any(_header_width(line, mark, reading) > (suffix not in _TABLES) for line, mark in top):
        _report_near_miss(file, reading, "a table", ".csv")
    return _lines(file)


def in_pieces(text: str, max_length: int = _LONGEST_PIECE) -> list[str]:
    """`text` whole if it fits, and else cut after lines, sentences or words, with nothing lost."""
    if len(text) <= max_length:
        return [text]
    some = f".{{1,{min(max_length, _LONGEST_PIECE)}}}"
    return re.findall(
        rf"{some}\Z|{some}(?<=\n)|{some}(?<=[.!?]\s)|{some}(?<=\s)|{some}", text, re.S
    )


def _lines(file: TextFile) -> Iterator[TextRecord]:
    texts: Iterable[tuple[int, str]] = (
        (number, line.removesuffix("\n").removesuffix("\r"))
        for number, line in file.verbatim_lines()
    )
    if width := wrap_width(file.sample):
        texts = paragraphs(texts, width)
    for number, text in texts:
        yield TextRecord(file.at(number), text, Coverage.RAW)


def _json(file: TextFile, reading: Reading, *, is_named: bool) -> Rows | None:
    """Under another name, JSON must be sound, and each of its first rows a text's record."""
    if is_named:
        return json_rows.find_rows(file, reading)
    try:
        rows = json_rows.find_rows(file, reading)
    except CrupError:
        return None
    if rows and not all(_is_record(row, reading) for row in (rows.with_faults or rows).sample):
        _report_near_miss(file, reading, "JSON records with a text", ".jsonl")
        return None
    return rows


def _is_record(row: object, reading: Reading) -> bool:
    match row:
        case [str(), {"entities": _}]:
            return True
        case dict():
            has_text = any(isinstance(row.get(key), str) for key in _text_names(reading))
            return has_text or any(isinstance(row.get(key), list) for key in _ANNOTATION_KEYS)
    return False


def _text_names(reading: Reading) -> tuple[str, ...]:
    return "text", reading.options.text_key or "text"


def _is_brat(source: ByteSource, reading: Reading) -> bool:
    path = PurePath(source.name)
    if path.suffix == ".txt" and not reading.texts_only:
        return source.sibling(f"{path.stem}.ann") is not None
    return _BRAT_SETTINGS.fullmatch(path.name) is not None


def _is_tagged(file: TextFile) -> bool:
    """Whether every line belongs to one of the formats that have a token or a mention a line."""

    def lines() -> Iterator[str]:
        return filter(None, (line.strip() for _, line in file.lines()))

    if all(line.startswith("#") for line in lines()):
        return False
    first = next(lines())
    for start, other in _GRAMMARS:
        if start.match(first) and all(map(other.match, lines())):
            return True
    return _all_have_tags(islice(lines(), names_words_and_tags(_CELL_END.split(first)), None))


def _all_have_tags(lines: Iterable[str]) -> bool:
    """A list can end each line in "O" or in "B-side", but only tags do both."""
    outside = labelled = bare = 0
    for line in lines:
        cells = [cell.strip(' "') for cell in _CELL_END.split(line)]
        ends = [cell.rpartition(" ")[2].rpartition("/")[2] for cell in cells]
        if tags := {tag.upper() for tag in filter(is_tag, ends + cells[1:])}:
            outside += OUTSIDE_TAG in tags
            labelled += tags != {OUTSIDE_TAG} or _START_TAG.search(line) is not None
        elif _BARE_LABEL.fullmatch(line):
            bare += 1
        elif not line.startswith(("#", "-DOCSTART-")):
            return False
    return outside > bare and labelled + bare > 0


def _is_table(file: TextFile, reading: Reading) -> bool:
    """Whether the first line names a column of text among others, and every row has them all."""
    for delimiter in _DELIMITERS:
        if (width := _header_width(file.sample[0], delimiter, reading)) > 1:
            rows = (cells for _, cells in csv_rows(file, delimiter, skip_spaces=False))
            with suppress(CrupError):
                return {len(row) for row in islice(rows, 1, None) if "".join(row).strip()} == {
                    width
                }
    return False


def _header_width(line: str, delimiter: str, reading: Reading) -> int:
    """0 unless the line is a row of names, the text's among them. Prose has spaces after commas."""
    names = [cell.rstrip().strip('"') for cell in line.split(delimiter)]
    has_text = not {*names, *map(str.lower, names)}.isdisjoint(_text_names(reading))
    return len(names) if has_text and all(map(_COLUMN_NAME.fullmatch, names)) else 0


def _report_near_miss(file: TextFile, reading: Reading, kind: str, suffix: str) -> None:
    cause = f"The file is not {kind} throughout, so each line is taken as it stands."
    fix = f"If it is meant to be, mend it, or end its name in {suffix}."
    reading.problems.append(file.at().problem("plain-text", cause, fix))


def _table(file: TextFile, reading: Reading) -> Content | None:
    """A header is the one line that is no text, so it must not be a guess."""
    rows = table.FORMAT.find(file, reading)
    if not isinstance(rows, Rows) or rows.first is None:
        return rows
    known = {"id", "body", "tokens", "annotation_id", *TEXT_KEYS, *_text_names(reading)}
    header = next(filter(str.strip, file.sample))
    if known.isdisjoint(rows.first) and not (header.islower() and " " not in header):
        raise file.at().error(
            f"Cannot tell whether {show(header)} is a header. If it is, name the column of the "
            "text with --text-key. To take every line as it stands, end the file's name in .txt."
        )
    above = [line for line in file.sample[: (next(iter(rows))[0].line or 1) - 1] if line.strip()]
    if len(above) > 1:
        cause = f"Of the {len(above)} lines above the table's first row, none was taken for a text."
        reading.problems.append(file.at(1).problem("heading", cause, text=above[0]))
    return rows
