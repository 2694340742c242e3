"""Run a command line so that a fault which its user can mend ends in a message, not a traceback."""

import io
import sys
import warnings

import typer

from spacy_crup.errors import CrupError
from spacy_crup.terminal.console import print_error, print_warning


def run_program(app: typer.Typer, name: str) -> None:
    """Run `app` on the process's arguments. Bad input exits with status 1."""
    # Redirected output on Windows is in a code page that lacks most characters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *place, **more: print_warning(str(message))
            app(prog_name=name)
    except (CrupError, OSError) as error:
        print_error(str(error))
        sys.exit(1)
    except UnicodeEncodeError:
        # Bytes that are not text make a good file name, so they are refused only where they fail.
        odd = [one for one in sys.argv[1:] if one.encode(errors="ignore").decode() != one]
        if not odd:
            raise
        print_error(f"An argument is not UTF-8 text: {' '.join(odd)}. Retype or rename it.")
        sys.exit(1)
