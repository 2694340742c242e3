"""Reports for a terminal. Rich reads markup in a `str`, so every string goes through `plain`."""

from collections.abc import Iterable, Sequence

import rich.box
import rich.padding
import rich.table
from rich.console import Group, RenderableType
from rich.text import Text

from spacy_crup.annotations import MENTIONS_KEY, Entity
from spacy_crup.report.candidates import Candidate, probability_text
from spacy_crup.report.layout import MistakeList, Table, comparison_tables, example_lists, overview
from spacy_crup.report.measurements import Measurements, Sample
from spacy_crup.report.verdict import Verdict
from spacy_crup.report.wording import Piece, instead, pieces, why
from spacy_crup.terminal.console import plain

_SHOWN_SENTENCES = 3
_SHOWN_WORDS = 8
_COLOURS_OF_STATUS = {"entity": "green", "nested": "yellow", "lost": "red"}
_COLOURS = {"safe": "green", "draft": "yellow", "damaged": "red"}


def render_verdict(verdict: Verdict) -> RenderableType:
    """Without the command, which must stay on one line to be copied."""
    headline = Text(f"{verdict.headline} ", style=f"bold {_COLOURS[verdict.status]}")
    return Group(Text.assemble(headline, plain(verdict.reason)), plain(verdict.advice))


def render_comparison(comparison: Measurements) -> RenderableType:
    tables = comparison_tables(comparison, most_words=_SHOWN_WORDS)
    lists = example_lists(comparison)
    sections = [
        *(render_table(table) for table in tables),
        *(render_mistakes(one, most=_SHOWN_SENTENCES) for one in lists),
        *(_changes(sample) for sample in comparison.samples if sample.changes),
    ]
    return Group(plain(overview(comparison)), *(Group("", section) for section in sections))


def render_table(table: Table) -> RenderableType:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(table.header):
        is_text = position < table.text_columns
        grid.add_column(name, justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(plain, row))
    notes = (Text.assemble(plain(note), style="dim") for note in table.notes)
    return Group(Text(table.title, style="bold"), *[grid] * bool(table.rows), *notes)


def render_mistakes(found: MistakeList, most: int | None = None) -> RenderableType:
    shown = found.mistakes[:most]
    lines: list[RenderableType] = []
    for one in shown:
        context = Piece(one.left), Piece(one.text, one.label, differs=True), Piece(one.right)
        note = Text.assemble(plain(f" ({instead(one)})" if instead(one) else ""), style="dim")
        lines.append(Text.assemble("- ", _sentence(context), note))
        if one.cause:
            lines.append(_indented(plain(f"{one.cause}: {why(one)}", "dim")))
    return Group(_counted_title(found.title, len(shown), len(found.mistakes)), *lines)


def render_candidates(text: str, candidates: Sequence[Candidate]) -> RenderableType:
    kept = [Entity(one.start, one.end, one.label) for one in candidates if one.status != "lost"]
    lines: list[RenderableType] = [_sentence(pieces(text.rstrip(), kept, ())), ""]
    for one in candidates:
        status = (f"{one.status:<7}", _COLOURS_OF_STATUS[one.status])
        chance = "" if one.probability is None else probability_text(one.probability)
        name = plain(f'{one.label} "{" ".join(one.text.split())}"', "bold")
        lines.append(Text.assemble(status, f"{chance:<6}", name, f" at {one.start}"))
        lines.append(_indented(plain(f"{one.cause}: {one.reason}"), 13))
    note = "Words that are not listed have no rule, no stock entity, and a probability near 0."
    if any(one.status == "nested" for one in candidates):
        note = f'A nested mention is in doc.spans["{MENTIONS_KEY}"], and not in doc.ents. {note}'
    return Group(*lines, *[""] * bool(candidates), plain(note, "dim"))


def _indented(text: Text, columns: int = 2) -> RenderableType:
    return rich.padding.Padding(text, (0, 0, 0, columns), expand=False)


def _changes(sample: Sample) -> RenderableType:
    shown = sample.changes[:_SHOWN_SENTENCES]
    grid = rich.table.Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for change in shown:
        grid.add_row()
        grid.add_row("before", _sentence(pieces(change.text, change.before, change.after)))
        grid.add_row("after", _sentence(pieces(change.text, change.after, change.before)))
    title = f"Changed sentences in {sample.name}"
    return Group(_counted_title(title, len(shown), sample.changed_sentences), grid)


def _counted_title(title: str, shown: int, total: int) -> Text:
    return Text(f"{title} ({f'{shown} of ' * (shown < total)}{total:,})", style="bold")


def _sentence(sentence: Iterable[Piece]) -> Text:
    line = Text()
    for text, label, differs, inner in sentence:
        shown = _sentence(inner) if inner else plain(text)
        if label is not None:
            # Brackets as well as colour, which a log file does not keep.
            shown = Text.assemble("[", shown, plain(f" | {label}]"))
        line.append(Text.assemble(shown, style="bold cyan" if differs else ""))
    return line
