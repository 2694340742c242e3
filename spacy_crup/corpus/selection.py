"""Which records are used, and the errors when none can be."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from spacy_crup.corpus.annotators import AnnotatorFilter
from spacy_crup.corpus.detection import find_content, format_names, records_of
from spacy_crup.corpus.label_cleaning import with_final_labels
from spacy_crup.corpus.problems import BadRecordError, Place, UnknownFormatError, show
from spacy_crup.corpus.raw import find_raw_content
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.sources import ByteSource, find_sources
from spacy_crup.errors import CrupError

_ANNOTATED = (Coverage.COMPLETE, Coverage.PARTIAL)


def usable_records(paths: list[Path], reading: Reading) -> Iterator[TextRecord]:
    """The usable records of each path, of which there must be some."""
    annotators = AnnotatorFilter(paths, reading)
    kept = 0
    for path in paths:
        tally: Counter[str] = Counter()
        with advising(path, reading):
            for source, record in _path_records(path, reading):
                fate = _fate(record, reading) if annotators.keeps(record, source) else "by others"
                tally[fate] += 1
                if fate == "usable":
                    yield record
        if not tally["usable"] and not tally["by others"]:
            raise _nothing_usable(path, tally, reading)
        kept += tally["usable"]
    annotators.conclude(kept)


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
    for source in find_sources(path):
        try:
            for record in _source_records(source, reading):
                yield source, record
        except UnknownFormatError as error:
            if source.name == str(path):
                raise
            reading.skip(error)  # One file of a folder or an archive.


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
        elif is_annotated is False and record.coverage is Coverage.RAW and record.text.strip():
            raise record.place.unknown_format(f"the text {show(record.text)}")
        yield record


def _read(source: ByteSource, reading: Reading) -> Iterator[TextRecord]:
    find = find_raw_content if reading.allow_raw else find_content
    return with_final_labels(records_of(find(source, reading), reading), reading)


def _fate(record: TextRecord, reading: Reading) -> str:
    if record.coverage is Coverage.LEFT_OUT:
        cause = "The text was skipped, rejected or never annotated, and was left out."
        reading.report(record.place, "left-out", cause, text=record.text)
        return "left out"
    if not record.text.strip():
        if record.coverage is not Coverage.RAW:
            reading.report(record.place, "empty-text", "The text is blank, and was left out.")
        return "blank"
    return "usable"


def _nothing_usable(path: Path, tally: Counter[str], reading: Reading) -> CrupError:
    seen = " and ".join(f"{count} {fate}" for fate, count in tally.items())
    if skipped := [problem for problem in reading.skipped if str(path) in str(problem.file)]:
        return Place(str(path)).error(f"Nothing is left after --skip-bad. It began at {skipped[0]}")
    return Place(str(path)).error(f"There is no usable record: found {seen or 'none at all'}.")
