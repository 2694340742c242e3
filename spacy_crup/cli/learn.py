"""The `learn` and `import` commands."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from spacy_crup.cli import gate, shared
from spacy_crup.cli.check import print_problems
from spacy_crup.cli.naming import named
from spacy_crup.cli.progress import showing_progress
from spacy_crup.cli.report import HtmlOption, show_comparison
from spacy_crup.terminal.console import print_note
from spacy_crup.terminal.options import GpuOption, ReadFlags, parse_labels, with_read_options

if TYPE_CHECKING:
    from spacy_crup.workflow.learn import Report

_FROM_HELP = "The new label is a kind of this one: it takes only its entities."
_AFRESH_HELP = "First forget all that was learned for the labels of the data or the rules."
_RULES_HELP = "Terms, spaCy patterns and regular expressions that always give or forbid a label."


@with_read_options
def learn(
    base: shared.Base,
    data: Annotated[
        list[Path] | None, Argument(metavar="[DATA]...", help="Annotated files or folders.")
    ] = None,
    *,
    output: shared.Output,
    terms: shared.Terms = None,
    rules: Annotated[Path | None, Option(metavar="FILE", help=_RULES_HELP)] = None,
    component: Annotated[
        str | None, Option(help="linear_ner, crup_ner, fscil_crf_ner, or a name in BASE.")
    ] = None,
    encoder: shared.Encoder = None,
    labels: shared.Labels = None,
    parent: Annotated[str | None, Option("--from", metavar="LABEL", help=_FROM_HELP)] = None,
    afresh: Annotated[bool, Option("--afresh", help=_AFRESH_HELP)] = False,
    text: Annotated[
        Path | None, Option(metavar="RAW", help="Raw text, to learn from and to compare on.")
    ] = None,
    dev: shared.Dev = None,
    config: shared.Config = None,
    seed: shared.Seed = 0,
    gpu_id: GpuOption = -1,
    as_json: shared.Json = False,
    html: HtmlOption = None,
    max_drop: gate.MaxDrop = None,
    min_f1: gate.MinF1 = None,
    protect: gate.Protect = None,
    options: ReadFlags,
    context: typer.Context,
) -> None:
    """Teach a model new labels, or more of those that it has, and report what changed."""
    data = data or []
    if not data and terms is None and rules is None:
        raise typer.BadParameter("Give annotated files, --terms or --rules.", param_hint="DATA")
    inputs = (*data, terms, rules, text, dev, config)
    shared.check_paths(base, output, *inputs, html=html, encoder=encoder)
    chosen, protected = parse_labels(labels), parse_labels(protect, "--protect")

    from spacy_crup.workflow.learn import learn
    from spacy_crup.workflow.learn.task_labels import known_labels
    from spacy_crup.workflow.load import load, save, use_gpu

    use_gpu(gpu_id)
    print_note(f"Loading {base}")
    nlp = load(base)
    known = set(known_labels(nlp))
    # An interrupted run leaves this folder, and the same command goes on from it.
    checkpoints = output.absolute().with_name(f".{output.absolute().name}.checkpoints")
    with showing_progress() as on_progress:
        report = learn(
            nlp,
            data or None,
            terms=terms,
            rules=rules,
            labels=chosen,
            parent=parent,
            afresh=afresh,
            component=component,
            encoder=encoder,
            text=text,
            dev=dev,
            protect=protected,
            config=config,
            seed=seed,
            options=options,
            checkpoints=checkpoints,
            on_problems=print_problems,
            on_progress=on_progress,
        )
    save(nlp, output)
    shutil.rmtree(checkpoints, ignore_errors=True)
    print_note(f"{_summary(report)}{', afresh' * afresh}. Saved {output}")
    if report.converted_from:
        note = f"{report.converted_from} was saved by an earlier release, and is now a linear_ner."
        print_note(note)
    start = "Without a prior on entities, a new label needs more examples; see `train-prior`."
    if report.from_prior:
        start = f"The prior on entities gave {', '.join(report.from_prior)} a start."
    is_new = not set(report.mentions) <= known or (afresh and bool(report.from_prior))
    if report.encoder:
        print_note(f"The encoder is {report.encoder}. {start * is_new}".strip())
    assert report.comparison is not None
    comparison = named(report.comparison, context, base, output, text=[text, dev], data=data)
    show_comparison(comparison, "learn", as_json=as_json, html=html)
    failures = gate.failures_of(comparison, max_drop=max_drop, min_f1=min_f1, on_damage=True)
    gate.enforce(failures, saved=output)


def _summary(report: "Report") -> str:
    from spacy_crup.report.wording import counted

    def lesson(label: str, count: int) -> str:
        if count:
            return f"{label} ({counted(count, 'mention')})"
        return label if label in report.terms else f"what is not {label}"

    learned = ", ".join(lesson(*pair) for pair in report.mentions.items())
    counts = {"text": report.texts, "term": sum(report.terms.values())}
    sources = " and ".join(counted(count, kind) for kind, count in counts.items() if count)
    ruled = ", ".join(
        f"{label} ({counted(count, 'rule')})" for label, count in report.rules.items()
    )
    parts = [f"{report.component} learned {learned} from {sources}"] * bool(learned)
    return ". ".join(parts + [f"Added rules for {ruled}"] * bool(ruled))


def import_model(
    model: Annotated[str, Argument(metavar="MODEL", help="A token classifier's name or folder.")],
    *,
    output: shared.Output,
    lang: shared.Lang = "en",
    tag_names: Annotated[
        str | None, Option(metavar="O,B-X,...", help="Names for its classes, in order.")
    ] = None,
) -> None:
    """Turn a Hugging Face token classifier into a spaCy pipeline that can learn."""
    shared.check_paths(model, output)
    from spacy_crup.workflow.label_edits import list_labels
    from spacy_crup.workflow.load import import_classifier, save

    names = None if tag_names is None else [name.strip() for name in tag_names.split(",")]
    nlp = import_classifier(model, lang=lang, tag_names=names)
    save(nlp, output)
    labels = ", ".join(info.label for info in list_labels(nlp))
    print_note(f"Imported {labels}. Saved {output}")
