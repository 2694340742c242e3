"""The loop that takes all of a task's gradient steps."""

import random
import warnings
from collections.abc import Callable, Sequence
from itertools import islice, repeat
from operator import add

from thinc.api import Adam, Optimizer

from spacy_crup.papers.training.checkpoints import Checkpoint
from spacy_crup.papers.training.holding_out import hold_out
from spacy_crup.papers.training.schedule import Schedule
from spacy_crup.papers.training.stopping import EarlyStopping
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.task import Run

# The share of the texts that early stopping goes by.
_HELD_OUT_SHARE = 0.125


def descend(
    component: Recognizer,
    take_step: Callable[[int, Sequence[Gold], Optimizer], None],
    golds: Sequence[Gold],
    raw: Sequence[Gold],
    run: Run,
    recipe: object,
) -> int:
    """Call `take_step` with each step's number and batch, and return the number of steps.

    A batch has some of `golds`, and some of `raw`. `recipe` is all else that decides the result.
    """
    model, patience, generator = component.model, run.settings.patience, random.Random(run.seed)
    held = hold_out(golds, _HELD_OUT_SHARE, run.seed) if patience else set()
    if patience and not held:
        warnings.warn("[learn] patience has no effect with so few mentions.", stacklevel=2)
    trained = [gold for index, gold in enumerate(golds) if index not in held]
    schedule = Schedule.of(run.settings, trained)
    optimizer = Adam(run.settings.learn_rate, use_averages=False)
    texts = (gold.description for gold in (*golds, *raw))
    checkpoint = Checkpoint(
        run.checkpoints, model, optimizer, (run.settings, run.seed, recipe), texts
    )
    raw_batches = schedule.batches(raw, generator) if raw else repeat([])
    batches = map(add, schedule.batches(trained, generator), raw_batches)
    run.on_progress(0, schedule.steps)
    step, stopping = checkpoint.restore(), None
    if held and patience:
        scored = [golds[index] for index in sorted(held)]
        stopping = EarlyStopping(model, component.table, scored, component.plan.labels, patience)
        if step:
            stopping.end_epoch()
    for batch in islice(batches, step, schedule.steps):
        optimizer.learn_rate = schedule.rate_at(step)
        take_step(step, batch, optimizer)
        step += 1
        ends_epoch = step % schedule.epoch_steps == 0 or step == schedule.steps
        # Only a best epoch is saved, so that a resumed run has no other weights to remember.
        if stopping is None or (ends_epoch and stopping.end_epoch()):
            checkpoint.save_if_due(step)
        run.on_progress(step, schedule.steps)
        if stopping is not None and stopping.is_due:
            break
    if stopping is not None:
        stopping.restore_best()
    return step
