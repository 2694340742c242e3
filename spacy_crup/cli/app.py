"""The list of commands."""

import typer

app = typer.Typer(
    help="Add entity types to an NER model, from few examples, without forgetting.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _main() -> None:
    pass
