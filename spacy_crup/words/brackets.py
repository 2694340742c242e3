"""Brackets and quotes come in pairs, and a mention holds both of a pair or neither."""

from spacy_crup.words.sequence import Joint, Words

_CLOSERS = dict(zip("([{“«（「", ")]}”»）」", strict=True)) | {'"': '"'}
_PAIRED = frozenset([*_CLOSERS, *_CLOSERS.values()])
# How many words from a mention a partner is looked for, and how many the mention grows to take it.
_REACH = 24
_GROWTH = 3


def balanced(words: Words, start: int, end: int) -> tuple[int, int]:
    """A mention's bounds, grown to a partner that is near, or else cut back at the lone mark.

    A mark without any partner, as in ":)", stays. The result may be empty.
    """
    if _PAIRED.isdisjoint(words.texts[start:end]):
        return start, end
    pairs = _pairs(words, max(start - _REACH, 0), min(end + _REACH, len(words.texts)))
    for opener, closer in pairs:
        if start <= opener < end <= closer:
            is_near = closer - end < _GROWTH and _is_unbroken(words, end, closer)
            end = closer + 1 if opener > start and is_near else end if opener == start else opener
            start += opener == start
        elif opener < start <= closer < end:
            is_near = start - opener <= _GROWTH and _is_unbroken(words, opener + 1, start)
            is_last = closer == end - 1
            start = opener if not is_last and is_near else start if is_last else closer + 1
            end -= is_last
    return start, end


def _pairs(words: Words, start: int, end: int) -> list[tuple[int, int]]:
    """The outer pairs first."""
    pairs, unclosed = [], list[int]()
    for index in range(start, end):
        word = words.texts[index]
        if unclosed and word == _CLOSERS[words.texts[unclosed[-1]]]:
            pairs.append((unclosed.pop(), index))
        elif word in _CLOSERS:
            unclosed.append(index)
    return pairs[::-1]


def _is_unbroken(words: Words, first: int, last: int) -> bool:
    return max(words.joints[first : last + 1]) < Joint.CELL
