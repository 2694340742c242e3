"""The list of commands."""

import typer

from spacy_crup.cli import (
    apply,
    check,
    compare,
    distill,
    evaluate,
    explain,
    labels,
    learn,
    optimize,
    suggest,
    teach,
    train_prior,
)

app = typer.Typer(
    help="Add entity types to an NER model, from few examples, without forgetting.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.command()(learn.learn)
app.command()(teach.teach)
app.command("import")(learn.import_model)
app.command()(check.check)
app.command()(check.convert)
app.command()(evaluate.evaluate)
app.command()(explain.explain)
app.command()(compare.compare)
app.add_typer(labels.app, name="labels")
app.command()(suggest.suggest)
app.command()(optimize.optimize)
app.command()(distill.distill)
app.command()(apply.apply)
app.command()(train_prior.train_prior)
