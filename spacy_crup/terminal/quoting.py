"""Commands that the user can paste into their shell."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN_IN_CMD = re.compile(r"[\w@+:./\\-]+")


def join_command(words: Iterable[str]) -> str:
    return " ".join(map(_quote_for_cmd if sys.platform == "win32" else shlex.quote, words))


def _quote_for_cmd(word: str) -> str:
    """cmd.exe knows only double quotes, and expands %NAME% even within them."""
    if _PLAIN_IN_CMD.fullmatch(word):
        return word
    # Backslashes before a quote would escape it. A quote is doubled, so that cmd stays within one.
    parts = (re.sub(r'(\\+)(?="|$)', r"\1\1", part).replace('"', '""') for part in word.split("%"))
    return "^%".join(f'"{part}"' if part else "" for part in parts) or '""'
