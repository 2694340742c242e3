"""Run an ONNX graph with as many threads as torch uses."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy
import torch
from numpy.typing import NDArray

from spacy_crup.extras import import_extra

INPUT = "pieces"
#: What a package of an optimized pipeline must require.
REQUIREMENT = "onnxruntime>=1.20"

Outputs = list[NDArray[numpy.float32]]


class Runtime:
    """Threads may share it.

    Unpadded batches are too small to split over cores, so each runs whole on a thread of its own.
    The session then has no threads, which could not survive a fork.
    """

    def __init__(self, graph: bytes) -> None:
        onnxruntime = import_extra("onnxruntime", extra="onnx", purpose="An optimized pipeline")
        self.graph = graph
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Shapes seldom repeat, so a memory plan for each would only pile up.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, batches: Sequence[NDArray[numpy.int64]]) -> list[Outputs]:
        threads = min(torch.get_num_threads(), len(batches))
        if threads == 1:
            return list(map(self._run, batches))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._run, batches))

    def _run(self, pieces: NDArray[numpy.int64]) -> Outputs:
        return self._session.run(None, {INPUT: pieces})
