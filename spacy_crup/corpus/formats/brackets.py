"""Entities written like Markdown links, a text a line: `[rye flour](FOOD)`."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.markup import trimmed
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Reading, TextRecord

# Rasa adds `[text](LABEL:value)`, `[text]{"entity": ...}` and `[text][{...}, {...}]`.
_LABELS = r"(?:\((?P<target>[^()]+)\)|(?P<json>\{\s*[\"'][^{}]*\}|\[\s*\{[^\[\]]*\}\s*\]))"
_MARK = re.compile(rf"\[[^\[\]]+\]{_LABELS}")
_BRACKET = re.compile(rf"\[|(?<!\[)\]{_LABELS}|\]")
_LINK = re.compile(
    r"(https?|ftp|mailto|tel):.*|www\..*|[^:]*[/#?=@\"].*|[\W\d].*"
    r"|[^:]*\.(md|html?|txt|pdf|py|png|jpe?g|gif|svg|com|org|net|io)"
)


def marked_record(line: str, place: Place, reading: Reading) -> TextRecord:
    """The record of one text with its marks. A real link stays in the text as it is."""
    pieces: list[str] = []
    opened: list[tuple[int, int]] = []
    marks: list[tuple[int, int, list[str]]] = []
    end = 0
    for bracket in _BRACKET.finditer(line):
        pieces += [line[end : bracket.start()], bracket[0]]
        end = bracket.end()
        if bracket[0] == "[":
            opened.append((len(pieces) - 1, bracket.start()))
        elif opened:
            first, start = opened.pop()
            if bracket[0] != "]" and _is_entity(bracket):
                pieces[first] = pieces[-1] = ""
                marks.append((first, len(pieces), labels := _labels(bracket)))
                if not labels and not reading.texts_only:
                    reading.skip(
                        place.bad(f'{show(line[start:end])} is not JSON with an "entity".')
                    )
    record = TextRecord(place, "".join(pieces) + line[end:])
    offsets = list(accumulate(map(len, pieces), initial=0))
    for first, last, labels in marks:
        record.unknown += [(offsets[first], offsets[last])] * (not labels)
        for label in labels:
            record.entities += trimmed(record.text, offsets[first], offsets[last], label)
    return record


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    lines = [list(_MARK.finditer(line)) for line in file.sample if line.strip()]
    marks = [_is_entity(mark) for marks in lines for mark in marks]
    if 2 * sum(marks) <= len(marks) or reading.allow_raw:
        return None
    texts = ((file.at(number), line.strip()) for number, line in file.lines())
    return (marked_record(text, place, reading) for place, text in texts if text)


def _is_entity(mark: re.Match[str]) -> bool:
    return not (mark["target"] and _LINK.fullmatch(mark["target"].strip()))


def _labels(mark: re.Match[str]) -> list[str]:
    if mark["target"]:
        return [mark["target"].partition(":")[0]]
    try:
        value = json.loads(mark["json"])
        return [str(item["entity"]) for item in (value if isinstance(value, list) else [value])]
    except (ValueError, LookupError, TypeError):
        return []


FORMAT = TextFormat("[text](LABEL) markup", _find, order=5)
