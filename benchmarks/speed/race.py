"""Time contenders in turns, so that whatever else the machine does slows all of them alike."""

import ctypes
import gc
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event
from time import perf_counter
from typing import Any

from spacy_crup.extras import import_extra

_SAMPLING_SECONDS = 0.005


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], object]
    #: How many words one run handles.
    words: int
    #: Other figures for its row, such as its F1.
    figures: dict[str, Any] = field(default_factory=dict)


def race(contenders: Sequence[Contender], repeats: int) -> list[dict[str, Any]]:
    """A row for each contender, by its best time. Ratios are to the first one."""
    peaks = [peak_megabytes(contender.run) for contender in contenders]  # Also the warm-up.
    rounds = [[seconds_of(contender.run) for contender in contenders] for _ in range(repeats)]
    best = list(map(min, zip(*rounds, strict=True)))
    return [
        {
            "name": contender.name,
            "words": contender.words,
            "seconds": seconds,
            "words_per_second": contender.words / seconds,
            "time_ratio": seconds / best[0],
            "speed_ratio": (contender.words / seconds) / (contenders[0].words / best[0]),
            "peak_megabytes": peak,
            **contender.figures,
        }
        for contender, seconds, peak in zip(contenders, best, peaks, strict=True)
    ]


def seconds_of(run: Callable[[], object]) -> float:
    started = perf_counter()
    run()
    return perf_counter() - started


def peak_megabytes(run: Callable[[], object]) -> float:
    """How far the process's resident memory rises during `run`."""
    process = import_extra("psutil", extra="benchmark", purpose="The speed benchmark").Process()
    _release_free_memory()
    before = process.memory_info().rss
    finished = Event()

    def watch() -> int:
        peak = before
        while not finished.wait(_SAMPLING_SECONDS):
            peak = max(peak, process.memory_info().rss)
        return max(peak, process.memory_info().rss)

    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(watch)
        try:
            run()
        finally:
            finished.set()
    return (peak.result() - before) / 2**20


def _release_free_memory() -> None:
    """glibc keeps what one contender has freed, and the next would use it unseen."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
