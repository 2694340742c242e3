"""One token a row: CoNLL files and spreadsheets."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.formats.columns import headers
from spacy_crup.corpus.formats.columns.dialect import Dialect, find_dialect, is_document_mark
from spacy_crup.corpus.formats.columns.roles import ColumnRoles, find_roles
from spacy_crup.corpus.problems import show
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.tags import MISSING_TAG, NUMBER, OUTSIDE_TAG, TagDecoder, is_tag

_METADATA = re.compile(r"#\s*[\w.:-]+( \w+)? =( |$)")
_LAST_HEADING_LINE = 5
_LONGEST_LIKELY_SENTENCE = 500


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    dialect = find_dialect(file, reading)
    return _read(file, dialect, reading) if dialect else None


def _read(file: TextFile, dialect: Dialect, reading: Reading) -> Iterator[TextRecord]:
    roles = find_roles(file, dialect, reading)

    def tags_in(column: int) -> Counter[str]:
        return Counter(
            row[column]
            for line, row in dialect.rows(file)
            if line > roles.header_line
            and column < len(row)
            and row != roles.header
            and (is_tag(row[column]) if row[0].startswith("#") else not is_document_mark(row))
        )

    reader = _Reader(file, dialect, roles, tags_in(roles.tag), reading)
    layers = {index: TagDecoder(tags_in(index), reading.names, reading) for index in roles.layers}
    for sentence in reader.sentences():
        lines, words, rows = zip(*sentence, strict=True)
        if len(words) > _LONGEST_LIKELY_SENTENCE:
            reading.report(
                file.at(lines[0]),
                "long-sentence",
                f"A sentence has {len(words):,} tokens.",
                "Separate sentences with a blank line, or add a column named sentence_id.",
            )
        places = list(map(file.at, lines))
        record, *others = (
            decoder.record(words, [row and row[column] for row in rows], places)
            for column, decoder in {roles.tag: reader.decoder, **layers}.items()
        )
        for layer in others:
            # GermEval gives a club that is named like its town both labels. The first counts.
            marked = {entity[:2] for entity in record.entities}
            record.entities += [entity for entity in layer.entities if entity[:2] not in marked]
            record.unknown += layer.unknown
        yield record


class _Reader:
    def __init__(
        self,
        file: TextFile,
        dialect: Dialect,
        roles: ColumnRoles,
        seen: Counter[str],
        reading: Reading,
    ) -> None:
        self._file = file
        self._dialect = dialect
        self._roles = roles
        self._seen = seen
        self._reading = reading
        self._ids: dict[int, str] = {}
        self._position = -1
        self.decoder = TagDecoder(seen, reading.names, reading)

    def sentences(self) -> Iterator[list[tuple[int, str, list[str] | None]]]:
        """Each sentence as the line, word and, if it is sound, row of its tokens."""
        roles, width = self._roles, self._dialect.width
        # Where ids delimit the sentences, an empty row is only a spreadsheet's decoration.
        blank_ends_sentence = not roles.has_named_sentences
        sentence: list[tuple[int, str, list[str] | None]] = []
        is_first = not roles.header
        ends_at_empty_words = self._has_wordless_breaks()
        for line, row in self._dialect.rows(self._file):
            if line <= roles.header_line or (not row and not blank_ends_sentence):
                continue
            is_break = not row or (ends_at_empty_words and self._is_wordless(row))
            if is_break or row == roles.header or is_document_mark(row):
                if sentence:
                    yield sentence
                sentence = []
                continue
            if row[0].startswith("#") and self._is_comment(row, in_sentence=bool(sentence)):
                continue
            if is_first and self._is_heading(row, line):
                is_first = len(row) != width  # A header can follow a title.
                continue
            is_first = False
            is_sound = self._check_row(row, line)
            row += [""] * (width - len(row))
            if self._starts_sentence(row) and sentence:
                yield sentence
                sentence = []
            sentence.append((line, row[roles.word], row if is_sound else None))
        if sentence:
            yield sentence

    def _has_wordless_breaks(self) -> bool:
        """A script that tags every row gives an O to the blank ones between sentences too."""
        if self._roles.sentence_ids or self._roles.position is not None:
            return False
        rows = (row for _, row in self._dialect.rows(self._file))
        return sum(self._is_wordless(row) if row else -1 for row, _ in groupby(rows)) > 0

    def _is_wordless(self, row: list[str]) -> bool:
        word, tag = self._roles.word, self._roles.tag
        return row[tag : tag + 1] == [OUTSIDE_TAG] and not any(row[word : word + 1])

    def _is_comment(self, row: list[str], *, in_sentence: bool) -> bool:
        """Tell a comment from the word `#` and from a hashtag."""
        if _METADATA.match(" ".join(row)):
            return True
        is_hashtag = row[0].strip("#") != "" and " " not in row[0] and self._roles.word == 0
        if not self._roles.tag < len(row) <= self._dialect.width:
            return not (in_sentence and is_hashtag and len(row) == 1)
        tag = row[self._roles.tag]
        if is_tag(tag) or tag == MISSING_TAG or tag in self._seen:
            return False
        if self._roles.word != 0:
            return True
        is_delimited = self._dialect.delimiter != " "
        return not (in_sentence or (self.decoder.has_bare_labels and (is_hashtag or is_delimited)))

    def _is_heading(self, row: list[str], line: int) -> bool:
        """Whether a row above the first token is a title, or a header in whatever language."""
        if any(map(is_tag, row)) or line > _LAST_HEADING_LINE:
            return False
        if self._roles.tag < len(row) <= self._dialect.width:
            tag = row[self._roles.tag]
            if self._seen[tag] > 1 or tag in (MISSING_TAG, "", *self._reading.names):
                return False
            is_name = headers.named([tag], headers.TAG) and not tag.isupper()
            if NUMBER.fullmatch(tag) or (self.decoder.has_bare_labels and not is_name):
                return False
        elif next(islice(self._dialect.rows(self._file), line, None), (0, []))[1]:
            return False  # A title stands apart: this is a token with a fault.
        cause = "The row has no valid tag and precedes all tokens, so it was skipped as a heading."
        fix = "If it is a token, mend its tag."
        self._reading.report(self._file.at(line), "heading", cause, fix, " ".join(row))
        return True

    def _check_row(self, row: list[str], line: int) -> bool:
        """Whether the row is sound. If it is not, it is skipped or refused."""
        dialect, place = self._dialect, self._file.at(line)
        word = row[self._roles.word] if self._roles.word < len(row) else ""
        if "\n" in word and dialect.delimiter in word:
            raise place.error(
                f"A quote opens a cell that runs over several lines: {show(row)}. "
                'Write the word " as """".'
            )
        if self._reading.texts_only and len(row) < dialect.width:
            return False
        # Only delimiters show which cells of a short row are the empty ones.
        if len(row) > dialect.width or (dialect.delimiter == " " and len(row) < dialect.width):
            error = place.bad(
                f"Expected {dialect.width} columns, but found {len(row)}: {show(row)}. "
                "Mend the row. If words or labels hold spaces, separate the columns with tabs."
            )
            self._reading.skip(error)
            return False
        return True

    def _starts_sentence(self, row: list[str]) -> bool:
        starts = False
        for column in self._roles.sentence_ids:
            if row[column] and row[column] != self._ids.get(column):
                self._ids[column] = row[column]
                starts = True
        if (index := self._roles.position) is not None and row[index].isdecimal():
            position = int(row[index][:18])
            starts = starts or position <= min(self._position, 1)
            self._position = position
        return starts


FORMAT = TextFormat("CoNLL or CSV with one token a row", _find, order=3)
