"""The `teach` command."""

import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_crup.cli.check import print_problems
from spacy_crup.cli.learn import (
    BaseArgument,
    ConfigOption,
    EncoderOption,
    OutputOption,
    SeedOption,
    TermsOption,
    term_arguments,
)
from spacy_crup.cli.report import HtmlOption, checked_page, named, show_comparison, write_page
from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra
from spacy_crup.output import require_new_output, require_outside
from spacy_crup.terminal.console import plain, stderr
from spacy_crup.terminal.options import ReadFlags, parse_labels, with_read_options

if TYPE_CHECKING:
    from spacy_crup.corpus import Problem
    from spacy_crup.report import Comparison


@with_read_options
def teach(
    base: BaseArgument,
    text: Annotated[list[Path], typer.Argument(metavar="RAW...", help="Raw files or folders.")],
    *,
    labels: Annotated[list[str], typer.Option(metavar="A,B", help="The labels to teach.")],
    output: OutputOption,
    terms: TermsOption = None,
    examples: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="Annotated data to start from.")
    ] = None,
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where answers are kept: DIR.answers.jsonl by default."),
    ] = None,
    html: HtmlOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
    encoder: EncoderOption = None,
    config: ConfigOption = None,
    seed: SeedOption = 0,
    options: ReadFlags,
) -> None:
    """Answer the model's questions in a local web page. It learns as you go."""
    require_new_output(output)
    answers = answers or _beside(output, "answers.jsonl")
    page = html or _beside(output, "report.html")
    checked_page(page)
    for path in (output, answers, page):
        require_outside(path, base)
    if any(path.resolve().is_relative_to(output.resolve()) for path in (answers, page)):
        raise CrupError(f"{output} is for the model alone. Put --answers and --html outside it.")
    import_extra("flask", extra="teach", purpose="teach")

    from spacy_crup.corpus import read_texts
    from spacy_crup.page.server import listen, serve
    from spacy_crup.workflow.load import save
    from spacy_crup.workflow.teach import Session, Trainee

    chosen = parse_labels(labels) or []
    data = [*(examples or ()), answers]
    names = (base, output, text, data, term_arguments(terms, chosen, text[0]))
    finished: list[Comparison] = []

    def finish() -> list[str]:
        require_new_output(output)
        nlp, report = session.finish()
        assert report.comparison is not None
        save(nlp, output)
        comparison = report.comparison
        finished.append(comparison)
        write_page(page, named(comparison, *names).to_html())
        verdict = comparison.verdict
        saved = f"The report is {page}, and your answers are in {answers}."
        return [f"Saved {output}", f"{verdict.headline} {verdict.reason}", saved]

    def announce(address: str) -> None:
        stderr.print(plain(f"Teach at {address}"), soft_wrap=True)
        stderr.print(
            plain(f"Answers go to {answers}. Ctrl+C stops, and loses none."), soft_wrap=True
        )
        if browser:  # Opening a text-mode browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with listen(port) as listener:
        stderr.print(plain(f"Loading {base}"), soft_wrap=True)
        problems: list[Problem] = []
        trainee = Trainee(
            base,
            read_texts(text, options, problems=problems),
            labels=chosen,
            terms=terms,
            examples=examples or (),
            encoder=encoder,
            config=config,
            seed=seed,
            options=options,
        )
        print_problems(problems + trainee.problems)
        with Session(trainee, answers) as session:
            serve(session, listener, finish=finish, on_ready=announce)
    if not finished:
        stderr.print("Stopped before a model was saved. Run the same command to go on.")
        raise typer.Exit(130)
    stderr.print(plain(f"Saved {output}"), soft_wrap=True)
    show_comparison(finished[0], *names, as_json=False, html=None, max_drop=None)


def _beside(output: Path, suffix: str) -> Path:
    folder = output if output.name not in ("", "..") else output.resolve()
    return folder.with_name(f"{folder.name}.{suffix}")
