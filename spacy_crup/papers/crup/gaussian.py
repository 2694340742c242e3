"""CRUP's projection heads, and the distances that their embeddings are compared by."""

import torch
from torch import Tensor, nn

# The paper's 1e-14 is below float32's resolution at 1, and would let a variance reach zero.
_SMALLEST_VARIANCE = 1e-6


class _Network(nn.Linear):
    """A ReLU and a linear layer, as in CONTaiNER, and if `deep` a hidden layer before them.

    The loss draws all O words together, and with them the types that are still to come. A hidden
    layer can do that in the encoder's place, so that the encoder keeps more of their differences.
    """

    def __init__(self, input_width: int, output_width: int, deep: bool) -> None:
        super().__init__(input_width, output_width)
        self.hidden = nn.Linear(input_width, input_width) if deep else nn.Identity()

    def forward(self, vectors: Tensor) -> Tensor:
        return super().forward(self.hidden(vectors).relu())


class GaussianProjection(nn.Module):
    """Eq. 1: a vector becomes a diagonal Gaussian, as its mean and variance side by side."""

    def __init__(self, input_width: int, output_width: int, *, deep: bool = False) -> None:
        super().__init__()
        self.mean = _Network(input_width, output_width, deep)
        self.variance = _Network(input_width, output_width, deep)

    def forward(self, vectors: Tensor) -> Tensor:
        """(count, input_width) to (count, 2 * output_width)."""
        variance = nn.functional.elu(self.variance(vectors)) + (1 + _SMALLEST_VARIANCE)
        return torch.cat([self.mean(vectors), variance], dim=1)

    @staticmethod
    def distances(left: Tensor, right: Tensor) -> Tensor:
        """Eq. 2-3, the symmetric KL divergence of all pairs: (left count, right count).

        The log-determinants cancel, and what is left expands into one matrix product.
        """
        left_moments, left_precisions, left_constant = _expand(left)
        right_moments, right_precisions, right_constant = _expand(right)
        crossed = (
            torch.cat([left_moments, left_precisions], dim=1)
            @ torch.cat([right_precisions, right_moments], dim=1).T
        )
        return (crossed + left_constant[:, None] + right_constant[None, :]) / 4


class PointProjection(nn.Module):
    """The paper's "Point" ablation: unit vectors, compared by squared distance."""

    def __init__(self, input_width: int, output_width: int, *, deep: bool = False) -> None:
        super().__init__()
        self.point = _Network(input_width, output_width, deep)

    def forward(self, vectors: Tensor) -> Tensor:
        """(count, input_width) to (count, output_width)."""
        return nn.functional.normalize(self.point(vectors), dim=1)

    @staticmethod
    def distances(left: Tensor, right: Tensor) -> Tensor:
        return squared_distances(left, right)


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    """Squared Euclidean distance of all pairs: (left count, right count)."""
    return left.square().sum(dim=1, keepdim=True) + right.square().sum(dim=1) - 2 * left @ right.T


def _expand(gaussians: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Terms such that E_a[(x - mean_b)^2 / variance_b] - 1 = moments_a . precisions_b + const_b."""
    mean, variance = gaussians.chunk(2, dim=1)
    moments = torch.cat([variance + mean.square(), mean], dim=1)
    precisions = torch.cat([1 / variance, -2 * mean / variance], dim=1)
    return moments, precisions, (mean.square() / variance - 1).sum(dim=1)
