"""Class-incremental learning: a disjoint slice of the training set for each type in turn."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks import metrics
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_steps
from benchmarks.methods import JOINT, Method, describe_method, make_method, remarks, teach
from benchmarks.tasks import greedy_slices, holding_slices, latin_orders, random_slices
from spacy_crup.errors import CrupError
from spacy_crup.scoring import score_entities

_FIGURES = ("f1", "macro_f1", "af1", "newest_f1", "newest_held_f1", "forgetting", "seconds")
_DEALERS = {"slices": random_slices, "greedy": greedy_slices, "holding": holding_slices}


def run_slices(
    experiment: Experiment,
    labels: Sequence[str],
    method: str = "ours",
    greedy: bool = False,
    orders: int = 1,
    evaluate_every: int = 1,
    evaluate_at: Collection[int] = (),
    holding: bool = False,
) -> Result:
    """Joint methods are trained afresh for the last step and for those in `evaluate_at` only."""
    if greedy and orders > 1:
        raise CrupError("Greedy slices have one order, the alphabetical one. Leave out --orders.")
    if greedy and holding:
        raise CrupError("--greedy and --holding are two ways to deal the slices. Choose one.")
    described = describe_method(method, "slices", experiment)
    rows = latin_orders(sorted(labels) if greedy else labels, orders)
    protocol = "greedy" if greedy else "holding" if holding else "slices"
    dealt = _DEALERS[protocol](experiment.training_docs(), labels)
    slices = {label: docs[: experiment.limit] for label, docs in dealt.items()}
    scored = experiment.scored_docs()
    steps = {len(labels), *(step for step in evaluate_at if step <= len(labels))}
    if method not in JOINT:
        steps.update(range(evaluate_every, len(labels), evaluate_every))
    elif len(steps) == 1:
        rows = rows[:1]  # At the last step, every order has the same sentences and types.

    def train_and_score(learner: Method, order: Sequence[str], step: int) -> Result:
        taught = sorted(order[:step]) if method in JOINT else [order[step - 1]]
        row = teach(learner, [doc for label in taught for doc in slices[label]], taught)
        if step in steps:
            predicted = learner.predict(scored)
            row |= metrics.figures_of(score_entities(scored, predicted, order[:step]))
            row["af1"] = metrics.average_f1(scored, predicted, order, step)
            row["newest_f1"] = row["per_label"][order[step - 1]]
            row["newest_held_f1"] = metrics.f1_where_held(scored, predicted, order[step - 1])
            row |= remarks(learner)
        experiment.log(f"Step {step} of {len(order)}: {metrics.progress_line(row)}")
        return row

    def in_turn(order: Sequence[str], folder: Path) -> list[Result]:
        def take_step(step: int, earlier: list[Result]) -> Result:
            row = {"label": order[step - 1], **train_and_score(learner, order, step)}
            if step in steps:
                f1s = [done["per_label"] for done in earlier if "per_label" in done]
                row["forgetting"] = metrics.forgetting(f1s, row["per_label"])
            return row

        learner = make_method(method, experiment)
        return run_steps(folder, len(order), take_step, learner)

    def jointly(order: Sequence[str], folder: Path) -> list[Result]:
        def take_step(number: int, _: list[Result]) -> Result:
            step = sorted(steps)[number - 1]
            return {"step": step, **train_and_score(make_method(method, experiment), order, step)}

        return run_steps(folder, len(steps), take_step)

    result = experiment.record(protocol, method, scored, rows[0])
    docs = [*(doc for part in slices.values() for doc in part), *scored]
    settings = (experiment.recipe.describe(), described, method, sorted(steps), rows)
    work = experiment.folder_for(result["protocol"], docs, settings)
    run = jointly if method in JOINT else in_turn
    runs = [{"order": order, "steps": run(order, work / str(n))} for n, order in enumerate(rows)]
    shutil.rmtree(work)
    return result | described | {"orders": len(rows), **_summary(runs), "runs": runs}


def _summary(runs: Sequence[Result]) -> Result:
    totals = []
    for steps in (run["steps"] for run in runs):
        scored = [step for step in steps if "f1" in step]
        total = steps[-1] | {"seconds": sum(step["seconds"] for step in steps)}
        # A mean over some of the steps would not be the figure that others report.
        if len(scored) == steps[-1]["step"]:
            total["mean_f1"] = fmean(step["f1"] for step in scored)
            total["mean_macro_f1"] = fmean(step["macro_f1"] for step in scored)
        totals.append(total)
    return {
        "summary": metrics.summarize(totals, (*_FIGURES, "mean_f1", "mean_macro_f1")),
        "steps": metrics.summarize_steps(runs, _FIGURES),
    }
