"""Which columns hold the word, the tag and the sentence id, judged by what they contain."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.formats import headers
from spacy_crup.corpus.formats.dialect import Dialect, is_document_mark, is_tag
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.tags import MISSING, OUTSIDE

_SAMPLE_ROWS = 20_000
_HEADER_SEARCH_ROWS = 10
_CHUNK_TAG = re.compile(r"[BIES]-(NP|VP|PP|ADVP|ADJP|SBAR|PRT|CONJP|INTJ|LST|UCP|[NPV]C)")
_PART_OF_SPEECH = re.compile(
    r"NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|PRP\$?|W?DT|WP|WRB|IN|CC|CD|TO|MD|POS|RP|UH|"
    r"NOUN|PROPN|VERB|AUX|ADJ|ADV|ADP|DET|PRON|NUM|PART|[CS]CONJ|INTJ|PUNCT|SYM|X|-X-|_|-|"
)
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Layout:
    """Columns count from 0."""

    word: int
    tag: int
    #: A sentence starts where one of these columns changes...
    sentence_ids: list[int]
    #: ...or where this column, which numbers the tokens, starts again.
    position: int | None
    header: list[str]
    header_line: int

    @property
    def has_named_sentences(self) -> bool:
        return not set(headers.named(self.header, headers.SENTENCE)).isdisjoint(self.sentence_ids)


def find_layout(file: TextFile, dialect: Dialect, reading: Reading) -> Layout:
    top = list(islice((row for row in dialect.rows(file) if row[1]), _HEADER_SEARCH_ROWS))
    header_line, header = _find_header(top, dialect, reading)
    rows = list(islice(_token_rows(file, dialect, header_line), _SAMPLE_ROWS))
    if not rows:
        rows = [_padded(row, dialect.width) for line, row in top if line > header_line]
    if not rows:
        raise file.at(header_line).error("There is no usable record: found only a header.")
    columns = [list(column) for column in zip(*rows, strict=False)]
    options, place = reading.options, file.at()
    word = _chosen(options.word_column, "--word-column", header, dialect.width, place)
    tag = _chosen(options.tag_column, "--tag-column", header, dialect.width, place)
    if tag is None:
        candidates = _tag_candidates(columns, header, word)
        tag = candidates[0]
        if len(candidates) > 1 and not reading.texts_only:
            tag = _choose_tag(candidates, _token_rows(file, dialect, header_line), place, reading)
    if word is None:
        word = _find_word(columns, header, tag)
    if word == tag:
        raise place.error("--word-column and --tag-column must be different columns.")
    others = [index for index in range(dialect.width) if index not in (word, tag)]
    ids = [index for index in headers.named(header, headers.SENTENCE) if index in others]
    ids += [index for index in others if (index < word or header) and _is_id(columns[index])]
    position = next((index for index in others if _is_position(columns[index])), None)
    return Layout(word, tag, sorted(set(ids)), position, header, header_line)


def _token_rows(file: TextFile, dialect: Dialect, header_line: int) -> Iterator[list[str]]:
    """The rows that are surely tokens."""
    for line, row in dialect.rows(file):
        is_token = 1 < len(row) <= dialect.width and not row[0].startswith("#")
        if is_token and line > header_line and not is_document_mark(row):
            yield _padded(row, dialect.width)


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _find_header(
    top: list[tuple[int, list[str]]], dialect: Dialect, reading: Reading
) -> tuple[int, list[str]]:
    """The header's line and cells. Whatever is above it is a title."""
    chosen = {reading.options.word_column, reading.options.tag_column}
    chosen = {name for name in chosen if isinstance(name, str) and not name.isdecimal()}
    for number, (line, row) in enumerate(top):
        if len(row) >= dialect.width and any(map(is_tag, row)):
            break
        is_named = headers.named(row[1:], headers.TAG) or not chosen.isdisjoint(row)
        is_first = number == 0 and not row[0].startswith("# ")
        if len(row) >= dialect.width and (
            headers.names_words_and_tags(row) or (is_named and is_first and _is_alone(row, top))
        ):
            return line, row
    return 0, []


def _is_alone(header: list[str], top: list[tuple[int, list[str]]]) -> bool:
    """A bare label can be called ENTITY too, but then it tends to come again."""
    return sum(row[-1] == header[-1] for _, row in top) == 1


