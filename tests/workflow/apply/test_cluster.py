import asyncio
import os
import signal
import socket
import subprocess
import sys

import pytest

from spacy_crup.errors import CrupError
from spacy_crup.workflow.apply import apply

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    """Two worker processes on loopback."""
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_worker_killed_midway_changes_nothing(client, model, source, tmp_path):
    source.write_text(source.read_text() * 3 + "{broken\n")
    expected = apply(model, source, tmp_path / "single.jsonl")
    processes = client.run(os.getpid)
    done, killed = [], []

    def kill_a_busy_worker(records):
        done.append(records)
        busy = [worker for worker, tasks in client.processing().items() if tasks]
        if not killed and (busy or len(done) == 15):
            killed.append(processes[(busy or list(processes))[0]])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    result = apply(
        model,
        source,
        tmp_path / "cluster.jsonl",
        scheduler=client.scheduler.address,
        on_progress=kill_a_busy_worker,
    )
    assert len(killed) == 1
    assert result == expected
    assert (tmp_path / "cluster.jsonl").read_bytes() == (tmp_path / "single.jsonl").read_bytes()

    def loads():
        from spacy_crup.workflow.apply.cluster import _load_once

        return _load_once.cache_info().misses

    (survivor,) = (worker for worker, process in processes.items() if process not in killed)
    assert client.run(loads, workers=[survivor]) == {survivor: 1}


def test_workers_drop_a_model_that_has_been_replaced(
    client, save_ruler, source, tmp_path, read_rows
):
    for label in ("DRUG", "PILL"):
        model, output = save_ruler(tmp_path / "model", label), tmp_path / f"{label}.jsonl"
        apply(model, source, output, scheduler=client.scheduler.address)
        assert {row["spans"][0]["label"] for row in read_rows(output)} == {label}


def test_a_worker_with_another_copy_of_the_model_is_refused(
    client, model, source, tmp_path, monkeypatch
):
    monkeypatch.setattr("spacy_crup.workflow.apply.fingerprint", lambda model, nlp: "other")
    with pytest.raises(CrupError, match="differs from this machine's"):
        apply(model, source, tmp_path / "out.jsonl", scheduler=client.scheduler.address)


def test_a_tasks_own_fault_is_not_blamed_on_the_scheduler(client, model, source, tmp_path):
    def break_loading(is_broken):
        from spacy_crup.workflow.apply import cluster, fingerprint

        def fail(*_):
            raise OSError("the disk is full")

        cluster._load_once.cache_clear()
        cluster.fingerprint = fail if is_broken else fingerprint

    client.run(break_loading, True)
    try:
        with pytest.raises(CrupError, match="failed on the cluster with OSError: the disk is full"):
            apply(model, source, tmp_path / "out.jsonl", scheduler=client.scheduler.address)
    finally:
        client.run(break_loading, False)


SCHEDULER = """
import asyncio, sys
from distributed import Scheduler

async def main():
    async with Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0") as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()

sys.modules["spacy_crup"] = None
asyncio.run(main())
"""


def test_the_scheduler_needs_only_dask(model, source, tmp_path):
    async def run(address):
        async with distributed.Worker(address, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
            return await asyncio.to_thread(
                apply, model, source, tmp_path / "out.jsonl", scheduler=address
            )

    command = [sys.executable, "-c", SCHEDULER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as scheduler:
        try:
            assert asyncio.run(run(scheduler.stdout.readline().strip())).entities == 40
        finally:
            scheduler.kill()


def test_a_scheduler_that_does_not_answer_is_named(model, source, tmp_path):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(CrupError, match=f"Cannot reach a Dask scheduler at {address}"):
            apply(model, source, tmp_path / "out.jsonl", scheduler=address)


def test_a_pipeline_object_cannot_go_to_a_cluster(nlp, source, tmp_path):
    with pytest.raises(CrupError, match="pass its path"):
        apply(nlp, source, tmp_path / "out.jsonl", scheduler="unused")
