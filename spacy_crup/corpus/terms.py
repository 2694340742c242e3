"""Term lists: a term a line, a table of terms and labels, or spaCy's patterns."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.matcher import Matcher
from spacy.vocab import Vocab

from spacy_crup.annotations import plain_name
from spacy_crup.corpus import limits
from spacy_crup.corpus.decoding import TextFile, decode
from spacy_crup.corpus.formats.json_rows import find_rows
from spacy_crup.corpus.gold import without_surrogates
from spacy_crup.corpus.options import ReadOptions
from spacy_crup.corpus.problems import Place, Problem, show, show_all
from spacy_crup.corpus.records import Reading, checked_label
from spacy_crup.corpus.sources import find_sources
from spacy_crup.corpus.term_tables import READ_AS, text_entries

#: A file or folder, or the terms: strings, dicts as in a patterns file, or lists by label.
TermSource = str | Path | Iterable[str | Mapping[str, Any]] | Mapping[str, Any]

_WORD_KEYS = {"LOWER", "TEXT", "ORTH", "lower", "text", "orth"}
_RECORD_KEYS = {"pattern", "regex", "tokens", "spans"}
# Raw text is only tokenized, so a pattern could never match on these.
PREDICTED = {"POS", "TAG", "MORPH", "LEMMA", "DEP", "_", "ENT_TYPE", "ENT_IOB", "ENT_ID"}

#: Where a term stands, its phrase or token pattern, and its label if it has one.
_Entry = tuple[Place, Any, Any]
_RecordReader = Callable[[Place, Any], _Entry]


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
    spell: Callable[[str], str] = str,
) -> tuple[list[Term], list[Problem]]:
    """The distinct terms of `labels`, or of all labels, in order; and the warnings.

    A term without a label takes the only one of `labels`, or else of `likely_labels`. Labels that
    differ only in case are one, which is written as those write it, or else as `spell` does.
    """
    reading, named = Reading(options or ReadOptions()), labels or likely_labels
    whole, entries = read_entries(source, named, reading, _entry, "<terms>")
    spellings, terms, written = {plain_name(label): label for label in named}, {}, {}
    for term in (_term(*entry, named) for entry in entries):
        if term.label not in written:
            written[term.label] = spellings.setdefault(plain_name(term.label), spell(term.label))
        spelled = term._replace(label=written[term.label])
        terms[repr(spelled)] = spelled
    if not terms:
        raise whole.error("There are no terms in it. Write one a line.")
    for label in (label for label in written if written[label] != spell(label)):
        reading.report(whole, READ_AS, f"The label {show(label)} is read as {written[label]}.")
    kept = [term for term in terms.values() if labels is None or term.label in labels]
    others = show_all(dict.fromkeys(one for one in written.values() if one not in (labels or ())))
    if not kept:
        raise whole.error(f"No term has the label {show_all(labels or ())}. It has {others}.")
    if left := len(terms) - len(kept):
        reading.report(whole, READ_AS, f"The terms of {others} are left out: {left:,} in all.")
    return kept, reading.problems


def read_entries(
    source: TermSource, labels: Collection[str], reading: Reading, read: _RecordReader, name: str
) -> tuple[Place, Iterator[_Entry]]:
    """The source's place, which is `name` unless it is a path, and its unchecked entries."""
    if isinstance(source, str | Path):
        files = (decode(one, reading) for one in find_sources(Path(source)))
        entries = (entry for file in files for entry in _file_entries(file, labels, reading, read))
        return Place(str(source)), entries
    records = [source] if isinstance(source, Mapping) else source
    placed = ((Place(name, record=number), one) for number, one in enumerate(records, 1))
    return Place(name), _record_entries(placed, read)


def _file_entries(
    file: TextFile, labels: Collection[str], reading: Reading, read: _RecordReader
) -> Iterator[_Entry]:
    records = find_rows(file, reading)
    return (
        text_entries(file, labels, reading) if records is None else _record_entries(records, read)
    )


def _record_entries(records: Iterable[tuple[Place, Any]], read: _RecordReader) -> Iterator[_Entry]:
    for place, record in records:
        if not _is_by_label(record):
            yield read(place, record)
            continue
        for label, items in record.items():
            for item in items:
                fields = item if isinstance(item, Mapping) else {"pattern": item}
                yield read(place, {"label": label, **fields})


def _is_by_label(record: Any) -> bool:
    """As in {"DRUG": ["aspirin"]}."""
    if not isinstance(record, Mapping) or not _RECORD_KEYS.isdisjoint(record):
        return False
    return bool(record) and all(isinstance(one, list | tuple | set) for one in record.values())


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
    # As a phrase, it also matches where its words are not cut or cased as the tokenizer's are.
    return term._replace(pattern=None) if keys == {"LOWER"} and term.is_phrase else term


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
    if words := _words_of(pattern):
        return Term(" ".join(words), label, pattern)
    try:
        Matcher(Vocab(), validate=True).add("pattern", [pattern])
    except (ValueError, TypeError, re.error) as error:
        cause = str(error).strip().splitlines()[-1].lstrip("- ")
        raise place.error(f"{show(pattern)} is not a token pattern: {cause}.") from None
    return Term(_as_json(pattern), label, pattern)


def label_of(place: Place, pattern: Any, label: Any, labels: Sequence[str]) -> str:
    if label is None and len(labels) != 1:
        raise place.error(
            f"The term {show(pattern)} has no label. Name exactly one with --labels, or give "
            "each term its own, as in: aspirin,DRUG"
        )
    return checked_label(str(labels[0] if label is None else label), place)


def _words_of(pattern: Any) -> list[str]:
    """The words of a pattern that only lists words, and otherwise none."""
    if not isinstance(pattern, list) or not all(isinstance(one, dict) for one in pattern):
        return []
    items = [item for token in pattern for item in token.items() if len(token) == 1]
    words = [value for key, value in items if key in _WORD_KEYS and isinstance(value, str)]
    return words if len(words) == len(pattern) and all(map(str.strip, words)) else []


def _as_json(pattern: list[dict[str, Any]]) -> str:
    return json.dumps(pattern, ensure_ascii=False)
