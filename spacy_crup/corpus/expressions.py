"""The regular expressions of rules: what is wrong with one, and how it is put inside another."""

import re
import warnings
from collections.abc import Iterator
from re import _parser as syntax  # type: ignore[attr-defined]
from typing import Any

_REPEATS = (syntax.MAX_REPEAT, syntax.MIN_REPEAT)
_FLAGS = re.compile(r"(?:\(\?[a-zA-Z]+\))*")
_CONTEXT = re.compile(r"\(\?<?[=!]|(?<![\[\\])[$^]|\\[AZ]")
_GROUP_REFERENCE = re.compile(r"\(\?[P(]|\\[1-9]")


def bounded(source: str, before: str, after: str) -> str:
    """The expression between two others, so that it backtracks to suit them."""
    body = _FLAGS.sub("", source, count=1)
    flags = "".join(filter(str.isalpha, source.removesuffix(body)))
    end_of_comment = "\n" * ("x" in flags)
    return f"{before}(?{flags}:{body}{end_of_comment}){after}"


def reads_context(source: str) -> bool:
    """Anchors and lookarounds mean something else in a token than in the text."""
    return bool(_CONTEXT.search(source))


def stands_alone(source: str) -> bool:
    """Whether it means the same among other alternatives, whose groups could clash with its own."""
    return not (reads_context(source) or _GROUP_REFERENCE.search(source))


def expression_faults(source: str, *, may_be_empty: bool) -> Iterator[str]:
    """Each ends a sentence that starts with the expression."""
    try:
        # `re` only warns of [[:alpha:]], which it reads as a few single characters.
        with warnings.catch_warnings(action="error"):
            tree, flags = syntax.parse(source), re.compile(source).flags
    except (re.error, OverflowError, RecursionError, Warning) as error:
        yield f"is not a regular expression: {error}."
        return
    if "\b" in source:
        yield "can never match, as it holds a backspace. In JSON, write \\b as \\\\b."
    if not (may_be_empty or _needs_characters(tree)):
        yield "can match no characters at all. Make it need one."
    for at, (kind, value) in enumerate(tree):
        beyond = {syntax.AT_BEGINNING: tree[:at], syntax.AT_END: tree[at + 1 :]}
        if kind is syntax.AT and not flags & re.M and _needs_characters(beyond.get(value)):
            yield "can never match, as ^ and $ are the text's ends. For a dollar, write [$]."
    if _is_exponential(tree):
        yield "could take hours, as it repeats a repeat. Make a separator needed: a+(-a+)*."


def _needs_characters(sequence: Any) -> bool:
    return sequence is not None and sequence.getwidth()[0] > 0


def _is_exponential(sequence: Any, *, is_repeated: bool = False) -> bool:
    """Whether a round of one endless repeat can be nothing but another, as in (a+-?)+."""
    for at, (kind, value) in enumerate(sequence):
        others = (sequence[:at], sequence[at + 1 :])
        is_alone = is_repeated and not any(map(_needs_characters, others))
        is_endless = kind in _REPEATS and value[1] is syntax.MAXREPEAT
        is_group = kind in (*_REPEATS, syntax.SUBPATTERN)
        parts = value[1] if kind is syntax.BRANCH else value[-1:] if is_group else ()
        if (is_alone and is_endless) or any(
            _is_exponential(part, is_repeated=is_alone or is_endless) for part in parts
        ):
            return True
    return False
