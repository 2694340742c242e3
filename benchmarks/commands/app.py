"""The commands of `python -m benchmarks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmarks.commands import files, headline, speed
from benchmarks.commands.options import (
    cap_option,
    count_option,
    crup_command,
    fscil_command,
    protocol_command,
    setting_option,
)
from spacy_crup.terminal.options import parse_labels

if TYPE_CHECKING:
    from benchmarks.experiment import Experiment, Result

app = typer.Typer(
    help="Measure learning, and run the papers' experiments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


_LABELS_HELP = "The types, in order. Default: commonest first."
Labels = Annotated[list[str] | None, typer.Option(metavar="A,B", help=_LABELS_HELP)]
Top = Annotated[int | None, count_option("Only the first N types.")]
MethodName = Annotated[str, typer.Option(help="ours, or a baseline from benchmarks/README.md.")]
Orders = Annotated[int, count_option("How many rows of a Latin square.")]
Samples = Annotated[int, count_option("How many random samples to average.")]


def _choose(experiment: "Experiment", labels: Labels, top: Top = None) -> list[str]:
    return experiment.dataset.choose_labels(parse_labels(labels), top)


@app.command()
@crup_command
def slices(
    experiment: "Experiment",
    method: MethodName = "ours",
    labels: Labels = None,
    top: Top = None,
    greedy: Annotated[bool, typer.Option("--greedy", help="Deal by the rarest type.")] = False,
    orders: Orders = 1,
    evaluate_every: Annotated[int, count_option("Score every Nth step, and the last.")] = 1,
    evaluate_at: Annotated[list[int] | None, count_option("Score this step too.")] = None,
    holding: Annotated[
        bool, typer.Option("--holding", help="Give a task only sentences that hold its type.")
    ] = False,
) -> "Result":
    """Class-incremental learning: one type a task, each from its own slice of the sentences."""
    from benchmarks.protocols.slices import run_slices

    chosen = _choose(experiment, labels, top)
    steps = evaluate_at or ()
    return run_slices(experiment, chosen, method, greedy, orders, evaluate_every, steps, holding)


@app.command()
@fscil_command
def few_shot(
    experiment: "Experiment",
    shots: Annotated[list[int] | None, count_option("Mentions a type. Default: 5, 10.")] = None,
    labels: Labels = None,
    top: Top = None,
    orders: Annotated[int | None, count_option("Default: eight for CoNLL, or else one.")] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="'A B/C/D'", help="An order: steps between slashes, the base first."),
    ] = None,
    base_changes: Annotated[list[str] | None, setting_option("--base-set", "For the base.")] = None,
    base_limit: Annotated[int, cap_option("The base task's sentences, in place of --limit.")] = 0,
    *,
    method: MethodName = "ours",
) -> "Result":
    """A base model, then a few mentions of each further type. --set applies from step 2."""
    from benchmarks.protocols.few_shot import choose_orders, run_few_shot

    given = [[step.split() for step in order.split("/")] for order in groups or ()]
    if given and (labels or top or orders):
        raise typer.BadParameter("It replaces --labels, --top and --orders.", param_hint="--groups")
    named = [label for order in given for step in order for label in step]
    chosen = experiment.dataset.choose_labels(named or parse_labels(labels), top)
    planned = given or choose_orders(chosen, orders)
    counts = shots or (5, 10)
    return run_few_shot(experiment, planned, counts, base_changes or (), base_limit, method)


@app.command()
@protocol_command
def add_label(
    experiment: "Experiment",
    base: Annotated[str, typer.Argument(metavar="BASE", help="A pipeline or a token classifier.")],
    method: MethodName = "ours",
    labels: Labels = None,
    mentions: Annotated[
        list[str] | None, typer.Option(metavar="N|all", help="Default: 10, 50 and all.")
    ] = None,
    samples: Samples = 3,
    old_gold: Annotated[Path | None, typer.Option(help="Data with the base's labels.")] = None,
) -> "Result":
    """An existing model learns the corpus's labels from N mentions, and must keep its own."""
    from benchmarks.protocols.add_label import run_add_label

    counts = [_parse_count(count) for count in mentions or ("10", "50", "all")]
    old = experiment.dataset.read_other(old_gold)[: experiment.test_limit] if old_gold else []
    chosen = _choose(experiment, labels)
    return run_add_label(experiment, base, chosen, method, counts, samples, old)


@app.command()
@crup_command
def online(
    experiment: "Experiment",
    method: MethodName = "ours",
    labels: Labels = None,
    top: Top = None,
    orders: Orders = 1,
    unmask_every: Annotated[int, count_option("The batches between one type and the next.")] = 20,
) -> "Result":
    """One pass: score each batch of 32, then train on it. --limit caps the stream."""
    from benchmarks.protocols.online import run_online

    return run_online(experiment, _choose(experiment, labels, top), method, orders, unmask_every)


@app.command()
@crup_command
def supervised(
    experiment: "Experiment", method: MethodName = "ours", labels: Labels = None, top: Top = None
) -> "Result":
    """One task, all types."""
    from benchmarks.protocols.supervised import run_supervised

    return run_supervised(experiment, _choose(experiment, labels, top), method)


@app.command()
@crup_command
def confidence(
    experiment: "Experiment",
    model: Annotated[str | None, typer.Option(help="Default: train one on the corpus.")] = None,
    labels: Labels = None,
    top: Top = None,
) -> "Result":
    """How well confidences rank right above wrong entities, and how they are calibrated."""
    from benchmarks.protocols.confidence import run_confidence

    return run_confidence(experiment, _choose(experiment, labels, top), model)


@app.command()
@protocol_command
def suggest(
    experiment: "Experiment",
    labels: Labels = None,
    start: Annotated[int, count_option("The random mentions to start from.")] = 10,
    budget: Annotated[list[int] | None, count_option("Texts to add. Default: 50.")] = None,
    samples: Samples = 3,
) -> "Result":
    """Suggested texts against as many random ones."""
    from benchmarks.protocols.suggestions import run_suggest

    return run_suggest(experiment, _choose(experiment, labels), start, budget or (50,), samples)


@app.command()
@crup_command
def prototypes(experiment: "Experiment", labels: Labels = None, top: Top = None) -> "Result":
    """The distances among crup_ner's prototypes after each slice."""
    from benchmarks.protocols.geometry import run_prototypes

    return run_prototypes(experiment, _choose(experiment, labels, top))


@app.command()
@fscil_command
def synthetic(
    experiment: "Experiment",
    labels: Labels = None,
    shots: Annotated[int, count_option("Mentions of the second type.")] = 10,
) -> "Result":
    """fscil_crf_ner's synthetic words of the first type, beside real ones."""
    from benchmarks.protocols.geometry import run_synthetic

    return run_synthetic(experiment, _choose(experiment, labels), shots)


app.command("suite")(headline.suite)
app.command("shapes")(headline.shapes)
app.command("languages")(headline.languages)
app.command("surface")(headline.surface)
app.command("distill")(headline.distill)
app.command("trust")(headline.trust)
app.command("schema")(headline.schema)
app.command("verdict")(headline.verdict)
for command in (files.fetch, files.convert, files.report, speed.speed):
    app.command()(command)


def _parse_count(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise typer.BadParameter("Give a positive number, or all.", param_hint="--mentions")
    return None if text == "all" else int(text)
