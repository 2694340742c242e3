"""Which records are used, and the errors when none can be."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from spacy_crup.corpus.annotators import AnnotatorFilter
from spacy_crup.corpus.detection import find_content, format_names, records_of
from spacy_crup.corpus.label_cleaning import with_final_labels
from spacy_crup.corpus.problems import (
    BadRecordError,
    Place,
    PlainTextError,
    UnknownFormatError,
    show,
)
from spacy_crup.corpus.raw import find_raw_content, in_pieces
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.sources import ByteSource, find_sources
from spacy_crup.corpus.unseen import leaving_out_unseen
from spacy_crup.errors import CrupError

_ANNOTATED = (Coverage.COMPLETE, Coverage.PARTIAL)


def usable_records(paths: list[Path], reading: Reading) -> Iterator[TextRecord]:
    """The records that someone has judged, of which there must be some. The rest are counted."""
    annotators = AnnotatorFilter(paths, reading)
    records = (record for path in paths for record in _chosen_records(path, annotators, reading))
    kept, omissions = 0, Counter[str]()
    for record in leaving_out_unseen(records):
        if record.coverage is Coverage.LEFT_OUT:
            reading.report(record.place, "left-out", record.omission, text=record.text)
            omissions[record.omission] += 1
        else:
            kept += 1
            yield record
    annotators.conclude(kept)
    if not kept:
        raise Place(", ".join(map(str, paths))).error(
            f"There is no usable record: found {omissions.total():,} left out. "
            f"{omissions.most_common(1)[0][0]}"
        )


def _chosen_records(
    path: Path, annotators: AnnotatorFilter, reading: Reading
) -> Iterator[TextRecord]:
    """One path's records, less the blank ones and those of other annotators."""
    found = blank = 0
    with advising(path, reading):
        for source, record in _path_records(path, reading):
            found += 1
            if not annotators.keeps(record, source):
                cause = "The annotation is not by --annotator, and was left out."
                reading.report(record.place, "other-annotator", cause, text=record.text)
            elif record.text.strip():
                yield record
            else:
                blank += 1
                if record.coverage is not Coverage.RAW:
                    cause = "The text is blank, and was left out."
                    reading.report(record.place, "empty-text", cause)
    if found == blank:
        raise _nothing_usable(path, blank, reading)


def texts_of(path: Path, reading: Reading) -> Iterator[str]:
    """The texts under one path that are not blank, of which there must be some."""
    is_empty = True
    with advising(path, reading):
        for _, record in _path_records(path, reading):
            if record.text.strip():
                is_empty = False
                yield record.text
    if is_empty:
        raise Place(str(path)).error("There is no text in it.")


@contextmanager
def advising(path: Path, reading: Reading) -> Iterator[None]:
    """Complete the errors of reading `path`. `--skip-bad` is named only if it would help."""
    try:
        yield
    except BadRecordError as error:
        message = str(error)
        if isinstance(error, UnknownFormatError):
            message += f" These formats are read: {format_names()}."
        if _can_go_on(path, reading):
            message += " To go on without it, pass --skip-bad."
        raise CrupError(message) from None


def _can_go_on(path: Path, reading: Reading) -> bool:
    trial = replace(reading.anew(), options=replace(reading.options, skip_bad=True))
    with suppress(CrupError):
        records = (record for _, record in _path_records(path, trial))
        return any(reading.allow_raw or record.coverage in _ANNOTATED for record in records)
    return False


def _path_records(path: Path, reading: Reading) -> Iterator[tuple[ByteSource, TextRecord]]:
    plain_text = None
    for source in find_sources(path):
        try:
            for record in _source_records(source, reading):
                yield source, record
        except UnknownFormatError as error:
            if source.name == str(path):
                raise
            # In a folder or an archive, the annotations of a text may be in a later file.
            if isinstance(error, PlainTextError) and not reading.options.skip_bad:
                plain_text = plain_text or error
            else:
                reading.skip(error)
    if plain_text:
        raise plain_text


def _source_records(source: ByteSource, reading: Reading) -> Iterator[TextRecord]:
    """A file's records. Unless raw text is welcome, some of them must be annotated."""
    is_annotated = None
    for record in _read(source, reading):
        if is_annotated is None and not reading.texts_only:
            # A second pass looks ahead, because holding the records would hold a whole raw text.
            is_annotated = record.coverage in _ANNOTATED or any(
                later.coverage in _ANNOTATED for later in _read(source, reading.anew())
            )
        if is_annotated is False and reading.allow_raw:
            record.coverage = Coverage.RAW
            if record.words is None:
                yield from (replace(record, text=piece) for piece in in_pieces(record.text))
                continue
        elif is_annotated is False and record.coverage is Coverage.RAW and record.text.strip():
            raise record.place.bad(
                f"Found no entity annotations in this file, only the text {show(record.text)}. "
                "If it has some, the format is not known.",
                PlainTextError,
            )
        yield record


def _read(source: ByteSource, reading: Reading) -> Iterator[TextRecord]:
    find = find_raw_content if reading.allow_raw else find_content
    return with_final_labels(records_of(find(source, reading), reading), reading)


def _nothing_usable(path: Path, blank: int, reading: Reading) -> CrupError:
    if skipped := [problem for problem in reading.skipped if str(path) in str(problem.file)]:
        return Place(str(path)).error(f"Nothing is left after --skip-bad. It began at {skipped[0]}")
    seen = f"{blank:,} blank" if blank else "none at all"
    return Place(str(path)).error(f"There is no usable record: found {seen}.")
