"""Features with a mean of zero and a deviation of one."""

import torch
from torch import Tensor, nn

#: The least variance of a feature, as a share of the features' mean square. A head saves its own.
VARIANCE_FLOOR = 0.05


class Standardizer(nn.Module):
    """Centres and scales each feature by statistics from the first words that it observes."""

    mean: Tensor
    square: Tensor
    count: Tensor

    def __init__(
        self, width: int, *, words: int = 1, variance_floor: float = VARIANCE_FLOOR
    ) -> None:
        super().__init__()
        self.words, self.variance_floor = words, variance_floor
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("square", torch.ones(width))
        self.register_buffer("count", torch.zeros(1))

    @property
    def wants_more(self) -> bool:
        return bool(self.count < self.words)

    @torch.no_grad()
    def observe(self, features: Tensor) -> None:
        if self.wants_more:
            self.count = self.count + len(features)
            share = len(features) / self.count
            self.mean = self.mean.lerp(features.mean(dim=0), share)
            self.square = self.square.lerp(features.square().mean(dim=0), share)

    @property
    def deviation(self) -> Tensor:
        # A feature that has barely varied so far must not be blown up when it first does.
        variance = self.square - self.mean.square()
        return variance.clamp(min=self.variance_floor * self.square.mean()).sqrt()

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean).div_(self.deviation)