def _chosen(
    choice: int | str | None, option: str, header: list[str], width: int, place: Place
) -> int | None:
    if choice is None:
        return None
    names = [name.casefold() for name in header[:width]]
    if (name := str(choice).casefold()) in names:
        return names.index(name)
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    known = f", or one of {show_all(header)}" if header else ""
    raise place.error(f"{option} {show(choice)} is no column. Give 1 to {width}{known}.")


def _tag_candidates(columns: list[list[str]], header: list[str], word: int | None) -> list[int]:
    indices = [index for index in range(len(columns)) if index != word]
    tagged = [index for index in indices if _share(columns[index], is_tag) >= 0.5]
    # With bare labels only the O is unmistakable, and it may be in the minority.
    tagged += [
        index
        for index in indices
        if index not in tagged
        and Counter(columns[index]).most_common(1)[0][0] == OUTSIDE
        and columns[index].count(OUTSIDE) > 1
    ]
    tagged = tagged or [index for index in indices if OUTSIDE in columns[index]][-1:]
    entities = [index for index in tagged if not _is_chunks(columns[index])]
    named = [index for index in headers.named(header, headers.TAG) if index in indices]
    return sorted(entities) or named[-1:] or tagged or indices[-1:]


def _is_chunks(column: list[str]) -> bool:
    tags = [tag for tag in column if tag != OUTSIDE]
    return bool(tags) and _share(tags, _CHUNK_TAG.fullmatch) >= 0.9


def _choose_tag(
    candidates: list[int], rows: Iterator[list[str]], place: Place, reading: Reading
) -> int:
    """Take the first column only if the others repeat it, or are sparse layers inside it."""
    first = candidates[0]
    tags: dict[int, Counter[str]] = {index: Counter() for index in candidates}
    inside: Counter[int] = Counter()
    differing = set()
    for row in rows:
        for index in candidates:
            if row[index] != row[first]:
                differing.add(index)
            if row[index] not in (OUTSIDE, MISSING, "_", ""):
                tags[index][row[index]] += 1
                inside[index] += row[first] != OUTSIDE
    rivals = [index for index in candidates if tags[index] and index in (first, *differing)]
    if len(rivals) <= 1:
        return rivals[0] if rivals else candidates[-1]
    seen = "; ".join(
        f"column {index + 1} has {show_all(tag for tag, _ in tags[index].most_common(3))}"
        for index in rivals
    )
    if rivals[0] != first or not all(
        inside[index] >= 0.9 * tags[index].total()
        and 2 * _openings(tags[index]) < _openings(tags[first])
        for index in rivals[1:]
    ):
        raise place.error(f"Several columns hold tags: {seen}. Choose one with --tag-column.")
    cause = f"Several columns hold tags: {seen}. Column {first + 1}, the outer layer, was read."
    reading.report(place, "tag-column", cause, "Choose for yourself with --tag-column.")
    return first


def _openings(tags: Counter[str]) -> int:
    return sum(count for tag, count in tags.items() if tag.startswith(("B-", "S-", "U-")))


def _find_word(columns: list[list[str]], header: list[str], tag: int) -> int:
    """The first column about as varied as any, once ids, tags and parts of speech are set aside."""
    indices = [index for index in range(len(columns)) if index != tag]
    if named := [index for index in headers.named(header, headers.WORD) if index in indices]:
        return named[0]
    for is_other in (_PART_OF_SPEECH.fullmatch, is_tag, _DIGIT.search):
        rest = [index for index in indices if _share(columns[index], is_other) < 0.7]
        indices = rest or indices
    variety = {index: len(set(columns[index])) for index in indices}
    return next(index for index in indices if variety[index] >= 0.8 * max(variety.values()))


def _is_id(column: list[str]) -> bool:
    """Numbers that come in runs, or on a run's first row only, and seldom come back."""
    filled = [cell for cell in column if cell]
    runs = 1 + sum(left != right for left, right in pairwise(filled))
    is_numbered = bool(column[0]) and _share(filled, _DIGIT.search) >= 0.9
    return is_numbered and runs <= 0.6 * len(column) and len(set(filled)) >= 0.9 * runs


def _is_position(column: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 10 for cell in column):
        return False
    steps = [int(right) == int(left) + 1 or int(right) <= 1 for left, right in pairwise(column)]
    return sum(steps) >= 0.9 * len(steps) and len(set(column)) > 2


def _share(cells: list[str], test: Callable[[str], object]) -> float:
    return sum(count for cell, count in Counter(cells).items() if test(cell)) / max(len(cells), 1)
