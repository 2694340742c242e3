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
from spacy_crup.output import require_outside
from spacy_crup.terminal.console import print_note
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
    from spacy_crup.report.wording import counted
    from spacy_crup.workflow.teach import Lesson, Notebook, Session, Trainee
    from spacy_crup.workflow.teach.saving import require_own_or_new, save_over
    from spacy_crup.workflow.unused import with_unused

    chosen = parse_labels(labels) or []
    reports: list[Comparison] = []
    problems: list[Problem] = []

    def save(lesson: Lesson) -> list[str]:
        require_own_or_new(output, notebook.work.saved)
        nlp, report = lesson.learn()
        assert report.comparison is not None
        session.note_saved(save_over(nlp, output, notebook.work.saved))
        session.record(lesson, report.comparison)
        comparison = with_unused(report.comparison, problems + trainee.problems + trainee.unused)
        data = [*(examples or ()), answers]
        reports.append(comparison := named(comparison, context, base, output, text=text, data=data))
        try:
            write_page(page, comparison.to_html(), "teach")
            whereabouts = f"The report is {page}, and your answers are in {answers}."
        except CrupError as error:
            whereabouts = f"Only its report is missing. {error}"
        verdict = comparison.verdict
        return [f"Saved {output}", f"{verdict.headline} {verdict.reason}", whereabouts]

    def announce(address: str) -> None:
        print_note(f"Teach at {address}")
        print_note("Ctrl+C stops, and loses nothing.")
        if browser:  # Opening a text-mode browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with listen(port) as listener, Notebook(answers, chosen) as notebook:
        require_own_or_new(output, notebook.work.saved)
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
        session = Session(trainee, notebook)
        print_note(session.reach)
        if count := len(notebook.answers):
            print_note(f"Going on from {counted(count, 'answer')} in {answers}.")
            session.relearn()
            session.reread()
        else:
            print_note(f"Answers go to {answers}. To go on from earlier ones, give --answers.")
        is_finished = serve(session, listener, save=save, on_ready=announce)
    if not is_finished:
        state = f"{output} is as you last saved it" if notebook.work.saved else "No model was saved"
        print_note(f"Stopped. {state}. Run the same command to go on.")
        raise typer.Exit(130)
    print_note(f"Saved {output}")
    show_comparison(reports[-1], "teach")


def _beside(output: Path, suffix: str) -> Path:
    folder = output if output.name not in ("", "..") else output.resolve()
    return folder.with_name(f"{folder.name}.{suffix}")
