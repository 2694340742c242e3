"""Terminal output in which users' text stays text."""

import unicodedata

from rich.console import Console
from rich.text import Text

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def plain(text: str, style: str = "") -> Text:
    """`text` with control characters spelled out, so that it cannot drive the terminal."""
    return Text("".join(map(_visible, text)), style=style)


def print_note(message: str) -> None:
    stderr.print(plain(message), soft_wrap=True)


def print_error(message: str) -> None:
    stderr.print(Text("Error: ", style="bold red") + plain(message), soft_wrap=True)


def print_warning(message: str) -> None:
    stderr.print(Text("Warning: ", style="bold yellow") + plain(message), soft_wrap=True)


def _visible(character: str) -> str:
    unsafe = unicodedata.category(character) in ("Cc", "Cs") or character in _DIRECTION_OVERRIDES
    return ascii(character)[1:-1] if unsafe and character != "\n" else character
