"""Paths in, byte streams out: folders are walked, and gzip and zip are unpacked."""

import gzip
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO, cast

from spacy_crup.corpus import limits
from spacy_crup.corpus.problems import Place

CHUNK_BYTES = 2**20

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENCRYPTED = 0x1


@dataclass(frozen=True)
class ByteSource:
    """The content of one file, which can be read any number of times."""

    name: str
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    #: The most bytes that it may unpack to.
    limit: int
    #: Finds the file of a given name in the same folder, if there is one.
    sibling: Callable[[str], "ByteSource | None"]
    is_member: bool = False

    @property
    def place(self) -> Place:
        return Place(self.name)

    @property
    def folder(self) -> str:
        return str(PurePath(self.name).parent)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise self.place.error(f"Cannot read the file: {cause}.") from error

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                size += len(chunk)
                self.check_unpacked_size(size)
                yield chunk

    def check_unpacked_size(self, size: int) -> None:
        if size > self.limit:
            raise self.place.error(
                f"The file unpacks to more than {self.limit:,} bytes, the limit for its size. "
                "If it is genuine, unpack it or split it first."
            )


def find_sources(path: Path, visited: set[Path] | None = None) -> Iterator[ByteSource]:
    """Every file at or under `path`, in a fixed order, without the hidden ones."""
    if path.is_dir():
        visited = set() if visited is None else visited  # Links can lead to a folder twice.
        try:
            children = [] if path.resolve() in visited else sorted(path.iterdir())
        except OSError as error:
            raise Place(str(path)).error(f"Cannot read the folder: {error.strerror}.") from error
        visited.add(path.resolve())
        for child in children:
            if not _is_hidden(child.name):
                yield from find_sources(child, visited)
        return
    if not path.exists():
        raise Place(str(path)).error("There is no such file or folder.")
    if not path.is_file():
        raise Place(str(path)).error(
            "This is a pipe or a device, which cannot be read twice. Save the data to a file."
        )
    source = _file_source(path)
    members = _unzip(source) if source.head(4) in _ZIP_SIGNATURES else [source]
    for member in members:
        is_gzip = member.head(2) == b"\x1f\x8b"
        yield replace(member, opener=partial(_open_gzip, member)) if is_gzip else member


def _file_source(path: Path) -> ByteSource:
    def sibling(name: str) -> ByteSource | None:
        return _file_source(path.parent / name) if (path.parent / name).is_file() else None

    limit = max(limits.UNPACKED_ALLOWANCE, limits.MAX_UNPACKED_RATIO * path.stat().st_size)
    return ByteSource(str(path), lambda: path.open("rb"), limit, sibling)


def _member_source(
    packed: ByteSource, archive: zipfile.ZipFile, member: zipfile.ZipInfo, total_size: int
) -> ByteSource:
    def sibling(name: str) -> ByteSource | None:
        found = archive.NameToInfo.get(posixpath.join(posixpath.dirname(member.filename), name))
        return _member_source(packed, archive, found, total_size) if found else None

    name, opener = f"{packed.name}/{member.filename}", partial(archive.open, member)
    # A member can be compressed itself, so the members share the archive's limit.
    limit = packed.limit * member.file_size // max(total_size, 1)
    return ByteSource(name, opener, limit, sibling, is_member=True)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _unzip(source: ByteSource) -> Iterator[ByteSource]:
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise source.place.error("This is an office document. Save it as CSV or as text.")
        # zipfile never returns more than the declared size, so the declarations can be trusted.
        total_size = sum(member.file_size for member in archive.infolist())
        source.check_unpacked_size(total_size)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if member.is_dir() or any(map(_is_hidden, PurePath(member.filename).parts)):
                continue
            if member.flag_bits & _ZIP_ENCRYPTED:
                raise source.place.error("The archive has a password. Unpack it first.")
            yield _member_source(source, archive, member, total_size)


@contextmanager
def _open_gzip(packed: ByteSource) -> Iterator[IO[bytes]]:
    with packed.opener() as stream, gzip.GzipFile(fileobj=stream) as unpacked:
        yield cast(IO[bytes], unpacked)
