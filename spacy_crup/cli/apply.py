"""The `apply` command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Annotated

from typer import Argument, Option

from spacy_crup.cli import shared
from spacy_crup.cli.check import print_problems
from spacy_crup.errors import CrupError
from spacy_crup.output import require_outside
from spacy_crup.terminal.console import plain, print_warning, stderr, stdout
from spacy_crup.terminal.options import GpuOption, ReadFlags, with_read_options

_SECONDS_BETWEEN_LOG_LINES = 30


@with_read_options
def apply(
    model: shared.Model,
    source: Annotated[
        Path, Argument(metavar="INPUT", help="Text, JSONL, .spacy or Parquet, or a folder.")
    ],
    *,
    output: Annotated[
        Path, Option("--output", "-o", help="A new .jsonl, .parquet or .spacy file, or folder.")
    ],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    id_key: Annotated[
        str | None, Option(metavar="KEY", help="The key or column of the ids, if not `id`.")
    ] = None,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Annotate a corpus, on this machine or on a cluster. Run it again to resume."""
    require_outside(output, model)
    from spacy_crup.workflow.apply import apply
    from spacy_crup.workflow.load import use_gpu

    if scheduler is not None and gpu_id >= 0:
        raise CrupError("--gpu-id is for this machine, but with --scheduler the workers run MODEL.")
    use_gpu(gpu_id)
    with _progress() as advance:
        result = apply(
            model,
            source,
            output,
            scheduler=scheduler,
            id_key=id_key,
            options=options,
            on_progress=advance,
        )
    print_problems(result.problems)
    reused = f" ({result.reused_records:,} from an earlier run)" if result.reused_records else ""
    summary = f"Wrote {output}. Records: {result.records:,}{reused}. Entities: {result.entities:,}."
    stdout.print(plain(summary), soft_wrap=True)
    for error in result.errors:
        print_warning(error)
    if result.bad_records:
        message = (
            f"{result.bad_records:,} of {result.records:,} records could not be annotated. "
            "Each is in its place in the output, with an `error`."
        )
        if not options.skip_bad:
            raise CrupError(f"{message} With --skip-bad, this is only a warning.")
        print_warning(message)


@contextmanager
def _progress() -> Iterator[Callable[[int], None]]:
    """A live count in a terminal, and a line now and then in a log. A stream has no total."""
    started = logged = monotonic()
    records = 0
    with stderr.status("Starting") as status:

        def advance(count: int) -> None:
            nonlocal logged, records
            records += count
            now = monotonic()
            message = f"{records:,} records in {now - started:,.0f} s"
            status.update(message)
            if not stderr.is_terminal and now - logged >= _SECONDS_BETWEEN_LOG_LINES:
                stderr.print(message)
                logged = now

        yield advance
