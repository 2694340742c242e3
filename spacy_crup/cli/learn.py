"""The `learn` and `import` commands."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_crup.cli.check import print_problems
from spacy_crup.cli.evaluate import JsonOption, LabelsOption
from spacy_crup.cli.progress import showing_progress
from spacy_crup.cli.report import HtmlOption, MaxDropOption, show_comparison
from spacy_crup.errors import CrupError
from spacy_crup.output import require_new_output, require_outside, require_writable
from spacy_crup.terminal.console import plain, stderr
from spacy_crup.terminal.options import GpuOption, ReadFlags, parse_labels, with_read_options

if TYPE_CHECKING:
    from spacy_crup.workflow.learn import Report

BaseArgument = Annotated[
    str,
    typer.Argument(
        metavar="BASE",
        help="blank:en, a spaCy pipeline or a Hugging Face token classifier. Never modified.",
    ),
]
TermsOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A term a line, a CSV of term and label, or spaCy patterns."),
]
EncoderOption = Annotated[
    str | None,
    typer.Option(
        help="The Hugging Face encoder of a new component; by default, one for its language."
    ),
]
ConfigOption = Annotated[Path | None, typer.Option(help="A spaCy config with settings.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32, help="The same seed, the same model.")]
OutputOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to create.")
]


@with_read_options
def learn(
    base: BaseArgument,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="Annotated files or folders."),
    ] = None,
    *,
    output: OutputOption,
    terms: TermsOption = None,
    component: Annotated[
        str | None,
        typer.Option(help="linear_ner, crup_ner, fscil_crf_ner, or a component's name in BASE."),
    ] = None,
    encoder: EncoderOption = None,
    labels: LabelsOption = None,
    parent: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="LABEL",
            help="The new label is a kind of this one: it takes only its entities.",
        ),
    ] = None,
    text: Annotated[
        Path | None, typer.Option(metavar="RAW", help="Raw text, to learn from and to compare on.")
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="Annotated data to score on.")] = None,
    config: ConfigOption = None,
    seed: SeedOption = 0,
    gpu_id: GpuOption = -1,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    max_drop: MaxDropOption = None,
    options: ReadFlags,
) -> None:
    """Teach a model new labels, or more of those that it has, and report what changed."""
    data = data or []
    if not data and terms is None:
        raise typer.BadParameter("Give annotated files, or --terms.", param_hint="DATA")
    require_new_output(output)
    if html is not None:
        require_writable(html)
    for path in (*data, terms, text, dev, config):
        if path is not None and not path.exists():
            raise CrupError(f"{path}: There is no such file or folder.")
    require_outside(output, base)
    chosen = parse_labels(labels)

    from spacy_crup.workflow.learn import learn
    from spacy_crup.workflow.learn.task_labels import known_labels
    from spacy_crup.workflow.load import load, save, use_gpu

    use_gpu(gpu_id)
    stderr.print(plain(f"Loading {base}"), soft_wrap=True)
    nlp = load(base)
    known = set(known_labels(nlp))
    # An interrupted run leaves this folder, and the same command goes on from it.
    checkpoints = output.absolute().with_name(f".{output.absolute().name}.checkpoints")
    with showing_progress() as on_progress:
        report = learn(
            nlp,
            data or None,
            terms=terms,
            labels=chosen,
            parent=parent,
            component=component,
            encoder=encoder,
            text=text,
            dev=dev,
            config=config,
            seed=seed,
            options=options,
            checkpoints=checkpoints,
            on_problems=print_problems,
            on_progress=on_progress,
        )
    save(nlp, output)
    shutil.rmtree(checkpoints, ignore_errors=True)
    stderr.print(plain(f"{_summary(report)}. Saved {output}"), soft_wrap=True)
    if report.converted_from:
        note = f"{report.converted_from} was saved by an earlier release, and is now a linear_ner."
        stderr.print(plain(note), soft_wrap=True)
    start = "Without a prior on entities, a new label needs more examples; see `train-prior`."
    if report.from_prior:
        start = f"The prior on entities gave {', '.join(report.from_prior)} a start."
    is_new = not set(report.mentions) <= known
    stderr.print(
        plain(f"The encoder is {report.encoder}. {start * is_new}".strip()), soft_wrap=True
    )
    if report.comparison is not None:
        show_comparison(
            report.comparison,
            base,
            output,
            [text],
            data,
            term_arguments(terms, report.mentions, text),
            as_json=as_json,
            html=html,
            max_drop=max_drop,
        )


def term_arguments(terms: Path | None, labels: Iterable[str], text: Path | None) -> list[str]:
    """What a command that learns again must repeat."""
    if terms is None:
        return []
    raw = [] if text is None else ["--text", str(text)]
    return ["--terms", str(terms), "--labels", ",".join(labels), *raw]


def _summary(report: "Report") -> str:
    from spacy_crup.report.wording import counted

    def lesson(label: str, count: int) -> str:
        if count:
            return f"{label} ({counted(count, 'mention')})"
        return label if label in report.terms else f"what is not {label}"

    learned = ", ".join(lesson(*pair) for pair in report.mentions.items())
    counts = {"text": report.texts, "term": sum(report.terms.values())}
    sources = " and ".join(counted(count, kind) for kind, count in counts.items() if count)
    return f"{report.component} learned {learned} from {sources}"


def import_model(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A token classifier's hub name or folder.")
    ],
    *,
    output: OutputOption,
    lang: Annotated[str, typer.Option(help="The language, which picks the tokenizer.")] = "en",
    tag_names: Annotated[
        str | None,
        typer.Option(metavar="O,B-X,...", help="Names for its classes, in order."),
    ] = None,
) -> None:
    """Turn a Hugging Face token classifier into a spaCy pipeline that can learn."""
    require_new_output(output)
    from spacy_crup.workflow.label_edits import list_labels
    from spacy_crup.workflow.load import import_classifier, save

    names = None if tag_names is None else [name.strip() for name in tag_names.split(",")]
    nlp = import_classifier(model, lang=lang, tag_names=names)
    save(nlp, output)
    labels = ", ".join(info.label for info in list_labels(nlp))
    stderr.print(plain(f"Imported {labels}. Saved {output}"), soft_wrap=True)
