"""CSV rows with their line numbers."""

import csv
from collections.abc import Iterator

from spacy_crup.corpus import limits
from spacy_crup.corpus.decoding import TextFile, too_long


def csv_rows(
    file: TextFile, delimiter: str, *, skip_spaces: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts. A quoted cell can hold line breaks."""
    start, size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for _, line in file.lines():
            size += len(line)
            if size > limits.MAX_RECORD_CHARACTERS:
                raise too_long(file.at(start))
            yield line

    _allow_long_cells()
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=skip_spaces, strict=True)
    try:
        for cells in reader:
            yield start, cells
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise file.at(start).error(
            f'Broken CSV ({error}). Close every quote, and write the word " as """".'
        ) from None


def csv_cells(line: str, delimiter: str, *, skip_spaces: bool) -> list[str]:
    """The cells of a single line, whose quotes need not be closed."""
    _allow_long_cells()
    lines = [line.replace("\r", " ").replace("\n", " ")]
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces))


def _allow_long_cells() -> None:
    # The module's own limit is global, and too low for a long document. It is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
