"""The `spacy-crup` command: parsing and printing only."""

import atexit
import gc

from spacy_crup.cli.app import app
from spacy_crup.terminal.program import run_program

__all__ = ["app", "main"]


def main() -> None:
    # torch and transformers are a million lasting objects, which each full collection visits.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    run_program(app, "spacy-crup")
