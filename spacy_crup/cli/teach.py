"""The `teach` command."""

import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from spacy_crup.cli import shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.naming import named
from spacy_crup.cli.report import HtmlOption, check_page, show_comparison, write_page
from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra
from spacy_crup.output import require_new_output, require_outside
from spacy_crup.terminal.console import print_note, stderr
from spacy_crup.terminal.options import ReadFlags, parse_labels, with_read_options

if TYPE_CHECKING:
    from spacy_crup.corpus import Problem
    from spacy_crup.report import Comparison


@with_read_options
def teach(
    base: shared.Base,
    text: shared.Raw,
    *,
    labels: Annotated[list[str], Option(metavar="A,B", help="The labels to teach.")],
    output: shared.Output,
    terms: shared.Terms = None,
    examples: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Annotated data to start from.")
    ] = None,
    answers: Annotated[
        Path | None, Option(metavar="FILE", help="For the answers; by default DIR.answers.jsonl.")
    ] = None,
    html: HtmlOption = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, or only print its address.")] = True,
    encoder: shared.Encoder = None,
    config: shared.Config = None,
    seed: shared.Seed = 0,
    options: ReadFlags,
    context: typer.Context,
) -> None:
    """Answer the model's questions in a local web page. It learns as you go."""
    require_new_output(output)
    answers = answers or _beside(output, "answers.jsonl")
    page = html or _beside(output, "report.html")
    check_page(page, "teach")
    for path in (output, answers, page):
        require_outside(path, base, encoder)
    if any(path.resolve().is_relative_to(output.resolve()) for path in (answers, page)):
        raise CrupError(f"{output} is for the model alone. Put --answers and --html outside it.")
    import_extra("flask", extra="teach", purpose="teach")

    from spacy_crup.corpus import read_texts
    from spacy_crup.page.server import listen, serve
    from spacy_crup.workflow.load import save
    from spacy_crup.workflow.teach import Session, Trainee
    from spacy_crup.workflow.unused import with_unused

    chosen = parse_labels(labels) or []
    data = [*(examples or ()), answers]
    finished: list[Comparison] = []
    problems: list[Problem] = []

    def finish() -> list[str]:
        require_new_output(output)
        nlp, report = session.finish()
        assert report.comparison is not None
        save(nlp, output)
        comparison = with_unused(report.comparison, problems)
        finished.append(
            comparison := named(comparison, context, base, output, text=text, data=data)
        )
        write_page(page, comparison.to_html(), "teach")
        verdict = comparison.verdict
        saved = f"The report is {page}, and your answers are in {answers}."
        return [f"Saved {output}", f"{verdict.headline} {verdict.reason}", saved]

    def announce(address: str) -> None:
        print_note(f"Teach at {address}")
        print_note(f"Answers go to {answers}. Ctrl+C stops, and loses none.")
        if browser:  # Opening a text-mode browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with listen(port) as listener:
        print_note(f"Loading {base}")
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
            print_note(session.reach)
            serve(session, listener, finish=finish, on_ready=announce)
    if not finished:
        stderr.print("Stopped before a model was saved. Run the same command to go on.")
        raise typer.Exit(130)
    print_note(f"Saved {output}")
    show_comparison(finished[0], "teach")


def _beside(output: Path, suffix: str) -> Path:
    folder = output if output.name not in ("", "..") else output.resolve()
    return folder.with_name(f"{folder.name}.{suffix}")
