"""CoNLL-U and CoNLL-U Plus, with the entity tag in MISC or in a column of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import conllu
from conllu.exceptions import ParseException

from spacy_crup.annotations import Entity
from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.tags import OUTSIDE_TAG, PREFIXED, TagDecoder

_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_DECLARATION = "# global.columns ="
_ROW = re.compile(r"\d+([-.]\d+)?\t")
_TAG_NAMES = ("ne", "ner", "name", "namedentity", "entity")
_EMPTY = ("_", "*", "")


class _Token(NamedTuple):
    place: Place
    word: str
    has_space: bool
    #: The keys of MISC, and the columns that could hold a tag. None if the row is broken.
    values: dict[str, str] | None


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    rows = [line.rstrip() for line in file.sample if line.strip() and not line.startswith("#")]
    width = Counter(row.count("\t") + 1 for row in rows).most_common(1)[0][0] if rows else 0
    declared = next((line for line in file.sample if line.startswith(_DECLARATION)), "")
    columns = declared.removeprefix(_DECLARATION).lower().split() or list(_COLUMNS)
    numbered = [match for row in rows if (match := _ROW.match(row))]
    if width < len(columns) or "form" not in columns or len(numbered) < 0.9 * len(rows):
        return None
    has_plain_tags = any(OUTSIDE_TAG in row.split("\t")[3:] for row in rows)
    multiword = sum(bool(match[1]) for match in numbered)
    if 2 * multiword > len(rows) or (has_plain_tags and not multiword and not _has_misc_tags(rows)):
        return None  # Ordinary columns, whose reader can find tags of any kind.
    columns += map(str, range(len(columns) + 1, width + 1))
    return _read(file, columns, reading)


def _has_misc_tags(rows: list[str]) -> bool:
    return any(re.search(r"[\t|]\w+=[BIUS]-", row) for row in rows)


def _read(file: TextFile, columns: list[str], reading: Reading) -> Iterator[TextRecord]:
    key = "" if reading.texts_only else _tag_key(file, columns, reading) or ""

    def tags_of(sentence: list[_Token]) -> list[str | None]:
        tags = (None if t.values is None else t.values.get(key, "_") for t in sentence)
        return [OUTSIDE_TAG if tag in _EMPTY else tag for tag in tags]

    sentences = _sentences(file, columns, reading) if key else ()
    seen = Counter(tag for sentence in sentences for tag in tags_of(sentence) if tag)
    decoder = TagDecoder(seen, reading.names, reading)
    writes_outside = any(
        (token.values or {}).get(key) == OUTSIDE_TAG
        for sentence in (_sentences(file, columns, reading) if key else ())
        for token in sentence
    )
    for sentence in _sentences(file, columns, reading):
        places, words, spaces, _ = zip(*sentence, strict=True)
        record = decoder.record(words, tags_of(sentence), places)
        record.coverage = record.coverage if key else Coverage.RAW
        if writes_outside and all((t.values or {}).get(key, "") in _EMPTY for t in sentence):
            record.left_out("No word of the sentence has been given a tag.")
        yield _respaced(record, [*spaces[:-1], False])


def _sentences(file: TextFile, columns: list[str], reading: Reading) -> Iterator[list[_Token]]:
    # The parser would refuse a row for a fault in its syntax, which is of no concern here.
    fields = [name if name in ("id", "form", "misc") else f"column {name}" for name in columns]
    for is_blank, lines in groupby(file.lines(), lambda numbered: not numbered[1].strip()):
        sentence: list[_Token] = []
        last_part, has_space = None, True
        for number, line in lines:
            if is_blank or line.startswith("#"):
                continue
            place, cells = file.at(number), line.rstrip().split("\t")
            try:
                if len(cells) < len(fields):
                    raise ParseException(f"it has {len(cells)} of {len(fields)} columns")
                (row,) = conllu.parse_token_and_metadata(line, fields)
            except (ParseException, ValueError) as error:
                reading.skip(place.bad(f"The row {show(line.strip())} is not CoNLL-U: {error}."))
                sentence += [_Token(place, word, True, None) for word in cells[1:2] if word]
                continue
            misc = {key: value or "" for key, value in (row.get("misc") or {}).items()}
            if isinstance(row.get("id"), tuple):  # A multi-word token or an empty node.
                if row["id"][1] == "-":
                    last_part, has_space = row["id"][2], misc.get("SpaceAfter") != "No"
            elif row["form"]:
                is_spaced = (
                    has_space if row.get("id") == last_part else misc.get("SpaceAfter") != "No"
                )
                own = dict(zip(columns[3:], cells[3:], strict=False))
                sentence.append(_Token(place, row["form"], is_spaced, own | misc))
        if sentence:
            yield sentence


def _tag_key(file: TextFile, columns: list[str], reading: Reading) -> str | None:
    """The key of MISC or the column that `--tag-column` names, or the only one with tags."""
    present = set(columns[3:])
    tagged: dict[str, None] = {}
    for sentence in _sentences(file, columns, reading):
        for key, value in (item for token in sentence for item in (token.values or {}).items()):
            present.add(key)
            is_prefixed = value[:2] in ("B-", "I-", "S-", "U-") and PREFIXED.fullmatch(value)
            if is_prefixed or (value == OUTSIDE_TAG and key.lower() in _TAG_NAMES):
                tagged[key] = None
    names = {name.lower(): name for name in present}
    names |= {str(number): name for number, name in enumerate(columns, 1) if name in present}
    if (chosen := reading.options.tag_column) is not None and str(chosen).lower() in names:
        return names[str(chosen).lower()]
    # A gloss or a transliteration can start with "B-" too.
    likely = [key for key in tagged if key.lower() in _TAG_NAMES] or list(tagged)
    if len(likely) > 1 or chosen is not None:
        raise file.at().error(f"The tags are under {show_all(likely)}. Choose with --tag-column.")
    return next(iter(likely), None)


def _respaced(record: TextRecord, spaces: list[bool]) -> TextRecord:
    """The decoder puts a space after every word. This takes out those that the text lacks."""
    moved, old, text = {}, 0, ""
    for word, has_space in zip(record.words or (), spaces, strict=True):
        moved[old], moved[old + len(word)] = len(text), len(text) + len(word)
        old += len(word) + 1
        text += word + " " * has_space
    record.text, record.spaces = text, spaces
    record.entities = [
        Entity(moved[start], moved[end], name) for start, end, name in record.entities
    ]
    record.unknown = [(moved[start], moved[end]) for start, end in record.unknown]
    return record


FORMAT = TextFormat("CoNLL-U", _find)
