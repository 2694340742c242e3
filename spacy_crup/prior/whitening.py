"""Features in which names differ by their kind, and not by what they all vary in."""

import torch
from torch import Tensor, nn

# This share of the mean variance is added to each, so that only the largest are evened out.
_SHRINKAGE = 0.5


class Whitening(nn.Module):
    """Centres on the usual mention, and damps the axes along which mentions vary most.

    Shrunken whitening is close to the identity beyond the first axes, so only `rank` are kept.
    """

    mean: Tensor
    #: Each axis, scaled by the root of the share that is taken away along it: (rank, width).
    axes: Tensor
    #: The root mean square length of a mention before this divides it: (1,).
    scale: Tensor

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(rank, width))
        self.register_buffer("scale", torch.ones(1))

    def fit(self, mentions: Tensor) -> None:
        """From the standardized features of many mentions of all kinds: (mentions, width)."""
        variances, axes = torch.linalg.eigh(mentions.T.cov())
        floor, largest = _SHRINKAGE * variances.mean(), slice(-len(self.axes), None)
        kept = (floor / (variances[largest].clamp(min=0) + floor)).sqrt()
        self.mean, self.axes = mentions.mean(dim=0), (axes[:, largest] * (1 - kept).sqrt()).T
        self.scale = self.scale * self(mentions).square().sum(dim=1).mean().sqrt()

    def forward(self, features: Tensor) -> Tensor:
        centred, axes = features - self.mean, self.axes.to(features)
        return (centred - centred @ axes.T @ axes) / self.scale
