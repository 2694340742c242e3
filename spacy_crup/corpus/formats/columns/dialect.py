"""Whether a text file has one token a row, and how its rows split into cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from spacy_crup.corpus import limits
from spacy_crup.corpus.csv_rows import csv_cells, csv_rows
from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.formats.columns.headers import names_words_and_tags
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.tags import OUTSIDE_TAG, PLACEHOLDER, is_tag, mostly_tags

_SPACES = re.compile(r"[ \t]+")  # Not `str.split`: a no-break space can be a word.
_QUOTED = re.compile(r'"([^"]|"")*"')
_LIST = re.compile(r"""(?:^|[\t,;|] ?)"?\[[\[{("'].*[,\s].*\]""")
_DOCUMENT_MARK = re.compile(r"[-=<'\"]*DOC[-_]?(START|END)[->\"]*(?![^\s,;|])", re.IGNORECASE)


def is_document_mark(cells: list[str]) -> bool:
    """Whether the row is DOCSTART in any spelling, or the code fence of a copied example."""
    is_fence = len(cells) == 1 and cells[0].startswith("```")
    return is_fence or any(map(_DOCUMENT_MARK.match, cells[:3]))


@dataclass(frozen=True)
class Dialect:
    """How to split rows. `delimiter` is a space for any run of spaces and tabs."""

    delimiter: str
    width: int
    #: Tab-separated files quote cells only if a spreadsheet wrote them.
    is_quoted: bool = False
    #: Bare labels with spaces in them, in a file that spaces also separate.
    spaced_labels: frozenset[str] = frozenset()
    #: The last column is the only one with tags, so a row of any length ends in its tag.
    ends_in_tag: bool = False

    def rows(self, file: TextFile) -> Iterator[tuple[int, list[str]]]:
        """Numbered rows, without empty cells at their end: a blank row has no cells."""
        if self.delimiter in " \t":
            return ((number, self.split(line)) for number, line in file.lines())
        rows = csv_rows(file, self.delimiter, skip_spaces=True)
        return ((number, self._evened(_tidy(cells))) for number, cells in rows)

    def split(self, line: str) -> list[str]:
        line = line.rstrip("\r\n\x1a")
        if self.delimiter not in " \t":
            return self._evened(_tidy(csv_cells(line, self.delimiter, skip_spaces=True)))
        if line.isspace():
            return []
        if self.delimiter == "\t" and "\t" in line:
            cells = _tidy(line.split("\t"))
        else:
            cells = self._rejoin(_tidy(_SPACES.split(line.strip(" \t"))), line)
        cells = _tidy(list(map(_unquote, cells))) if self.is_quoted else cells
        return self._evened(cells, has_tabs="\t" in line)

    def _evened(self, cells: list[str], *, has_tabs: bool = False) -> list[str]:
        """A row of uneven length, with cells added or dropped before its tag."""
        last = self.width - 1
        if len(cells) in (0, 1, self.width) or not self.ends_in_tag:
            return cells
        if not is_tag(cells[-1]) or cells[0].startswith("# "):
            return cells
        # Without tabs, or with a second tag, a long row is more likely two rows run together.
        if len(cells) > self.width and (not has_tabs or any(map(is_tag, cells[1:-1]))):
            return cells
        return [*(cells[:-1] + [""] * last)[:last], cells[-1]]

    def _rejoin(self, cells: list[str], line: str) -> list[str]:
        """Put back together a label or a word that holds spaces."""
        last = self.width - 1
        if len(cells) == last > 0 and line[0] in " \t" and is_tag(cells[-1]):
            return ["", *cells]  # The word itself was a space.
        if len(cells) <= self.width or last < 1:
            return cells
        label = " ".join(cells[last:])
        has_prefix = len(cells[last]) > 1 and is_tag(cells[last]) and not is_tag(cells[-1])
        if has_prefix or label in self.spaced_labels:
            return [*cells[:last], label]
        # Any more parts, or a tag among them, and this is more likely two rows run together.
        word = cells[:-last]
        if is_tag(cells[-1]) and len(word) <= 3 and word[0] != "#" and last == 1:
            return cells if any(map(is_tag, word[1:])) else [" ".join(word), cells[-1]]
        return cells


def find_dialect(file: TextFile, reading: Reading) -> Dialect | None:
    """The dialect under which most rows have a tag, or None if this is another kind of file."""
    lines = [line for line in file.sample if line.strip() and not line.startswith("#")]
    lines = lines or [line for line in file.sample if line.strip()]
    if 3 * sum(bool(_LIST.search(line)) for line in lines[:10]) >= len(lines[:10]):
        return None  # A whole text in each row.
    best, best_share = None, 0.0
    for delimiter in "\t,;| ":
        if 2 * sum(delimiter in line.replace("\t", "\t ") for line in lines) < len(lines):
            continue
        is_quoted = delimiter in " \t" and _is_quoted(lines, delimiter)
        unsized = Dialect(delimiter, 0, is_quoted)
        rows = [row for row in map(unsized.split, lines) if row and not is_document_mark(row)]
        if not rows or not 2 <= (width := _width(rows, delimiter)) <= limits.MAX_COLUMNS:
            continue
        dialect = Dialect(delimiter, width, is_quoted, _spaced_labels(rows, width))
        dialect = replace(dialect, ends_in_tag=_ends_in_tag(rows, width))
        fitted = [row for row in map(dialect.split, lines) if row and not is_document_mark(row)]
        fitted = [row for row in fitted if not PLACEHOLDER.fullmatch(row[-1])] or fitted
        # Earlier delimiters win unless a later one is clearly better.
        if (share := _tagged_share(fitted, dialect, reading)) > 1.2 * best_share:
            best, best_share = dialect, share
    if best and reading.allow_raw and not _is_surely_tokens(best, file, reading):
        return None
    if best and best.delimiter in " \t":
        all_lines = (line for _, line in file.lines() if not line.startswith("#"))
        return replace(best, is_quoted=best.is_quoted or _is_quoted(all_lines, best.delimiter))
    return best


