"""Hard-wrapped prose: telling it from a file of one text a line, and joining its lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median

from spacy_crup.corpus.sentences import SENTENCE_END, certainty

#: Lines that are shorter were ended on purpose.
NARROWEST = 30
_WIDEST = 160
# In a proportional font, full lines differ by this share of their characters.
_SLACK = 0.15
# Of the lines that break off in a sentence, and of all characters, these shares are in full lines.
_FULL_LINES, _FULL_CHARACTERS = 0.7, 0.15
_MOST_LINES_A_SENTENCE = 8
_COMPARED_OPENINGS = 50
_LONG_PARAGRAPH = 10_000
# Indentation and the quote marks of mail, and then a word. Only an address is a very long one.
_OPENING = re.compile(r"[\s>]*([!-~]{16,}|\S{0,15})")
_TAIL = 30


def wrap_width(lines: Sequence[str]) -> float | None:
    """The width at which these lines were wrapped, or None if each is a text of its own.

    In wrapped prose, sentences end within lines, and a line breaks off in a sentence only when the
    next word has no room. Queries and posts break off at any length, and a log repeats its words.
    """
    pairs = list(pairwise(map(str.rstrip, lines)))
    unended = [pair for pair in pairs if all(map(_opening, pair)) and _ending(pair[0]) is None]
    broken = [(line, after) for line, after in unended if _continues(_opening(after))]
    width = median(len(line) for line, _ in broken) if broken else 0
    if not NARROWEST <= width <= _WIDEST:
        return None
    # A line may go on with a name. That counts only if none had room for the next one's first word.
    longest = max(len(line) for line, _ in unended)
    if all(len(line) + 1 + len(_opening(after)) > longest for line, after in unended):
        broken = unended
    full = [(line, after) for line, after in broken if _is_full(line, after, width)]
    distinct = list(dict.fromkeys(full))
    within = sum(map(_count_inner_ends, {line for pair in distinct for line in pair}))
    before_blank = sum(bool(_ending(line)) for line, after in pairs[:-1] if not _opening(after))
    openings = [_opening(after) for _, after in distinct[:_COMPARED_OPENINGS]]
    is_wrapped = (
        # It takes three full lines to prove it, or two where blank lines set paragraphs apart.
        len(distinct) >= (2 if before_blank else 3)
        and len(full) >= _FULL_LINES * (len(broken) + (not before_blank))
        and sum(len(line) for line, _ in full) >= _FULL_CHARACTERS * sum(map(len, lines))
        and (within + before_blank) * _MOST_LINES_A_SENTENCE >= len(distinct)
        and 2 * len(set(openings)) > len(openings)
    )
    return width if is_wrapped else None


def paragraphs(lines: Iterable[tuple[int, str]], width: float) -> Iterator[tuple[int, str]]:
    """Each paragraph with the number of its first line. A blank line is one too."""
    held: list[str] = []
    first = size = 0
    for number, line in lines:
        if held and _ends_paragraph(held[-1].rstrip(), line, width, size):
            yield first, "\n".join(held)
            held = []
        if not held:
            first, size = number, 0
        held.append(line)
        size += len(line)
    if held:
        yield first, "\n".join(held)


def _ends_paragraph(line: str, after: str, width: float, size: int) -> bool:
    """The text of a PDF has no blank lines, but a paragraph's last line is seldom full."""
    if not (_opening(line) and _opening(after)) or size > 2 * _LONG_PARAGRAPH:
        return True
    if (end := _ending(line)) is None:
        return False
    if len(line) < width / 2:
        return True
    return bool(certainty(end)) and (size > _LONG_PARAGRAPH or not _is_full(line, after, width))


def _is_full(line: str, after: str, width: float) -> bool:
    needed = len(line) + 1 + len(_opening(after))
    return needed > (1 - _SLACK) * width and len(line) < (1 + _SLACK) * width


def _opening(line: str) -> str:
    return match[1] if (match := _OPENING.match(line)) else ""


def _ending(line: str) -> re.Match[str] | None:
    ends = SENTENCE_END.finditer(line, max(len(line) - _TAIL, 0))
    return next((end for end in ends if end.end() == len(line)), None)


def _count_inner_ends(line: str) -> int:
    return sum(end.end() < len(line) for end in filter(certainty, SENTENCE_END.finditer(line)))


def _continues(word: str) -> bool:
    """A word in lower case, or in a script without case."""
    return word[:1].isalpha() and not word[0].isupper() and not any(map(str.isdigit, word))
