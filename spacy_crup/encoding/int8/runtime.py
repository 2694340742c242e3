"""Run an ONNX graph with as many threads as torch uses."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy
import torch
from numpy.typing import NDArray

from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra

INPUT = "pieces"
#: What a package of an optimized pipeline must require.
REQUIREMENT = "onnxruntime>=1.20"
_PROVIDERS = ["CPUExecutionProvider"]
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"

Outputs = list[NDArray[numpy.float32]]


def import_runtime(purpose: str) -> ModuleType:
    """ONNX Runtime, with its telemetry off. It reads the variable when it is first imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = import_extra("onnxruntime", extra="onnx", purpose=purpose)
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Runtime:
    """Threads may share it.

    Unpadded batches are too small to split over cores, so each runs whole on a thread of its own.
    The session then has no threads, which could not survive a fork.
    """

    def __init__(self, graph: bytes) -> None:
        onnxruntime = import_runtime("An optimized pipeline")
        self.graph = graph
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Shapes seldom repeat, so a memory plan for each would only pile up.
        options.enable_mem_pattern = False
        # A graph may name files for its weights, by default in the working folder. Ours never do.
        with TemporaryDirectory() as empty:
            options.add_session_config_entry(_WEIGHTS_FOLDER, empty)
            try:
                self._session = onnxruntime.InferenceSession(graph, options, _PROVIDERS)
            except Exception as error:  # Its errors have no base class of their own.
                raise CrupError(f"The optimized encoder's graph cannot be run: {error}") from error

    def __call__(self, batches: Sequence[NDArray[numpy.int64]]) -> list[Outputs]:
        threads = min(torch.get_num_threads(), len(batches))
        if threads == 1:
            return list(map(self._run, batches))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._run, batches))

    def _run(self, pieces: NDArray[numpy.int64]) -> Outputs:
        return self._session.run(None, {INPUT: pieces})