def _is_surely_tokens(dialect: Dialect, file: TextFile, reading: Reading) -> bool:
    """A list such as "Group O", "Group A" is raw text: tokens show more than a column with an O."""
    rows = list(map(dialect.split, file.sample))
    if reading.options.tag_column is not None or any(map(names_words_and_tags, rows[:10])):
        return True
    cells = {cell for row in rows for cell in row}
    if any(is_tag(cell) and len(cell) > 1 for cell in cells):
        return True
    if 2 * sum(any(cell.count(" ") > 1 for cell in row) for row in rows) > len(rows):
        return False
    has_sentences = re.search("xx +x|x +xx", "".join("x" if row else " " for row in rows))
    has_labels = any(len(row[-1]) > 2 and row[-1].isupper() for row in rows if row)
    return bool(has_sentences or has_labels or cells & {".", "!", "?"})


def _ends_in_tag(rows: list[list[str]], width: int) -> bool:
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return list(map(mostly_tags, columns)) == [False] * (width - 1) + [True]


def _width(rows: list[list[str]], delimiter: str) -> int:
    if delimiter != " ":
        if header := next(filter(names_words_and_tags, rows[:10]), None):
            return len(header)
        widths = Counter(len(row) for row in rows if any(map(is_tag, row)))
    else:
        widths = Counter(
            len(row) for row in rows if OUTSIDE_TAG in row[1:] or row[0] == OUTSIDE_TAG
        )
        # Without an O, every row may end in a label with spaces, so count up to its prefix.
        widths = widths or Counter(
            max(index for index, cell in enumerate(row) if is_tag(cell)) + 1
            for row in rows
            if any(map(is_tag, row[1:]))
        )
    return (widths or Counter(map(len, rows))).most_common(1)[0][0]


def _tagged_share(rows: list[list[str]], dialect: Dialect, reading: Reading) -> float:
    """How sure it is that these rows are tokens: 0 if they are not, up to 1."""
    is_spaced = dialect.delimiter == " "
    top = rows[:10]
    if any("annotation_id" in row for row in top):
        return 0.0  # Label Studio's table.
    if any(names_words_and_tags(row) and len(row) == dialect.width for row in top):
        return 1.0
    if dialect.delimiter == "|" and any(cell.startswith("O ") for row in rows for cell in row[1:]):
        return 0.0  # A whole sentence of word|TAG pairs in each line.
    regular = [row for row in rows if len(row) == dialect.width]
    regularity = len(regular) / len(rows)
    shares = [sum(map(is_tag, column)) / len(rows) for column in zip(*regular, strict=True)]
    if is_spaced and regular:
        # Sentences can start with "O", and one can end in "B-cell".
        if len(rows) < 3 or regularity < 0.9:
            shares[0] = 0
        if len(rows) == 1 and dialect.width > 4:
            return 0.0
    share = max(shares, default=0.0)
    if share >= 0.5 or (share >= 0.1 and regularity >= (0.9 if is_spaced else 0.6)):
        return share
    # Tags that are numbers, or that hold no O, can still be named by an option.
    is_numbered = all(row[-1].isdigit() and " " not in row[0] for row in regular[1:])
    is_numbered = is_numbered and dialect.width == 2 and any(row[-1] == "0" for row in regular)
    is_named = reading.options.tag_column is not None and not reading.options.text_key
    return 0.05 if regularity >= 0.9 and (is_numbered or is_named) else 0.0


def _spaced_labels(rows: list[list[str]], width: int) -> frozenset[str]:
    """The ends of long rows that are a label, and not the rest of a word and then a label."""
    middles = {tuple(row[1:-1]) for row in rows if len(row) == width > 2}
    words = defaultdict(set)
    labels = set()
    for row in rows:
        if len(row) > width and not is_tag(row[-1]):
            label = " ".join(row[width - 1 :])
            words[label].add(row[0])
            if len(words[label]) > 1 or tuple(row[1 : width - 1]) in middles:
                labels.add(label)
    return frozenset(labels)


def _is_quoted(lines: Iterable[str], delimiter: str) -> bool:
    """Whether some cell needs its quotes, and no quote stands alone as a word would."""
    is_needed = False
    for line in lines:
        for cell in map(str.strip, line.split(delimiter) if '"' in line else ()):
            if cell.startswith('"'):
                if not _QUOTED.fullmatch(cell):
                    return False
                is_needed = is_needed or is_tag(cell[1:-1]) or any(map(cell[1:-1].count, ',;"'))
    return is_needed


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _tidy(cells: list[str]) -> list[str]:
    cells = [cell.strip(" \t") for cell in cells]
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
