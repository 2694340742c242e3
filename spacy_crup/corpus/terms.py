"""Term lists: a term a line, a table of terms and labels, or spaCy's patterns."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.matcher import Matcher
from spacy.vocab import Vocab

from spacy_crup.corpus import limits
from spacy_crup.corpus.csv_rows import csv_cells
from spacy_crup.corpus.decoding import TextFile, decode
from spacy_crup.corpus.formats.json_rows import find_rows
from spacy_crup.corpus.gold import without_surrogates
from spacy_crup.corpus.options import ReadOptions
from spacy_crup.corpus.problems import Place, Problem, show, show_all
from spacy_crup.corpus.records import Reading, checked_label
from spacy_crup.corpus.sources import find_sources

#: A file or folder, or else the terms themselves: strings, or dicts as in a patterns file.
TermSource = str | Path | Iterable[str | Mapping[str, Any]]

_TERM_HEADERS = {"term", "terms", "pattern", "phrase", "name", "text", "word", "keyword"}
_LABEL_HEADERS = {"label", "type", "entity type", "entity_type", "tag", "category", "class"}
# Raw text is only tokenized, so a pattern could never match on these.
PREDICTED = {"POS", "TAG", "MORPH", "LEMMA", "DEP", "_", "ENT_TYPE", "ENT_IOB", "ENT_ID"}

#: Where a term stands, its phrase or token pattern, and its label if it has one.
_Entry = tuple[Place, Any, Any]
_RecordReader = Callable[[Place, Any], _Entry]
_Rows = list[tuple[Place, list[str]]]


class Term(NamedTuple):
    """`text` is the phrase, or else a readable form of the token `pattern`."""

    text: str
    label: str
    pattern: list[dict[str, Any]] | None = None

    @property
    def is_phrase(self) -> bool:
        return self.pattern is None or self.text != _as_json(self.pattern)


def read_terms(
    source: TermSource,
    labels: Sequence[str] | None,
    options: ReadOptions | None = None,
    likely_labels: Sequence[str] = (),
) -> tuple[list[Term], list[Problem]]:
    """The distinct terms of `labels`, or of all labels, in order; and the warnings.

    A term without a label takes the only one of `labels`, or else of `likely_labels`.
    """
    reading, named = Reading(options or ReadOptions()), labels or likely_labels
    whole, entries = read_entries(source, named, reading, _entry, "<terms>")
    terms = {repr(term): term for term in (_term(*entry, named) for entry in entries)}
    if not terms:
        raise whole.error("There are no terms in it. Write one a line.")
    kept = [term for term in terms.values() if labels is None or term.label in labels]
    if not kept:
        found = show_all(dict.fromkeys(term.label for term in terms.values()))
        raise whole.error(f"No term has the label {show_all(labels or ())}. It has {found}.")
    return kept, reading.problems


def read_entries(
    source: TermSource, labels: Collection[str], reading: Reading, read: _RecordReader, name: str
) -> tuple[Place, Iterator[_Entry]]:
    """The source's place, which is `name` unless it is a path, and its unchecked entries."""
    if isinstance(source, str | Path):
        files = (decode(one, reading) for one in find_sources(Path(source)))
        entries = (entry for file in files for entry in _file_entries(file, labels, reading, read))
        return Place(str(source)), entries
    return Place(name), (read(Place(name, record=n), one) for n, one in enumerate(source, 1))


def _file_entries(
    file: TextFile, labels: Collection[str], reading: Reading, read: _RecordReader
) -> Iterator[_Entry]:
    if (records := find_rows(file, reading)) is not None:
        yield from (read(place, record) for place, record in records)
        return
    lines = [(file.at(number), line.strip()) for number, line in file.lines()]
    lines = [(place, line) for place, line in lines if line.strip(",;") and line[:2] != "# "]
    for delimiter in "\t;,":
        rows = [(place, _cells(line, delimiter)) for place, line in lines]
        if (table := _table_entries(rows, labels)) is not None:
            yield from table
            return
    has_header = bool(lines) and lines[0][1].casefold() in ("term", "terms")
    for place, line in lines[has_header:]:
        # A spreadsheet quotes a term that has a comma, and may add empty cells.
        line = line.rstrip(",;")
        yield place, _cells(line, "\t")[0] if line[0] == line[-1] == '"' else line, None


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in csv_cells(line, delimiter, skip_spaces=True)]


