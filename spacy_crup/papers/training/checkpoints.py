"""The state of a long training run on disk, so that it can resume to the very same result."""

import time
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from thinc.api import Optimizer
from thinc.util import torch2xp, xp2torch

from spacy_crup.output import staged
from spacy_crup.pipeline.model import TaggerModel

_INTERVAL_SECONDS = 30.0


class Checkpoint:
    """A file named after all that decides the run, so that no other run's is ever taken up."""

    def __init__(
        self,
        folder: Path | None,
        model: TaggerModel,
        optimizer: Optimizer,
        run: object,
        texts: Iterable[str],
    ) -> None:
        """Without a `folder`, nothing is restored or saved."""
        self._model, self._optimizer = model, optimizer
        self._moments: dict[str, Any] = {"first": optimizer.mom1, "second": optimizer.mom2}
        self._saved_at = time.monotonic()
        self._path = None
        if folder is not None:
            facts = ascii((run, *texts)).encode()
            digest = blake2b(facts, key=model.encoder.fingerprint)
            for tensor in model.trained_state().values():
                digest.update(tensor.cpu().numpy().tobytes())
            self._path = folder / f"{digest.hexdigest()[:24]}.safetensors"

    def restore(self) -> int:
        """Take up the saved state, if there is any, and return how many steps it holds."""
        if self._path is None:
            return 0
        try:
            saved = safetensors.torch.load(self._path.read_bytes())
        except (FileNotFoundError, safetensors.SafetensorError):  # Cut short by a power failure.
            return 0
        optimizer, device = self._optimizer, self._model.encoder.device
        for name, tensor in self._model.trained_state().items():
            tensor.copy_(saved[f"state/{name}"])
            if f"updates/{name}" in saved:
                key = (self._model.id, name)
                optimizer.nr_update[key] = int(saved[f"updates/{name}"])
                for part, moments in self._moments.items():
                    moments[key] = torch2xp(saved[f"{part}/{name}"].to(device, copy=True))
        torch.set_rng_state(saved["random"].clone())
        return int(saved["steps"])

    def save_if_due(self, steps: int) -> None:
        if self._path is None or time.monotonic() - self._saved_at < _INTERVAL_SECONDS:
            return
        tensors = {f"state/{name}": tensor for name, tensor in self._model.trained_state().items()}
        for key, updates in self._optimizer.nr_update.items():
            tensors[f"updates/{key[1]}"] = torch.tensor(updates)
            for part, moments in self._moments.items():
                tensors[f"{part}/{key[1]}"] = xp2torch(moments[key])
        tensors |= {"steps": torch.tensor(steps), "random": torch.get_rng_state()}
        with staged(self._path) as scratch:
            plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
            scratch.write_bytes(safetensors.torch.save(plain))
        self._saved_at = time.monotonic()
