"""WebAnno TSV 3, which INCEpTION exports: a token a row, and a column for each layer's feature."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from spacy_crup.annotations import Entity
from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.keys import several_spans_keys
from spacy_crup.corpus.label_cleaning import join_tagged_spans
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Coverage, Reading, TextRecord

_SIGNATURE = "#FORMAT=WebAnno TSV 3"
_ROW = re.compile(r"(?P<sentence>\d+)-\d+(?P<part>\.\d+)?\t(?P<start>\d{1,9})-(?P<end>\d{1,9})\t.")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_VALUE = re.compile(r"(?P<label>(?:\\.|[^\\])*?)(?:\[(?P<id>\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_USUAL_FEATURES = ("value", "label", "type")


class _Row(NamedTuple):
    place: Place
    sentence: str
    #: The row repeats part of the token before it, for a span that starts or ends inside it.
    is_part: bool
    start: int
    end: int
    word: str
    #: By `Layer.feature`. None if the row is broken.
    cells: dict[str, str] | None


@dataclass
class _Document:
    #: The name of each column, and whether it could hold entity labels.
    columns: list[tuple[str, bool]] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    if not file.head.lstrip().startswith(_SIGNATURE):
        return None
    records = (record for own in _documents(file, reading) for record in _records(own, reading))
    return (replace(record, folder=file.source.folder) for record in records)


def _documents(file: TextFile, reading: Reading) -> Iterator[_Document]:
    document = _Document()
    for number, line in file.lines():
        line, place = line.rstrip("\r\n"), file.at(number)
        if line.startswith(_SIGNATURE):
            yield document
            document = _Document()
        elif line.startswith(("#T_SP=", "#T_CH=", "#T_RL=")):
            document.columns += _columns(line.strip())
        elif match := _ROW.match(line):
            word, *cells = line.split("\t")[2:]
            names = [name for name, is_span in document.columns if is_span]
            values = dict(zip((name for name, _ in document.columns), cells, strict=False))
            if not (is_sound := all(map(values.get, names))):
                reading.skip(place.bad(f"The row {show(line)} lacks a column of the header."))
            start, end, is_part = int(match["start"]), int(match["end"]), bool(match["part"])
            row = _Row(place, match["sentence"], is_part, start, end, _unescaped(word), None)
            document.rows.append(row._replace(cells=values) if is_sound else row)
        elif line.strip() and not line.startswith("#"):
            reading.skip(place.bad(f"Expected a token with its offsets, not {show(line)}."))
    yield document


def _columns(declaration: str) -> Iterator[tuple[str, bool]]:
    layer, *features = declaration[len("#T_SP=") :].split("|")
    # The built-in layers are parts of speech, lemmas and so on, except for one.
    is_own = "dkpro" not in layer or layer.endswith(".NamedEntity")
    for before, feature in pairwise(["", *(list(filter(None, features)) or [""])]):
        is_link = feature.startswith("ROLE_") or before.startswith("ROLE_")
        is_span = declaration.startswith("#T_SP") and is_own and not is_link
        name = f"{layer.rpartition('.')[2]}.{feature}".rstrip(".")
        yield name, is_span and feature != "identifier"


def _label_columns(document: _Document, reading: Reading) -> list[str]:
    """One column of labels, or several layers that have none and are named after their type."""
    names, place = [name for name, is_span in document.columns if is_span], document.rows[0].place
    values: dict[str, set[str]] = defaultdict(set)
    for row in document.rows:
        for name in names if row.cells else ():
            values[name].update(label for label, _ in _annotations(row, name))
    labelled = [name for name in names if values[name] - {"*"}]
    if (chosen := reading.options.spans_key) is not None:
        found = [name for name in names if chosen in (name, *name.split("."))]
        found = [name for name in found if name in labelled] or found[-1:]
        if not found and labelled:
            raise several_spans_keys(labelled, "layers", place)
    else:
        found = [name for name in labelled if name.startswith("NamedEntity.")] or labelled
    if len({name.partition(".")[0] for name in found}) == 1:
        found = [name for name in found if name.lower().endswith(_USUAL_FEATURES)] or found
    if len(found) > 1:
        raise several_spans_keys(found, "layers", place)
    if chosen is None and (others := [name for name in labelled if name not in found]):
        cause = f"The labels were read from {show(found[0])}, and not from {show_all(others)}."
        reading.report(place, "tag-column", cause, "Choose for yourself with --spans-key.")
    last_of_each_layer = {name.partition(".")[0]: name for name in names}
    return found or ([] if chosen else list(last_of_each_layer.values()))


def _records(document: _Document, reading: Reading) -> list[TextRecord]:
    if not document.rows:
        return []
    columns = [] if reading.texts_only else _label_columns(document, reading)
    records = [_record(rows, columns, reading) for rows in _sentences(document.rows, columns)]
    join_tagged_spans(records, reading)
    return records


def _sentences(rows: list[_Row], columns: list[str]) -> list[list[_Row]]:
    """Sentences stay together where a span runs from one into the next."""
    sentences: list[list[_Row]] = []
    before: set[tuple[str, str, str]] = set()
    for _, group in groupby(rows, lambda row: row.sentence):
        own = list(group)
        ids = {
            (c, *mark) for row in own for c in columns for mark in _annotations(row, c) if mark[1]
        }
        if ids.isdisjoint(before):
            sentences.append([])
        sentences[-1] += own
        before = ids
    return sentences


def _record(rows: list[_Row], columns: list[str], reading: Reading) -> TextRecord:
    # An export declares only the layers that its document uses.
    record = TextRecord(rows[0].place, "", Coverage.COMPLETE if columns else Coverage.LEFT_OUT)
    # For each span, what it covers of each token.
    spans: dict[tuple[str, str, object], dict[int, tuple[int, int, Place]]] = defaultdict(dict)
    edges, gaps, token, token_start = {0}, set(), rows[0], 0
    for index, row in enumerate(rows):
        if not row.is_part:
            if index and row.start != token.end:
                gaps.add(len(record.text))
                record.text += " "
            token, token_start = row, len(record.text)
            record.text += row.word
        # Offsets count UTF-16 units.
        skipped = token.word.encode("utf-16-le")[: 2 * max(row.start - token.start, 0)]
        start = token_start + len(skipped.decode("utf-16-le", "ignore"))
        end = min(start + len(row.word), len(record.text))
        edges |= {start, end}
        if row.cells is None:
            record.unknown.append((start, end))
        for column in columns if end > start else ():
            for label, number in _annotations(row, column):
                # A span that covers only a prefix may be written on the whole token as well.
                spans[column, label, number or index][token_start] = start, end, row.place
    pieces = [(start, end) for start, end in pairwise(sorted(edges)) if start not in gaps]
    record.words = [record.text[start:end] for start, end in pieces]
    record.spaces = [end in gaps for _, end in pieces]
    for (column, label, _), covered in spans.items():
        (start, _, place), (_, end, _) = covered[min(covered)], covered[max(covered)]
        if label != "*" or "." not in column:
            name = column if label == "*" else _unescaped(label)
            record.entities.append(Entity(start, end, name))
        else:
            reading.skip(place.bad(f"The span {show(record.text[start:end])} has no label."))
            record.unknown.append((start, end))
    return record


def _annotations(row: _Row, column: str) -> list[tuple[str, str]]:
    """The label, still escaped, and the number that joins tokens, for each span on this row."""
    values = map(_VALUE.fullmatch, _STACKED.findall((row.cells or {}).get(column, "").strip()))
    return [(value["label"], value["id"] or "") for value in values if value and value[0] != "_"]


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*tnrfb]|->)", lambda match: _ESCAPES.get(match[1], match[1]), text)


FORMAT = TextFormat("WebAnno TSV 3", _find)
