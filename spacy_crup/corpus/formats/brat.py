"""brat's standoff format: `name.ann` marks spans in `name.txt`, which lies beside it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

from spacy_crup.annotations import Entity
from spacy_crup.corpus.decoding import TextFile, decode
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import read_span

_SETTINGS = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
_ENTITY = re.compile(
    r"(?P<id>T\S*)[\t ]+(?P<label>[^\t]+?)[\t ]"
    r"(?P<offsets>\d{1,9}[\t ]\d{1,9}(;\d{1,9} \d{1,9})*)([\t ](?P<quote>.*))?"
)
# Relations, events, attributes, normalizations, notes and equivalences.
_OTHER = re.compile(r"([REAMN#]\S*|\*)\t")
_EVENT = re.compile(r"E\S*\t\S+:(?P<trigger>T\S*)")
#: The `--spans-key` for projects that model what they look for as events.
_WITH_TRIGGERS = "triggers"


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    path, sibling = PurePath(file.source.name), file.source.sibling
    if path.name in _SETTINGS:
        return iter(())
    if path.suffix == ".txt" and not reading.texts_only and (marks := sibling(f"{path.stem}.ann")):
        is_read = marks.name in reading.companions
        return iter(()) if is_read else _read(file, decode(marks, reading), reading)
    first = next(filter(str.strip, file.sample), "")
    is_marked = bool(_OTHER.match(first) or _ENTITY.fullmatch(first))
    if not (
        is_marked or not first if path.suffix == ".ann" else re.match(r"T\d+\t\S+ \d+ \d", first)
    ):
        return None
    if not (text := sibling(f"{path.stem}.txt")) or text.name == file.source.name:
        raise file.at().error(
            f"These are brat's annotations, but {path.stem}.txt is not beside them."
        )
    # Where only texts are wanted, the text file is read by itself, as any other.
    if reading.texts_only or file.source.name in reading.companions:
        return iter(())
    return _read(decode(text, reading), file, reading)


def _read(text: TextFile, marks: TextFile, reading: Reading) -> Iterator[TextRecord]:
    reading.companions.add(marks.source.name)
    record = TextRecord(marks.at(), text.text(), folder=marks.source.folder)
    record.is_untouched = not marks.head.strip()  # brat needs a file for every document.
    triggers = {event["trigger"] for _, line in marks.lines() if (event := _EVENT.match(line))}
    for number, line in marks.lines():
        match = _ENTITY.fullmatch(line.rstrip("\r\n"))
        if match and match["id"] in triggers and reading.options.spans_key != _WITH_TRIGGERS:
            cause = f"The {show(match['label'])} span triggers an event, and is no entity."
            fix = f"To read triggers too, pass --spans-key {_WITH_TRIGGERS}."
            reading.report(marks.at(number), "event-trigger", cause, fix, match["quote"])
        elif match:
            _add_entity(match, marks.at(number), record, reading)
        elif line.strip() and not _OTHER.match(line):
            reading.skip(
                marks.at(number).bad(f"Expected a brat annotation, not {show(line.strip())}.")
            )
            record.coverage = Coverage.PARTIAL
    yield record


def _add_entity(match: re.Match[str], place: Place, record: TextRecord, reading: Reading) -> None:
    """brat splits a span at each line break, so parts with only whitespace between are one."""
    parts: list[Entity] = []
    pairs = [tuple(map(int, pair.split())) for pair in match["offsets"].split(";")]
    quote = match["quote"] or ""
    for start, end in pairs:
        own = quote[: end - start] if len(pairs) > 1 else quote
        quote = quote[end - start + 1 :]
        span = {"start": start, "end": end, "label": match["label"], "text": own}
        parts += read_span(span, record, reading, place)
    parts.sort()
    gaps = (record.text[left.end : right.start] for left, right in pairwise(parts))
    if len(parts) == len(pairs) and not any(map(str.strip, gaps)):
        record.entities.append(parts[0]._replace(end=parts[-1].end))
    elif parts:
        cause = "The span is discontinuous, which an entity cannot be. Its tokens count as unknown."
        reading.report(place, "discontinuous", cause, text=match["quote"])
        record.unknown += [(part.start, part.end) for part in parts]


FORMAT = TextFormat("brat", _find)
