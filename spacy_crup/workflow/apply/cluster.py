"""Annotate batches on Dask distributed.

Workers only compute. The caller reads the input and writes the shards, so the machines need no
shared storage but the model, and a worker that dies leaves nothing half-written.
"""

import pickle
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra
from spacy_crup.workflow.apply.annotate import annotate
from spacy_crup.workflow.apply.fingerprint import fingerprint
from spacy_crup.workflow.apply.records import Record
from spacy_crup.workflow.apply.shards import Shard
from spacy_crup.workflow.load import load

#: Enough that no worker waits for its next batch, and no more: this bounds memory.
_BATCHES_PER_WORKER = 3
#: A worker's threads share one pipeline, which is not safe to use from two at once.
_PIPELINE_LOCK = threading.Lock()

_Batches = Iterable[tuple[Path, list[Record]]]


def annotate_on_cluster(
    batches: _Batches, scheduler: str, model: str | Path, model_fingerprint: str, *, as_docs: bool
) -> Iterator[tuple[Path, Shard]]:
    """Yield each batch's path with its shard, in the order in which they finish."""
    distributed = import_extra("distributed", extra="dask", purpose="A scheduler")
    # Workers have their own working directories.
    name = str(Path(model).absolute() if Path(model).exists() else model)

    # The scheduler unpickles what is submitted. A nested function travels by value and the task
    # as bytes, so only the workers need this package.
    def run(task: bytes) -> bytes:
        return pickle.dumps(pickle.loads(task)())

    waiting = iter(batches)
    running: dict[Any, tuple[Path, Record]] = {}
    with _connect(distributed, scheduler) as client:
        finished = distributed.as_completed(loop=client.loop)
        while True:
            try:
                room = _BATCHES_PER_WORKER * max(1, len(client.nthreads())) - len(running)
            except OSError as error:
                raise _lost(scheduler) from error
            for path, batch in islice(waiting, max(0, room)):
                task = partial(_annotate_on_worker, name, model_fingerprint, batch, as_docs)
                future = client.submit(run, pickle.dumps(task), pure=False)
                running[future] = (path, batch[0])
                finished.add(future)
            if not running:
                return
            future = next(finished)
            path, first = running.pop(future)
            try:
                shard = pickle.loads(future.result())
            except CrupError:
                raise
            except Exception as error:
                if future.status != "error":  # Else the task itself has failed, in whatever way.
                    raise _lost(scheduler) from error
                raise CrupError(
                    f"The batch from {first.file}:{first.position} failed on the cluster with "
                    f"{type(error).__name__}: {error}"
                ) from error
            yield path, shard


def _annotate_on_worker(model: str, expected: str, batch: list[Record], as_docs: bool) -> Shard:
    with _PIPELINE_LOCK:
        nlp = _load_once(model, expected)
        return annotate(nlp, nlp.memory_zone, batch, expected, as_docs=as_docs)


@lru_cache(maxsize=1)
def _load_once(model: str, expected: str) -> Language:
    """Keyed by fingerprint too: a worker may outlive the model that it first found at a path."""
    try:
        nlp = load(model)
    except CrupError as error:
        raise CrupError(f"Every worker must be able to open the model. {error}") from error
    if fingerprint(model, nlp) != expected:
        raise CrupError(f"A worker's {model} differs from this machine's. Give all the same copy.")
    return nlp


def _connect(distributed: Any, scheduler: str) -> Any:
    try:
        return distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CrupError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _lost(scheduler: str) -> CrupError:
    return CrupError(
        f"Lost the scheduler at {scheduler}. Finished shards are kept: run the command again."
    )
