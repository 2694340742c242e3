"""What line breaks, tabs, bars and bullets mean: cells end entities, and wrapped lines do not."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from spacy_crup.words.sequence import SENTENCE_ENDS, Joint, Words, is_blank

# What the encoder, which sees no whitespace, reads between cells. It sets items apart better than
# the other marks do, and far better than encoding each cell by itself.
_SEPARATOR = ";"
_CLAUSE_ENDS = SENTENCE_ENDS | set(",:;")
_BULLET = r"[-*+•‣◦▪●■·–—]\s"
_BULLETS = re.compile(rf"^[ \t]*({_BULLET})", re.MULTILINE)
#: How a line begins that is an item, a heading or a field of a form.
_ITEM = re.compile(rf"{_BULLET}|\(?(?:\d{{1,2}}|[a-z])[.)]\s|#+\s|[A-Z][\w-]*(?: [\w-]+)?:(?:\s|$)")
_COLUMN_GAP = re.compile(r"\t|\||   ")
_SENTENCE_MARKS = re.escape("".join(sorted(SENTENCE_ENDS)))
_SENTENCE_END = re.compile(rf"[{_SENTENCE_MARKS}][\"'”’)\]]*(?:\s|$)|[。！？]")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])[-‐\xad] *\r?\n[ \t]*(?=[^\W\d_])")
# A line is full if the next word would take it past this share of the paragraph's width.
_FULL_LINE = 0.75
# Lines this long are prose, even if no sentence ends in them.
_PROSE_WIDTH = 60


def has_blank_line(gap: str) -> bool:
    return len(f".{gap}.".splitlines()) > 2 or "\N{PARAGRAPH SEPARATOR}" in gap


def follow_layout(words: Words, text: str) -> Words:
    """With separators between cells, and with each word that a line's end broke made whole."""
    wraps, bullets = set(_wraps(text)), {found.start(1) for found in _BULLETS.finditer(text)}
    broken = {found.end(): found.start() for found in _BROKEN_WORD.finditer(text)}
    laid, last_end, was_rule = Words.empty(), 0, False
    for word, start, end, joint in zip(*words, strict=True):
        gap, is_rule = text[last_end:start], word == "|" or start in bullets
        last_end = end
        if start in broken and _mend(laid, broken[start], word, end):
            continue
        if start in wraps:
            joint = Joint.SPACE  # A parser often ends a sentence where a line is wrapped.
        elif is_rule or was_rule or (gap not in " " and _ends_cell(gap)):
            joint = max(joint, Joint.CELL)
            if not is_rule and laid.texts and laid.texts[-1] not in _CLAUSE_ENDS:
                laid.add(_SEPARATOR, laid.ends[-1], laid.ends[-1], Joint.CELL)
        laid.add(_SEPARATOR if is_rule else word, start, end, joint)
        was_rule = is_rule
    return laid


def _ends_cell(gap: str) -> bool:
    return len(f".{gap}.".splitlines()) > 1 or _COLUMN_GAP.search(gap) is not None


def _mend(words: Words, hyphen: int, rest: str, end: int) -> bool:
    """Add the `rest` to the word before the `hyphen`, unless a capital shows a compound."""
    count = 2 if words.starts[-1] == hyphen else 1
    first = words.texts[-count].rstrip("\N{SOFT HYPHEN}")
    if not (rest[0].islower() or (first + rest).isupper()):
        return False
    start, joint = words.starts[-count], words.joints[-count]
    for column in words:
        del column[-count:]
    words.add(first + rest, start, end, joint)
    return True


def _wraps(text: str) -> Iterator[int]:
    """Where each line starts that merely goes on from the line before."""
    lines = text.splitlines(keepends=True)
    placed = zip(lines, accumulate(map(len, lines), initial=0), strict=False)
    for is_paragraph, group in groupby(placed, lambda pair: not is_blank(pair[0])):
        if is_paragraph:
            yield from _wraps_in(list(group))


def _wraps_in(paragraph: Sequence[tuple[str, int]]) -> Iterator[int]:
    width = max(len(line.strip()) for line, _ in paragraph)
    is_prose = width >= _PROSE_WIDTH or any(_SENTENCE_END.search(line) for line, _ in paragraph)
    for (written, _), (following, offset) in pairwise(paragraph):
        line, rest = written.strip(), following.strip()
        if line[-1] == ":" or line[0] == "#" or _ITEM.match(rest):
            continue
        if any(mark in line + rest for mark in "\t|") or written.endswith("\u2029"):
            continue
        is_full = len(line) + 1 + len(rest.split()[0]) > _FULL_LINE * width
        goes_on = (is_prose and is_full) or _SENTENCE_END.search(rest) is not None
        # A word by itself is a heading or an item, unless what follows is plainly its sequel.
        is_phrase = " " in line or not line.isascii()
        if line[-1] in ",-" or (goes_on and is_phrase) or (rest[0].islower() and rest[-1] == "."):
            yield offset + len(following) - len(following.lstrip())
