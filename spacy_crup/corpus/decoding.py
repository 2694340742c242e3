"""Bytes in, lines of text out."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO

import chardet

from spacy_crup.corpus import limits
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.sources import CHUNK_BYTES, ByteSource
from spacy_crup.errors import CrupError

_HEAD_SIZE = 2**16
_SAMPLE_LINES = 2000
_SAMPLE_LINE_LENGTH = 4000
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WESTERN = ("cp1252", "iso8859-1")
# Offered every code page, the detector takes short Western texts for other scripts.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", *_WESTERN)
_ACCENT = re.compile(rb"[\x80-\xff]")
_NO_WESTERN_ACCENT = re.compile(rb"[\x80-\xff]{3,}|[\xc2-\xdf][\x80-\xbf]")


@dataclass(frozen=True)
class TextFile:
    """A source that is known to decode from start to end."""

    source: ByteSource
    encoding: str
    newline: str
    head: str

    def at(self, line: int | None = None) -> Place:
        return Place(self.source.name, line)

    @cached_property
    def sample(self) -> list[str]:
        """The first lines, cut short and without their endings, to recognize a format by."""
        with self.open() as stream:
            start = stream.read(_SAMPLE_LINES * _SAMPLE_LINE_LENGTH // 4)
        lines = start.split(self.newline, _SAMPLE_LINES)[:_SAMPLE_LINES]
        return [line[:_SAMPLE_LINE_LENGTH].lstrip("\ufeff").rstrip("\r") for line in lines]

    def text(self) -> str:
        """The whole file, for formats that cannot be read a line at a time."""
        with self.open() as stream:
            text = stream.read(limits.MAX_RECORD_CHARACTERS + 1)
        if len(text) > limits.MAX_RECORD_CHARACTERS:
            raise too_long(self.at())
        return text.removeprefix("\ufeff")

    def source_code(self) -> str:
        """The whole file, without the code fence that comes along when it is copied from a page."""
        return re.sub("^```.*", "", self.text(), flags=re.MULTILINE)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with (
            self.source.open() as stream,
            io.TextIOWrapper(stream, self.encoding, newline=self.newline) as text,
        ):
            yield text

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines with their endings. U+2028, form feeds and the like end no line."""
        # Joining files leaves byte-order marks in the middle.
        return ((number, line.lstrip("\ufeff")) for number, line in self.verbatim_lines())

    def verbatim_lines(self) -> Iterator[tuple[int, str]]:
        """The same, less only the file's own byte-order mark."""
        with self.open() as text:
            lines = iter(partial(text.readline, limits.MAX_RECORD_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > limits.MAX_RECORD_CHARACTERS:
                    raise too_long(self.at(number))
                yield number, line.removeprefix("\ufeff") if number == 1 else line


def too_long(place: Place) -> CrupError:
    return place.error(
        f"A line or record is longer than the limit of {limits.MAX_RECORD_CHARACTERS:,} "
        "characters. Split it into shorter ones."
    )


def decode(source: ByteSource, reading: Reading) -> TextFile:
    """Find the encoding and the line ending of `source`, and check them against all of it."""
    head = source.head(_HEAD_SIZE)
    sample = next((chunk for chunk in source.chunks() if not chunk.isascii()), head)
    named = reading.options.encoding and _checked_encoding(reading.options.encoding)
    # One option serves all the files of a call, so it must not garble those in Unicode.
    if head.startswith(_BYTE_ORDER_MARKS) or _is_utf_8(sample):
        named = None
    encoding = named or _detected_encoding(sample)
    if reading.allow_raw and not named and encoding in _WESTERN:
        encoding = "utf-8"  # No detector tells code pages apart by a few names, so this is refused.
    text = head.decode(encoding, "ignore").lstrip("\ufeff")
    start = text[:1024]
    # A log or a fixed-width export may have a NUL here and there.
    has_few = reading.allow_raw and 10 * start.count("\0") < len(start)
    is_text = head.startswith(_BYTE_ORDER_MARKS) or (
        has_few and (head.isascii() or _is_utf_8(head))
    )
    if "\0" in start and not is_text:
        raise source.place.error(
            "This is a binary file of a kind that cannot be read. "
            "Pass text, JSON, CSV, Parquet or .spacy data, plain or in a gzip or zip file."
        )
    _check_bytes(source, encoding)
    newline = "\r" if "\r" in text and "\n" not in text.rstrip() else "\n"
    file = TextFile(source, encoding, newline, text)
    if not named and encoding in _WESTERN:
        number, line = next((row for row in file.lines() if not row[1].isascii()), (None, ""))
        cause = f"The file is not UTF-8, so it was read as {encoding}."
        fix = "If this text looks wrong, name the encoding with --encoding."
        reading.problems.append(file.at(number).problem("encoding", cause, fix, line.strip()))
    return file


def _is_utf_8(sample: bytes) -> bool:
    """ASCII proves nothing, and the last character may be cut short."""
    with suppress(UnicodeError):
        return not codecs.getincrementaldecoder("utf-8")().decode(sample).isascii()
    return False


def _detected_encoding(sample: bytes) -> str:
    found = chardet.detect(
        sample, max_bytes=CHUNK_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    # The detector also calls damaged UTF-8 and other scripts Western, which would garble them.
    foreign = sum(map(len, _NO_WESTERN_ACCENT.findall(sample)))
    if found in _WESTERN and 4 * foreign >= len(_ACCENT.findall(sample)):
        return "utf-8"
    return found or "utf-8"


def _checked_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise CrupError(f"--encoding {show(name)} is not a known encoding. Try cp1252.") from None
    return name


def _check_bytes(source: ByteSource, encoding: str) -> None:
    line = 1
    try:
        for text in codecs.iterdecode(source.chunks(), encoding):
            line += text.count("\n")
    except UnicodeError as error:
        start, data = getattr(error, "start", 0), getattr(error, "object", b"")
        raise Place(source.name, line + data.count(b"\n", 0, start)).error(
            f"The bytes {show(data[max(start - 15, 0) : start + 16])} are not {encoding}. "
            "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 "
            "(Western European) or --encoding cp1250 (Central European)."
        ) from None
