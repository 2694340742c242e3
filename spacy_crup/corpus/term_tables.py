"""Where the terms are in a text file: one a line, all in one row, or in a column of a table."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy_crup.annotations import plain_name
from spacy_crup.corpus.csv_rows import csv_cells, csv_rows
from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Reading

#: The kind of every warning about how a list was read.
READ_AS = "term-list"

_TERM_HEADERS = ("term", "pattern", "phrase", "keyword", "name", "text", "word")
_LABEL_HEADERS = ("label", "entitytype", "type", "tag", "category", "class")
_DELIMITERS = "\t;,|"
#: A title and notes may stand above the header.
_HEADER_ROWS = 5
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?%?", re.IGNORECASE)
_QUOTED = r'"(?:[^"]|"")*"'
_BULLET = re.compile(r"(?:[-*\u2022]|\d+[.)])\s+(?=\S)")
_NAME_COLUMNS = "Name the columns in a first line, with term above the terms."

#: Where a term stands, its words, and its label if it has one.
Entry = tuple[Place, str, str | None]
#: The user's labels, by their `plain_name`.
_Labels = Mapping[str, str]
_Rows = Sequence[tuple[Place, list[str]]]


class _Columns(NamedTuple):
    term: int
    label: int | None
    #: The number of rows before the terms.
    skipped: int
    width: int


def text_entries(file: TextFile, labels: Collection[str], reading: Reading) -> Iterator[Entry]:
    """Whatever is a guess, or leaves a word of the file out, is reported."""
    lines = [(file.at(number), line.strip(" \r\n\ufeff")) for number, line in file.lines()]
    lines = [(place, line) for place, line in lines if _has_content(line)]
    names = {plain_name(label): label for label in labels}
    for delimiter in (one for one in _DELIMITERS if any(one in line for _, line in lines)):
        rows = [(place, _cells(line, delimiter)) for place, line in lines]
        columns = _by_header(rows, names, is_typed=f"{delimiter} " in lines[0][1])
        if columns and delimiter != "\t":
            # Another column may have notes that run over several lines.
            records = csv_rows(file, delimiter, skip_spaces=True)
            rows = [(file.at(n), row) for n, row in records if _has_content(delimiter.join(row))]
        is_regular = delimiter == "\t" or _is_regular(rows, [line for _, line in lines], delimiter)
        if columns := columns or _by_content(rows, names, is_regular=is_regular):
            return _column_entries(rows, columns, reading)
        if len(rows) == 1 and len(terms := [*filter(None, rows[0][1])]) > 1 + (not is_regular):
            cause = f"The one line was read as {len(terms):,} terms, parted by {show(delimiter)}."
            reading.report(place := rows[0][0], READ_AS, cause, "If it is one, put it in quotes.")
            return ((place, term, None) for term in terms)
    return _line_entries(file, lines, names, reading)


def _has_content(line: str) -> bool:
    """A comment has none, nor has a rule or a fence of Markdown."""
    return bool(line.strip().strip(f"{_DELIMITERS} -:")) and not re.match(r"\s*(#\s|#$|```)", line)


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in csv_cells(line, delimiter, skip_spaces=True)]


def _is_named(cell: str, names: Collection[str]) -> bool:
    """Whether a heading is one of the names, or its plural."""
    plurals = ((name, f"{name}s", f"{name}es", f"{name[:-1]}ies") for name in names)
    return any(plain_name(cell) in forms for forms in plurals)


def _column_named(cells: Sequence[str], names: Sequence[str]) -> int | None:
    """The earlier names go first."""
    found = (at for name in names for at, cell in enumerate(cells) if _is_named(cell, [name]))
    return next(found, None)


def _by_header(rows: _Rows, labels: _Labels, *, is_typed: bool) -> _Columns | None:
    """A first line that `is_typed`, as "Acme, Company" is, must name its column plainly."""
    if len(rows) == 1 and len(rows[0][1]) > 2:
        return None  # One of a row of terms may well be "pattern" or "type".
    for index, (place, cells) in enumerate(rows[:_HEADER_ROWS]):
        term, label = _column_named(cells, _TERM_HEADERS), _column_named(cells, _LABEL_HEADERS)
        if label is not None and _column_named(cells, ["regex", "forbid"]) is not None:
            raise place.error(
                "A table holds only terms. Give --rules a line of JSON for each rule, such as "
                '{"label": "ORDER", "regex": "ORD-[0-9]+", "forbid": false}'
            )
        body = [row for _, row in rows[index + 1 :]]
        if index == 0 and body and sum(map(bool, cells)) > 1:
            term = _likely_heading(cells, body, labels) if term is None and not is_typed else term
        elif label is None:
            continue
        if term is not None:
            # With one label to teach, a column such as "type" may be about something else.
            if label is not None and len(labels) == 1 and not _is_named(cells[label], ["label"]):
                label = label if _holds_label(body, label, labels) else None
            return _Columns(term, label, index + 1, len(cells))
    return None


def _likely_heading(
    cells: Sequence[str], body: Sequence[Sequence[str]], labels: _Labels
) -> int | None:
    """The only one that names the label, as "Drug" and "Drug name" do, or else ends in "name"."""
    for at, cell in enumerate(cells[:2]):
        is_pair = len(cells) == 2 and not all(_is_number(row[1 - at : 2 - at]) for row in body)
        is_label = _holds_label(body, at, labels) or (is_pair and cell in labels.values())
        if is_label and _is_named(cell, labels):
            return None  # The row is a term with its label.
    if 2 * sum(len(row) == len(cells) for row in body) < len(body):
        return None
    wanted = [*labels, *(f"{label}{name}" for label in labels for name in _TERM_HEADERS)]
    if (exact := _column_named(cells, wanted)) is not None:
        return exact
    last_words = [re.split(r"[-_\s]", cell)[-1] for cell in cells]
    found = [at for at, word in enumerate(last_words) if _is_named(word, ["name", "term"])]
    return found[0] if len(found) == 1 else None


def _holds_label(rows: Sequence[Sequence[str]], column: int, labels: _Labels) -> bool:
    """One cell is enough only as it is written, since "City" may also end a name."""
    cells = [cell for row in rows for cell in row[column : column + 1]]
    alike = sum(plain_name(cell) in labels for cell in cells)
    return 2 * alike > len(cells) or not set(labels.values()).isdisjoint(cells)


def _is_regular(rows: _Rows, lines: Sequence[str], delimiter: str) -> bool:
    """A program writes rows of one width, unlike "Austin, TX" and "2,4-D"."""
    written = re.compile(rf"[{delimiter}] |\b\w\d?'?[{delimiter}]\w\d?'?-")
    typed = sum(bool(written.search(re.sub(_QUOTED, "", line))) for line in lines)
    return len({len(cells) for _, cells in rows}) == 1 and 2 * typed < len(lines)


def _by_content(rows: _Rows, labels: _Labels, *, is_regular: bool) -> _Columns | None:
    """A table without a header shows itself by a column of labels, or of numbers."""
    table = [cells for _, cells in rows if sum(map(bool, cells)) > 1]
    if 2 * len(table) <= len(rows):
        return None
    if (named := next((at for at in (1, 0) if _holds_label(table, at, labels)), None)) is not None:
        return _Columns(1 - named, named, 0, 2)
    width, body = max(map(len, table)), table[1:] or table
    texts = [at for at in range(width) if not all(_is_number(row[at : at + 1]) for row in body)]
    if is_regular and len(texts) == 1:
        has_header = not all(_is_number([one]) for at, one in enumerate(table[0]) if at != texts[0])
        return _Columns(texts[0], None, int(has_header), width)
    distinct = [len({cells[at] for cells in table}) for at in (0, 1)]
    label = int(distinct[1] <= distinct[0])
    if len(labels) != 1 or (is_regular and width == 2 and 2 * distinct[label] <= len(table)):
        return _Columns(1 - label, label, 0, 2)
    if is_regular and len(rows) > 1:
        raise rows[0][0].error(
            f"This is a table, with {show_all(table[0])}, but which column has the terms? "
            f"{_NAME_COLUMNS} If each line is one term, put it in quotes."
        )
    return None


def _is_number(cell: Sequence[str]) -> bool:
    """An empty or missing cell passes too."""
    return not any(cell) or bool(_NUMBER.fullmatch(cell[0]))


def _column_entries(rows: _Rows, columns: _Columns, reading: Reading) -> Iterator[Entry]:
    term, label, skipped, width = columns
    place, first = rows[max(skipped - 1, 0)]
    others = [cell for at, cell in enumerate(first) if cell and at not in (term, label)]
    if others and len(first) <= width:
        where = "below the heading" if skipped else "from the column of"
        cause = f"The terms are read {where} {show(first[term])}, and not from"
        reading.report(place, READ_AS, f"{cause} {show_all(others)}.", _NAME_COLUMNS)
    if skipped > 1:
        reading.report(place, READ_AS, "This is read as the header, and the lines above as notes.")
    for place, cells in rows[skipped:]:
        if any(cell.strip() for cell in cells[width:]):
            raise place.error(
                f"Expected {width} cells, but found {show_all(cells)}. Put quotes around a term "
                "that holds the delimiter, or name the columns in a header: term, label."
            )
        cells = cells + [""] * width
        yield place, cells[term], None if label is None else cells[label].strip() or None


def _line_entries(
    file: TextFile, lines: Sequence[tuple[Place, str]], labels: _Labels, reading: Reading
) -> Iterator[Entry]:
    # A spreadsheet quotes a term that has a comma, and may add empty cells.
    bare = [(place, line.strip().strip(_DELIMITERS)) for place, line in lines]
    if len(bare) > 1 and all(_BULLET.match(line) for _, line in bare):
        bare = [(place, _BULLET.sub("", line, count=1)) for place, line in bare]
    terms = [(at, _cells(one, "\t")[0] if _is_quoted(one) else one) for at, one in bare]
    is_sheet = file.source.name.casefold().endswith((".csv", ".tsv"))
    if len(terms) > 1:
        place, first = terms[0]
        if _is_named(first, [*labels, *(_TERM_HEADERS if is_sheet else ["term"])]):
            del terms[0]
            fix = "If it is a term, move it down."
            reading.report(place, READ_AS, f"{show(first)} is read as a header.", fix)
        elif is_sheet:
            fix = "If it is a header, replace it by: term"
            reading.report(place, READ_AS, f"{show(first)} is read as a term.", fix)
    if joined := [
        one for one in bare if re.search(r"[\t;|]|,\D|   ", one[1]) and not _is_quoted(one[1])
    ]:
        place, first = joined[0]
        reading.report(place, READ_AS, f"Each line is read as one term, even {show(first)}.")
    return ((place, term, None) for place, term in terms)


def _is_quoted(line: str) -> bool:
    return bool(re.fullmatch(_QUOTED, line))
