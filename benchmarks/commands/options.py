"""What every benchmark command shares: its flags, and how its result is saved and shown."""

import functools
import inspect
import shlex
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from spacy_crup.errors import CrupError
from spacy_crup.terminal.console import plain, stderr, stdout
from spacy_crup.terminal.options import GpuOption, ReadFlags, with_read_options

if TYPE_CHECKING:
    from benchmarks.experiment import Result
    from spacy_crup.report.layout import Table

# These say where files go, and nothing about what was measured.
_NOT_RECORDED = ("output", "work", "cache")
_PATHS = ("corpus", "config", "student", "old_gold", "typed", "ordinary")
_MODELS = ("encoder", "base", "model", "classifier", "baseline")
_SET_HELP = "A dotted setting, learn.KEY or baseline.KEY."
_LOG_WIDTH = 200

CorpusFolder = Annotated[Path, typer.Argument(metavar="CORPUS", help="A corpus folder.")]
Lang = Annotated[str, typer.Option(help="The corpus's language.")]
EncoderName = Annotated[str | None, typer.Option(help="As for spacy-crup learn.")]


class Split(StrEnum):
    dev = "dev"
    test = "test"


def count_option(description: str) -> Any:
    return typer.Option(min=1, metavar="N", help=description)


def cap_option(description: str) -> Any:
    return typer.Option(min=0, metavar="N", help=f"{description} 0 is no cap.")


def setting_option(flag: str, description: str) -> Any:
    return typer.Option(flag, metavar="KEY=VALUE", help=description)


def output_option(metavar: str, description: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=description)


def log(line: str) -> None:
    stderr.print(plain(line), soft_wrap=True)


def protocol_command(
    protocol: Callable[..., "Result"], without: Sequence[str] = (), *, default: str = "linear_ner"
) -> Callable[..., None]:
    """Turn a function of an `Experiment` and its own flags into a command with the shared ones.

    Those named in `without` are not offered, and keep their defaults. `default` is the component
    that runs unless another is asked for.
    """

    def command(
        corpus: CorpusFolder,
        *,
        context: typer.Context,
        output: Annotated[Path | None, output_option("FILE", "Default: in metrics/.")] = None,
        name: Annotated[str | None, typer.Option(help="What tables call this run.")] = None,
        component: Annotated[str | None, typer.Option(help=f"Default: {default}.")] = None,
        encoder: EncoderName = None,
        config: Annotated[Path | None, typer.Option(help="A spaCy config with settings.")] = None,
        changes: Annotated[list[str] | None, setting_option("--set", _SET_HELP)] = None,
        split: Annotated[Split, typer.Option(help="What is scored. Tune on dev.")] = Split.test,
        limit: Annotated[int, cap_option("The most sentences a task.")] = 0,
        test_limit: Annotated[int, cap_option("The most scored sentences.")] = 0,
        coarse: Annotated[bool, typer.Option("--coarse", help="Read a-b as the type a.")] = False,
        lang: Lang = "en",
        seed: Annotated[int, typer.Option(min=0, max=2**32, help="For samples and weights.")] = 0,
        gpu_id: GpuOption = -1,
        cache: Annotated[Path | None, typer.Option(help="A folder for frozen features.")] = None,
        work: Annotated[Path, typer.Option(help="For unfinished runs.")] = Path("training"),
        options: "ReadFlags | None" = None,
        **own: Any,
    ) -> None:
        from benchmarks.cache import sharing_features
        from benchmarks.experiment import Experiment, write_json
        from benchmarks.recipe import Recipe
        from benchmarks.reporting.tables import tables_of
        from spacy_crup.workflow.load import use_gpu

        require_file(output)
        use_gpu(gpu_id)
        recipe = Recipe.read(
            config, component=component, default=default, encoder=encoder, seed=seed, lang=lang
        )
        experiment = Experiment(
            corpus=corpus,
            coarse=coarse,
            options=options,
            configured=recipe,
            changes=changes or (),
            lang=lang,
            split=split.value,
            limit=limit or None,
            test_limit=test_limit or None,
            work=work,
            log=log,
        )
        result = {"command": command_line(context), "name": name, "config": config and config.name}
        with sharing_features(cache):
            result |= protocol(experiment, **own)
        stem = "{protocol}-{corpus}-{method}".format_map(result).replace(" ", "-")
        output = output or Path("metrics", f"{stem}.json")
        write_json(output, result)
        print_tables(tables_of(result))
        log(f"Wrote {output}")

    _, *own_flags = inspect.signature(protocol).parameters.values()
    *shared, _ = inspect.signature(command).parameters.values()
    offered = [flag for flag in shared if flag.name not in without]
    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in (*own_flags, *offered)]
    functools.update_wrapper(command, protocol)
    command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    command.__annotations__ = {flag.name: flag.annotation for flag in flags}
    if "corpus" in without:
        command.__defaults__ = (Path(),)
    return command if "options" in without else with_read_options(command)


#: For each paper's own protocols.
crup_command = functools.partial(protocol_command, default="crup_ner")
fscil_command = functools.partial(protocol_command, default="fscil_crf_ner")


def require_file(output: Path | None) -> None:
    if output is not None and output.is_dir():
        raise CrupError(f"{output} is a folder. Give --output the name of a JSON file.")


def print_tables(tables: Iterable["Table"]) -> None:
    from spacy_crup.report.terminal import render_table

    # In a log, no width limits a table.
    console = stdout if stdout.is_terminal else Console(width=_LOG_WIDTH, markup=False, emoji=False)
    for table in tables:
        console.print(render_table(table), "")


def command_line(context: typer.Context) -> str:
    """The command as it was given, with each path reduced to its base name."""
    from benchmarks.recipe import without_folder

    words = ["python", "-m", "benchmarks", str(context.info_name)]
    for parameter in sorted(context.command.params, key=lambda one: one.param_type_name):
        name = str(parameter.name)
        source = context.get_parameter_source(name)
        if name in _NOT_RECORDED or source is None or source.name != "COMMANDLINE":
            continue
        flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
        given = context.params[name]
        for value in given if isinstance(given, list | tuple) else [given]:
            text = without_folder(str(value)) if name in _PATHS + _MODELS else str(value)
            words += flag if value is True else [*flag, text]
    return shlex.join(words)
