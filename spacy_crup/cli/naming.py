"""The user's own names and options, for the command that a verdict suggests."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from spacy_crup.terminal.options import READ_FLAGS

if TYPE_CHECKING:
    from spacy_crup.report import Comparison

#: These mean the same to every command that has them.
_READING = (*READ_FLAGS, "gpu_id")
_GATING = (*_READING, "protect", "max_drop")
_OF_A_LESSON = (*_READING, "labels", "terms", "encoder", "config", "seed")


def named(
    comparison: "Comparison",
    context: typer.Context,
    old: str,
    new: str | Path,
    *,
    text: Sequence[Path | None],
    data: Sequence[Path] | None = None,
) -> "Comparison":
    """`data` is what was learned from, if this command learned."""
    from spacy_crup.report.measurements import Names

    def options(command: str, shared: Collection[str]) -> tuple[str, ...]:
        everything = context.params.keys() - {"output"}
        return tuple(_given(context, everything if command == context.info_name else shared))

    texts = _arguments(path for path in text if path is not None)
    learning = options("learn", _GATING if data is None else _OF_A_LESSON)
    teaching: tuple[str, ...] = ()
    if context.info_name == "teach":
        learning += ("--text", texts[0])
        teaching = (*texts, *options("teach", ()))
    new, again = _arguments([new, _free_beside(Path(new))])
    names = Names(
        old,
        new,
        again,
        text=texts or Names.text,
        data=Names.data if data is None else _arguments(data),
        learn_options=learning,
        teach_arguments=teaching,
        compare_options=options("compare", _GATING),
        evaluate_options=options("evaluate", (*_READING, "labels")),
    )
    return replace(comparison, names=names)


def _given(context: typer.Context, names: Collection[str]) -> Iterable[str]:
    """Those of the options that were on the command line, as they would be typed."""
    for parameter in context.command.params:
        name = str(parameter.name)
        source = context.get_parameter_source(name) if name in names else None
        if parameter.param_type_name == "option" and source and source.name == "COMMANDLINE":
            flag, given = parameter.opts[0], context.params[name]
            for value in given if isinstance(given, list | tuple) else [given]:
                if isinstance(value, bool):
                    yield flag if value else parameter.secondary_opts[0]
                else:
                    yield from (flag, _typed(value))


def _typed(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _arguments(paths: Iterable[str | Path]) -> tuple[str, ...]:
    """A path that starts with a dash would be read as an option."""
    return tuple(f"./{path}" if str(path).startswith("-") else str(path) for path in paths)


def _free_beside(model: Path) -> Path:
    """A model that is no folder, such as a package, has its successor in the current one."""
    model = model if model.name not in ("", "..") else model.resolve()
    folder = model.parent if model.is_dir() else Path()
    paths = (folder / f"{model.name}-{number}" for number in count(2))
    return next(path for path in paths if not path.exists())
