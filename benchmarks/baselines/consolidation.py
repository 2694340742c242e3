"""Quadratic pulls to earlier weights, whose importances are read off the training steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

_FISHER_DECAY = 0.98
#: Xi of Zenke et al., which bounds the importance of a weight that has hardly moved.
_DAMPING = 1e-3


class Consolidation(ABC):
    """The penalty is strength / 2 * importance * (weight - anchor)². Tasks' importances add up."""

    def __init__(self) -> None:
        self.importances: dict[str, Tensor] = {}
        self._anchors: dict[str, Tensor] = {}
        #: The running task's first weights, and what its steps have shown of them.
        self._starts: dict[str, Tensor] = {}
        self._tallies: dict[str, Tensor] = {}

    @contextmanager
    def pulling(self, weights: Mapping[str, Tensor], strength: float) -> Iterator[None]:
        """Around an optimizer's step: add the penalty's gradient, and tally the loss's own."""
        before = {}
        for name, weight in weights.items():
            if weight.grad is not None:
                before[name] = weight.data.clone(), weight.grad.clone()
                if name in self.importances:
                    away = weight.data - self._anchors[name]
                    weight.grad.addcmul_(self.importances[name], away, value=strength)
        yield
        for name, (old, gradient) in before.items():
            if name not in self._starts:
                self._starts[name], self._tallies[name] = old, torch.zeros_like(old)
            self._tally(self._tallies[name], gradient, weights[name].data - old)

    def end_task(self, weights: Mapping[str, Tensor]) -> None:
        for name, tally in self._tallies.items():
            self._anchors[name] = weights[name].data.clone()
            importance = self._importance(tally, self._anchors[name] - self._starts[name])
            self.importances[name] = self.importances.get(name, 0) + importance
        self._starts, self._tallies = {}, {}

    @abstractmethod
    def _tally(self, tally: Tensor, gradient: Tensor, move: Tensor) -> None:
        """Add one step to `tally`, in place."""

    @abstractmethod
    def _importance(self, tally: Tensor, whole_move: Tensor) -> Tensor: ...


class MovingFisher(Consolidation):
    """EWC++ (Chaudhry et al. 2018): a moving average of the squared gradients."""

    def _tally(self, tally: Tensor, gradient: Tensor, move: Tensor) -> None:
        tally.lerp_(gradient.square(), 1 - _FISHER_DECAY)

    def _importance(self, tally: Tensor, whole_move: Tensor) -> Tensor:
        return tally


class PathIntegral(Consolidation):
    """Synaptic intelligence (Zenke et al. 2017): each weight's part in the fall of the loss."""

    def _tally(self, tally: Tensor, gradient: Tensor, move: Tensor) -> None:
        tally.addcmul_(gradient, move, value=-1)

    def _importance(self, tally: Tensor, whole_move: Tensor) -> Tensor:
        return tally.clamp(min=0) / (whole_move.square() + _DAMPING)
