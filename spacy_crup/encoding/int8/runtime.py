"""Run an ONNX graph with as many threads as torch uses, before and after a fork."""

import os
from typing import Any
from weakref import WeakKeyDictionary

import numpy
import torch
from numpy.typing import NDArray

from spacy_crup.errors import CrupError

INPUT = "pieces"
#: What a package of an optimized pipeline must require.
REQUIREMENT = "onnxruntime>=1.20"

_SESSIONS: WeakKeyDictionary["Runtime", tuple[int, Any]] = WeakKeyDictionary()

if hasattr(os, "register_at_fork"):
    # A child inherits a session without its threads, and would hang even in freeing it.
    os.register_at_fork(before=_SESSIONS.clear)


class Runtime:
    """Opens a session on first use. Threads may share it."""

    def __init__(self, graph: bytes) -> None:
        try:
            import onnxruntime  # noqa: F401
        except ImportError as error:
            raise CrupError(
                f"An optimized pipeline needs onnxruntime, which cannot be imported ({error}). "
                f"Install it: pip install '{REQUIREMENT}'."
            ) from error
        self.graph = graph

    def __call__(self, pieces: NDArray[numpy.int64]) -> list[NDArray[numpy.float32]]:
        threads = torch.get_num_threads()
        opened_with, session = _SESSIONS.get(self, (0, None))
        if session is None or opened_with != threads:
            session = self._open(threads)
            _SESSIONS[self] = (threads, session)
        return session.run(None, {INPUT: pieces})

    def _open(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Between runs the cores belong to torch, which runs the head.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Shapes seldom repeat, so a memory plan for each would only pile up.
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
