"""Reports for a terminal.

Rich reads markup in a `str` but not in a `Text`, so every string goes through `plain`, the
caller's way to make a `Text` that cannot drive the terminal.
"""

from collections.abc import Callable, Iterable

import rich.box
import rich.table
from rich.console import Group, RenderableType
from rich.text import Text

from spacy_crup.report.comparison import Comparison
from spacy_crup.report.layout import Piece, Table, comparison_tables, overview, pieces

Plain = Callable[[str], Text]

_SHOWN_CHANGES = 3


def render_table(table: Table, plain: Plain) -> RenderableType:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(table.header):
        grid.add_column(name, justify="right" if position else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(plain, row))
    notes = (Text.assemble(plain(note), style="dim") for note in table.notes)
    return Group(Text(table.title, style="bold"), grid, *notes)


def render_comparison(comparison: Comparison, plain: Plain) -> RenderableType:
    parts: list[RenderableType] = [Text(overview(comparison))]
    for table in comparison_tables(comparison):
        parts += ["", render_table(table, plain)]
    if comparison.changes:
        parts += ["", _changes(comparison, plain)]
    return Group(*parts)


def _changes(comparison: Comparison, plain: Plain) -> RenderableType:
    shown = comparison.changes[:_SHOWN_CHANGES]
    grid = rich.table.Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for change in shown:
        grid.add_row()
        grid.add_row("before", _sentence(pieces(change.text, change.before, change.after), plain))
        grid.add_row("after", _sentence(pieces(change.text, change.after, change.before), plain))
    title = f"Changed sentences ({len(shown)} of {comparison.changed_sentences:,})"
    return Group(Text(title, style="bold"), grid)


def _sentence(sentence: Iterable[Piece], plain: Plain) -> Text:
    line = Text()
    for text, label, differs in sentence:
        # Brackets as well as colour, which a log file does not keep.
        shown = plain(text if label is None else f"[{text} | {label}]")
        line.append(Text.assemble(shown, style="bold cyan" if differs else ""))
    return line
