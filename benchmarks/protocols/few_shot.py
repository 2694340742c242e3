"""Few-shot class-incremental learning: a base model, then K mentions of each further type."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from spacy.tokens import Doc

from benchmarks import metrics
from benchmarks.dataset import shuffled, without_texts
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_steps
from benchmarks.methods import FEW_SHOT_TAGGERS, Method, describe_method, teach
from benchmarks.ours import Ours
from benchmarks.recipe import Recipe
from benchmarks.tasks import CONLL_ORDERS, ONTONOTES_GROUPS, draw_shots, latin_orders
from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.errors import CrupError
from spacy_crup.papers.fscil.settings import CrfHeadSettings
from spacy_crup.scoring import Counts, score_entities

#: The types of each step.
Order = Sequence[Sequence[str]]

_CHANGEABLE = (*EncoderSettings.changeable(), *CrfHeadSettings.changeable())
_FIGURES = ("f1", "macro_f1", "base_f1", "new_f1", "recognized", "seconds")
_TOTALS = ("mean_f1", "f1", "base_f1_before", "base_f1", "recognized", "seconds")


def choose_orders(labels: Sequence[str], count: int | None) -> list[Order]:
    """The paper's orders for CoNLL, our grouping for OntoNotes, or else a Latin square."""
    known: list[Order] = []
    if set(labels) == set(CONLL_ORDERS[0]):
        known = [[[label] for label in order] for order in CONLL_ORDERS]
    elif set(labels) == {label for group in ONTONOTES_GROUPS for label in group}:
        known = [ONTONOTES_GROUPS]
    if not known:
        return [[[label] for label in order] for order in latin_orders(labels, count or 1)]
    if (count or 0) > len(known):
        raise CrupError(f"The protocol has {len(known)} orders for these types, not {count}.")
    return known[:count]


def run_few_shot(
    experiment: Experiment,
    orders: Sequence[Order],
    shots: Sequence[int] = (5,),
    base_changes: Sequence[str] = (),
    base_limit: int | None = None,
    method: str = "ours",
) -> Result:
    """The experiment's own changes apply from step 2, so that ablations share their bases."""
    for order in orders:
        named = [label for group in order for label in group]
        if len(order) < 2 or not all(order) or len(set(named)) < len(named):
            raise CrupError("Few-shot learning needs two steps or more, and each type in only one.")
    described = describe_method(method, "few-shot", experiment)
    _check_changes(experiment.changes, _CHANGEABLE if method == "ours" else ())
    for_base = replace(experiment, changes=base_changes)
    base_recipe = experiment.configured.changed(base_changes)
    base = base_recipe.describe() | describe_method(method, "few-shot", for_base)
    pool, scored = _pool_and_scored(experiment)
    training = shuffled(experiment.dataset.training(beside_dev=True), experiment.seed)
    base_limit = base_limit or experiment.limit
    training = training[:base_limit]
    # Drawn first, so that a type with too few mentions shows before any training.
    plans = [
        (count, order, _draw(shuffled(pool, experiment.seed, number), order, count))
        for number, order in enumerate(orders)
        for count in dict.fromkeys(shots)
    ]

    def make(recipe: Recipe) -> Any:
        if method == "ours":
            return Ours.blank(recipe, experiment.lang)
        model = {"model": base_recipe.settings.get("model", {})}
        return FEW_SHOT_TAGGERS[method](replace(recipe, settings=recipe.settings | model))

    def start(learner: Any, labels: Sequence[str]) -> Result:
        """The base is kept for later runs, since it costs far more than the steps that follow."""
        trained = make(base_recipe)
        folder = experiment.folder_for("base", training, method, base, labels)
        (row,) = run_steps(folder, 1, lambda *_: teach(trained, training, labels), trained)
        if method == "ours":
            learner.nlp = trained.nlp
        else:
            learner.continue_from(trained)
        return row

    def run(folder: Path, order: Order, tasks: Sequence[list[Doc]]) -> list[Result]:
        def take_step(step: int, _: list[Result]) -> Result:
            if step == 1:
                row = start(learner, sorted(order[0]))
            else:
                row = teach(learner, tasks[step - 2], order[step - 1])
            row |= _score(learner, scored, order[:step])
            experiment.log(f"Step {step} of {len(order)}: {metrics.progress_line(row)}")
            return row

        learner = make(experiment.recipe)
        return run_steps(folder, len(order), take_step, learner)

    settings = (experiment.recipe.describe(), described, method, base, orders, list(shots))
    work = experiment.folder_for("few-shot", [*training, *pool, *scored], settings)
    runs = [
        {"shots": count, "order": order, "steps": run(work / str(number), order, tasks)}
        for number, (count, order, tasks) in enumerate(plans)
    ]
    shutil.rmtree(work)
    labels = [label for group in orders[0] for label in group]
    return experiment.record("few-shot", method, scored, labels) | {
        **described,
        "base": base | {"limit": base_limit, "changes": list(base_changes)},
        "orders": len(orders),
        "by_shots": [_summary(count, runs) for count in dict.fromkeys(shots)],
        "runs": runs,
    }


def _score(method: Method, docs: Sequence[Doc], steps: Order) -> Result:
    labels = [label for group in steps for label in group]
    scores = score_entities(docs, method.predict(docs), labels)
    old, new = labels[: len(steps[0])], labels[len(steps[0]) :]
    return metrics.figures_of(scores) | {
        key: sum((scores.per_label[label] for label in group), Counts()).f1
        for key, group in (("base_f1", old), ("new_f1", new))
        if group
    }


def _check_changes(changes: Sequence[str], changeable: Sequence[str]) -> None:
    for key in (change.partition("=")[0] for change in changes):
        shapes_model = key.startswith(("model", "baseline.hidden_width"))
        if shapes_model and key.rpartition(".")[2] not in changeable:
            raise CrupError(f"{key} is fixed when the base is trained. Give it with --base-set.")


def _pool_and_scored(experiment: Experiment) -> tuple[list[Doc], list[Doc]]:
    """Shots come from dev. If dev is scored too, each use gets half of it."""
    dev = experiment.dataset.scored("dev")
    if experiment.split != "dev":
        return dev, experiment.scored_docs()
    half = len(dev) // 2
    return without_texts(dev[half:], dev[:half]), dev[:half][: experiment.test_limit]


def _draw(pool: list[Doc], order: Order, shots: int) -> list[list[Doc]]:
    """The sentences of each step after the first. No two steps share one."""
    tasks = []
    for labels in order[1:]:
        tasks.append(draw_shots(pool, labels, shots))
        pool = without_texts(pool, tasks[-1])
    return tasks


def _summary(shots: int, runs: Sequence[Result]) -> Result:
    runs = [run for run in runs if run["shots"] == shots]
    totals = []
    for base, *later in (run["steps"] for run in runs):
        means = metrics.summarize(later, ("recognized", "seconds"))
        total = later[-1] | {key: figure["mean"] for key, figure in means.items()}
        mean_f1 = fmean(step["f1"] for step in later)
        totals.append(total | {"mean_f1": mean_f1, "base_f1_before": base["base_f1"]})
    return {
        "shots": shots,
        "summary": metrics.summarize(totals, _TOTALS),
        "steps": metrics.summarize_steps(runs, _FIGURES),
    }
