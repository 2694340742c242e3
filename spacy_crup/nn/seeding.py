"""Randomness that repeats, and leaves the caller's generators as they were."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch


def rewinding() -> AbstractContextManager[None]:
    """What the block draws is drawn again after it. torch's defaults would start up every GPU."""
    devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    return torch.random.fork_rng(devices=devices)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the CPU, and the GPU if one is in use."""
    with rewinding():
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)
        yield
