"""A run's finished steps on disk, so that an interrupted run loses one step at most."""

import json
import shutil
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

from benchmarks.experiment import Result, read_json, write_json
from benchmarks.methods import Method
from spacy_crup.output import staged


def run_once(folder: Path, key: object, measure: Callable[[], Result]) -> Result:
    """What `measure` returns, unless `folder` has a record under this `key` already."""
    path = folder / f"{blake2b(json.dumps(key).encode(), digest_size=8).hexdigest()}.json"
    if not path.exists():
        write_json(path, measure())
    return read_json(path)


def run_steps(
    folder: Path,
    count: int,
    take_step: Callable[[int, list[Result]], Result],
    method: Method | None = None,
) -> list[Result]:
    """The records of steps 1 to `count`, of which only those not yet in `folder` are taken.

    `take_step` gets a step's number and the earlier records. If the steps build on each other,
    `method` is saved after each, and ends as the last step left it.
    """
    journal = folder / "steps.json"
    steps = read_json(journal) if journal.exists() else []
    if steps and method is not None:
        method.restore(folder / f"step-{len(steps)}")
    for step in range(len(steps) + 1, count + 1):
        steps.append({"step": step} | take_step(step, steps))
        if method is not None:
            shutil.rmtree(folder / f"step-{step}", ignore_errors=True)
            with staged(folder / f"step-{step}") as scratch:
                method.save(scratch)
        write_json(journal, steps)
        shutil.rmtree(folder / f"step-{step - 1}", ignore_errors=True)
    return steps
