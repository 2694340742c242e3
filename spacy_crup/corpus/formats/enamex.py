"""Entities between tags: `<ENAMEX TYPE="FOOD">`, `<FOOD>`, or OpenNLP's `<START:food>`.

Such files are seldom well-formed XML, and HTML parsers lose the case of a tag's name.
"""

import html
import re
from collections.abc import Iterator

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.markup import trimmed
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord

_TAG = re.compile(
    r"<(?P<slash>/)?(?P<name>[^\W\d][\w.:-]*)(?P<attributes>\s[^<>]*=[^<>]*|\s*)>|<[?!][^<>]*>"
)
_TYPED = re.compile(r"(?:[be]_)?(?:enamex|timex[23]?|numex)|ne|entity", re.IGNORECASE)
_TYPE = re.compile(r"""\s(?:type|label)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
#: Formatting, and the structure of newswire corpora.
_NEVER_LABELS = re.compile(
    "[abipsu]|em|strong|span|div|br|su[bp]|font|[uo]l|li|t[dhr]|table|code|pre|h[1-6]|html|head|body"
    "|doc|docno|docid|text|headline|sentence|corpus",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"&#?\w+;")


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    if reading.allow_raw:
        return None
    lines = [line for line in file.sample if line.strip()]
    if any(_typed_label(tag) for line in lines for tag in _TAG.finditer(line)):
        return _read(file, reading, has_bare_tags=False)
    # In an XML document all the text is inside tags, and here only the entities are.
    records = [_Builder(file.at(), has_bare_tags=True).add(line) for line in lines if "</" in line]
    marked = sum(builder.has_words_outside_entities for builder in records)
    if 2 * marked < len(records) or not marked:
        return None
    return _read(file, reading, has_bare_tags=True)


def _read(file: TextFile, reading: Reading, *, has_bare_tags: bool) -> Iterator[TextRecord]:
    builder = None
    for number, line in file.lines():
        builder = (builder or _Builder(file.at(number), has_bare_tags)).add(line.strip())
        # Newswire wraps its lines, also inside an entity.
        if builder.is_open and line.strip() and not has_bare_tags:
            builder.add(" ")
        else:
            yield from builder.finish(reading)
            builder = None
    if builder:
        yield from builder.finish(reading)


def _typed_label(tag: re.Match[str]) -> str | None:
    name = tag["name"] or ""
    if name.startswith("START:"):
        return name.removeprefix("START:")
    found = _TYPED.fullmatch(name) and _TYPE.search(tag["attributes"])
    return "".join(filter(None, found.groups())) if found else None


class _Builder:
    """Collects one record from its lines."""

    def __init__(self, place: Place, has_bare_tags: bool) -> None:
        self._record = TextRecord(place, "")
        self._has_bare_tags = has_bare_tags
        self._open: list[tuple[str, int]] = []
        self._strays: list[str] = []

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    @property
    def has_words_outside_entities(self) -> bool:
        text, entities = self._record.text, self._record.entities
        inside = {index for start, end, _ in entities for index in range(start, end)}
        return bool(inside) and any(c.isalnum() for i, c in enumerate(text) if i not in inside)

    def add(self, line: str) -> "_Builder":
        end = 0
        for tag in _TAG.finditer(line):
            self._add_text(line[end : tag.start()])
            self._add_tag(tag, line)
            end = tag.end()
        self._add_text(line[end:])
        return self

    def finish(self, reading: Reading) -> Iterator[TextRecord]:
        record = self._record
        record.text = record.text.rstrip()
        for tag in [*self._strays, *(t for t, _ in self._open)]:
            reading.skip(
                record.place.bad(f"A {show(tag)} tag has no partner that ends or starts it.")
            )
            record.coverage = Coverage.PARTIAL
        if record.text:
            yield record

    def _add_text(self, text: str) -> None:
        # A tag with a space on each side leaves one.
        if not self._record.text[-1:].strip():
            text = text.lstrip(" ")
        self._record.text += _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)

    def _add_tag(self, tag: re.Match[str], line: str) -> None:
        name, text = tag["name"] or "", self._record.text
        if self._has_bare_tags:
            if not name or _NEVER_LABELS.fullmatch(name):
                return
            if not tag["slash"] and f"</{name}" not in line and not name.isupper():
                self._add_text(tag[0])  # A placeholder, such as <unk>.
                return
            label = None if tag["slash"] else name
        elif (label := _typed_label(tag)) is None and name != "END":
            if not _TYPED.fullmatch(name):
                return
            if not (tag["slash"] or name.lower().startswith("e_")):
                label = name
        if label is not None:
            self._open.append((label, len(text)))
        elif self._open and (not self._has_bare_tags or self._open[-1][0] == name):
            label, start = self._open.pop()
            self._record.entities += trimmed(text, start, len(text), label)
        else:
            self._strays.append(name)


FORMAT = TextFormat("ENAMEX and <LABEL> tags", _find, order=5)
