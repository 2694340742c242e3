"""Online learning: one pass, each batch scored and then trained on, with types arriving in turn."""

import time
from collections.abc import Sequence

from spacy.tokens import Doc
from spacy.util import minibatch

from benchmarks import metrics
from benchmarks.dataset import masked
from benchmarks.experiment import Experiment, Result
from benchmarks.methods import Method, describe_method, make_method, remarks
from benchmarks.tasks import latin_orders
from spacy_crup.scoring import Counts, score_entities

BATCH_SENTENCES = 32
_SCORED_TOGETHER = 10
_LAST_BATCHES = 50


def run_online(
    experiment: Experiment,
    labels: Sequence[str],
    method: str = "ours",
    orders: int = 1,
    unmask_every: int = 20,
) -> Result:
    """The stream is the training set, or for tuning the dev set."""
    described = describe_method(method, "online", experiment)
    tuning = experiment.split == "dev"
    stream = experiment.dataset.scored("dev") if tuning else experiment.training_docs()
    stream = stream[: experiment.limit]
    batches = list(minibatch(stream, BATCH_SENTENCES))
    if (reached := _unmasked(len(batches) - 1, unmask_every)) < len(labels):
        experiment.log(f"The stream ends with only {reached} of {len(labels)} types unmasked.")
    runs = []
    for order in latin_orders(labels, orders):
        learner = make_method(method, experiment)
        runs.append(_run(learner, batches, order, unmask_every))
        experiment.log(f"{' '.join(order)}: F1 {100 * runs[-1]['last_f1']:.1f} at the end")
    return experiment.record("online", method, stream, labels) | {
        **described,
        "split": "dev" if tuning else "train",
        "orders": orders,
        "unmask_every": unmask_every,
        "unmasked": min(reached, len(labels)),
        "summary": metrics.summarize(runs, ("f1", "last_f1", "seconds")),
        "steps": metrics.summarize_steps(runs, ("f1",)),
        "runs": runs,
    }


def _run(
    method: Method, batches: Sequence[Sequence[Doc]], order: Sequence[str], unmask_every: int
) -> Result:
    counts: list[Counts] = []
    start = time.perf_counter()
    for index, batch in enumerate(batches):
        labels = order[: _unmasked(index, unmask_every)]
        counts.append(score_entities(batch, method.predict(batch), labels).micro)
        method.update(masked(batch, labels), labels)
    windows = range(0, len(counts), _SCORED_TOGETHER)
    curve = [counts[first : first + _SCORED_TOGETHER] for first in windows]
    return {
        "order": order,
        **remarks(method),
        "seconds": time.perf_counter() - start,
        "f1": sum(counts, Counts()).f1,
        "last_f1": sum(counts[-_LAST_BATCHES:], Counts()).f1,
        "steps": [
            {"step": first + len(window), "f1": sum(window, Counts()).f1}
            for first, window in zip(windows, curve, strict=True)
        ],
    }


def _unmasked(batch_index: int, unmask_every: int) -> int:
    return 1 + batch_index // unmask_every
