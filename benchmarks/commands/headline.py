"""The commands that measure a user's job on a stock pipeline, over a folder of corpora."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmarks.commands.options import count_option, protocol_command
from spacy_crup.terminal.options import parse_labels

if TYPE_CHECKING:
    from benchmarks.experiment import Experiment, Result

_TYPED = Path("assets", "typed")
_SCHEMA_PARTS = "one-call, one-by-one, schema-100, neighbours, calls, corrections"
_FOR_ONE_CORPUS = ("limit", "coarse", "lang", "options")

Base = Annotated[str, typer.Option(help="The pipeline that learns.")]
SuiteLabels = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Labels or corpora of the suite, or any CORPUS:LABEL."),
]


def _suite(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    method: Annotated[
        list[str] | None, typer.Option(help="ours, update, ruler, ner. Default: all.")
    ] = None,
    labels: SuiteLabels = None,
    regime: Annotated[
        list[str] | None, typer.Option(help="Such as picked-10. Default: all.")
    ] = None,
    samples: Annotated[int | None, count_option("Default: each regime's own number.")] = None,
) -> "Result":
    """Twelve labels, each learned from a few examples. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.suite import run_suite

    chosen = parse_labels(labels) or ()
    return run_suite(experiment, base, method or (), chosen, regime or (), samples)


def _shapes(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    method: Annotated[list[str] | None, typer.Option(help="As for suite. Default: ours.")] = None,
    labels: SuiteLabels = None,
    samples: Annotated[int, count_option("How many random samples to average.")] = 3,
) -> "Result":
    """Six labels such as versions and file names. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.suite import run_shapes

    return run_shapes(experiment, base, method or (), parse_labels(labels) or (), samples)


def _languages(
    experiment: "Experiment",
    languages: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Default: de, it, tr, ar and zh.")
    ] = None,
    labels: Annotated[list[str] | None, typer.Option(metavar="A,B", help="xSID's slots.")] = None,
    samples: Annotated[int, count_option("How many random samples to average.")] = 3,
) -> "Result":
    """Four labels in five languages. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.languages import run_languages

    chosen = parse_labels(languages) or (), parse_labels(labels) or ()
    return run_languages(experiment, *chosen, samples)


def _surface(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    kind: Annotated[list[str] | None, typer.Option(help="Such as html. Default: all.")] = None,
) -> "Result":
    """Entities in markup, records and lists. It needs no corpus."""
    from benchmarks.protocols.surface import run_surface

    return run_surface(experiment, base, kind or ())


def _trust(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    part: Annotated[
        list[str] | None,
        typer.Option(help="typed, drug-corrections, stock-corrections, sittings. Default: all."),
    ] = None,
    typed: Annotated[
        list[Path] | None,
        typer.Option(help=f"Examples. Default: org, tech and disease in {_TYPED}."),
    ] = None,
    ordinary: Annotated[Path, typer.Option(help="Lines without the typed labels.")] = (
        _TYPED / "ordinary.txt"
    ),
    corrections: Annotated[int, count_option("Of each kind of mistake, on each model.")] = 10,
    samples: Annotated[int, count_option("How many random samples of sittings.")] = 3,
) -> "Result":
    """What learning and correcting cost a model. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.trust import run_trust

    files = typed or [_TYPED / f"{name}.jsonl" for name in ("org", "tech", "disease")]
    return run_trust(experiment, base, part or (), files, ordinary, corrections, samples)


def _schema(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    part: Annotated[list[str] | None, typer.Option(help=f"{_SCHEMA_PARTS}. Default: all.")] = None,
    corpora: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Those that are learned whole.")
    ] = None,
    labels: SuiteLabels = None,
    samples: Annotated[int, count_option("How many random samples to average.")] = 3,
    corrections: Annotated[int, count_option("How many in a row.")] = 25,
) -> "Result":
    """Many labels side by side, and one over many calls. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.schema import run_schema

    whole, single = parse_labels(corpora) or (), parse_labels(labels) or ()
    return run_schema(experiment, base, part or (), whole, single, samples, corrections)


def _verdict(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    part: Annotated[
        list[str] | None, typer.Option(help="lessons, estimates. Default: both.")
    ] = None,
    samples: Annotated[int, count_option("How many random samples of each estimate.")] = 2,
) -> "Result":
    """Whether the verdict of learn is right. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.verdict import run_verdict

    return run_verdict(experiment, base, part or (), samples)


def _distill(
    experiment: "Experiment",
    base: Base = "en_core_web_sm",
    labels: SuiteLabels = None,
    words: Annotated[int, count_option("The most raw words for a label.")] = 60_000,
    student: Annotated[Path | None, typer.Option(help="A config for distill.")] = None,
) -> "Result":
    """The suite's labels before and after distill. CORPUS is the folder that fetch fills."""
    from benchmarks.protocols.distilling import run_distilling

    return run_distilling(experiment, base, parse_labels(labels) or (), words, student)


distill = protocol_command(_distill, without=(*_FOR_ONE_CORPUS, "test_limit"))
languages = protocol_command(_languages, without=(*_FOR_ONE_CORPUS, "test_limit"))
schema = protocol_command(_schema, without=_FOR_ONE_CORPUS)
shapes = protocol_command(_shapes, without=(*_FOR_ONE_CORPUS, "test_limit"))
suite = protocol_command(_suite, without=(*_FOR_ONE_CORPUS, "test_limit"))
surface = protocol_command(_surface, without=(*_FOR_ONE_CORPUS, "test_limit", "split", "corpus"))
trust = protocol_command(_trust, without=_FOR_ONE_CORPUS)
verdict = protocol_command(_verdict, without=(*_FOR_ONE_CORPUS, "test_limit"))
