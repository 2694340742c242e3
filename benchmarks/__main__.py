from benchmarks.commands.app import app
from spacy_crup.terminal.program import run_program


def main() -> None:
    run_program(app, "python -m benchmarks")


if __name__ == "__main__":
    main()
