"""The `spacy-crup` command: parsing and printing only."""

from spacy_crup.cli.app import app
from spacy_crup.terminal.program import run_program

__all__ = ["app", "main"]


def main() -> None:
    run_program(app, "spacy-crup")