def _table_entries(rows: _Rows, labels: Collection[str]) -> list[_Entry] | None:
    """None unless a header or a column of labels shows a table: terms can hold commas too."""
    for index, (place, cells) in enumerate(rows[:5]):
        names = [cell.casefold() for cell in cells]
        if _LABEL_HEADERS.intersection(names) and {"regex", "forbid"}.intersection(names):
            raise place.error(
                "A table holds only terms. Give --rules a line of JSON for each rule, such as "
                '{"label": "ORDER", "regex": "ORD-[0-9]+", "forbid": false}'
            )
        term = next((at for at, name in enumerate(names) if name in _TERM_HEADERS), None)
        label = next((at for at, name in enumerate(names) if name in _LABEL_HEADERS), None)
        if term is not None and (label is not None or (index == 0 and len(names) > 1)):
            return [_row_entry(*row, len(names), term, label) for row in rows[index + 1 :]]
    pairs = [cells[:2] for _, cells in rows if len(cells) > 1 and all(cells[:2])]
    if 2 * len(pairs) <= len(rows):
        return None
    columns = [{cells[at] for cells in pairs} for at in (0, 1)]
    named = [at for at in (1, 0) if columns[at] & set(labels)]
    label = named[0] if named else int(len(columns[1]) <= len(columns[0]))
    if len(labels) == 1 and not named and 2 * len(columns[label]) > len(pairs):
        return None
    return [_row_entry(*row, 2, 1 - label, label) for row in rows]


def _row_entry(place: Place, cells: list[str], width: int, term: int, label: int | None) -> _Entry:
    if any(cells[width:]):
        raise place.error(
            f"Expected {width} cells, but found {show_all(cells)}. Put quotes around a term that "
            "holds the delimiter, or name the columns in a header: term, label."
        )
    cells = cells + [""] * width
    return place, cells[term], None if label is None else cells[label] or None


def _entry(place: Place, item: Any) -> _Entry:
    if isinstance(item, str):
        return place, item, None
    if isinstance(item, Mapping) and ("regex" in item or item.get("forbid")):
        raise place.error("This is a rule, and no term to learn from. Give it with --rules.")
    if not isinstance(item, Mapping) or "pattern" not in item:
        raise place.error(
            f'Expected a term, or {{"label": "DRUG", "pattern": "aspirin"}}, but found '
            f"{show(item)}. Annotated texts do not belong in a term list."
        )
    return place, item["pattern"], item.get("label")


def _term(place: Place, pattern: Any, label: Any, labels: Sequence[str]) -> Term:
    term = checked_term(place, pattern, label, labels)
    keys = {key.upper() for token in term.pattern or () for key in token}
    if predicted := sorted(keys & PREDICTED):
        raise place.error(
            f"The pattern reads {', '.join(predicted)}, but raw text is only tokenized. "
            "Use attributes of the word itself, such as LOWER, TEXT or SHAPE."
        )
    return term


def checked_term(place: Place, pattern: Any, label: Any, labels: Sequence[str]) -> Term:
    if isinstance(pattern, str) and len(pattern) > limits.MAX_TERM_CHARACTERS:
        raise place.error(
            f"The term {show(pattern)} has {len(pattern):,} characters, and the limit is "
            f"{limits.MAX_TERM_CHARACTERS:,}. Write one term a line."
        )
    label = label_of(place, pattern, label, labels)
    if isinstance(pattern, str):
        if not pattern.strip():
            raise place.error("The term is empty. Fill it in, or remove it.")
        return Term(without_surrogates(" ".join(pattern.split())), label)
    try:
        Matcher(Vocab(), validate=True).add(label, [pattern])
    except (ValueError, TypeError, re.error) as error:
        cause = str(error).strip().splitlines()[-1].lstrip("- ")
        raise place.error(f"{show(pattern)} is not a token pattern: {cause}.") from None
    return Term(_spelled(pattern), label, pattern)


def label_of(place: Place, pattern: Any, label: Any, labels: Sequence[str]) -> str:
    if label is None and len(labels) != 1:
        raise place.error(
            f"The term {show(pattern)} has no label. Name exactly one with --labels, or give "
            "each term its own, as in: aspirin,DRUG"
        )
    return checked_label(str(labels[0] if label is None else label), place)


def _spelled(pattern: list[dict[str, Any]]) -> str:
    """The words of a pattern that only lists words, and otherwise its JSON."""
    items = [item for token in pattern for item in token.items()]
    words = [
        value
        for key, value in items
        if key.upper() in ("LOWER", "TEXT", "ORTH") and isinstance(value, str)
    ]
    is_phrase = len(words) == len(items) == len(pattern)
    return " ".join(words) if is_phrase else _as_json(pattern)


def _as_json(pattern: list[dict[str, Any]]) -> str:
    return json.dumps(pattern, ensure_ascii=False)
