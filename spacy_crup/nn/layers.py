"""The small trained network that both components put on top of the encoder's features."""

import torch
from torch import Tensor, nn

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.settings import HeadSettings

#: The least variance of a feature, as a share of the features' mean square. A head saves its own.
VARIANCE_FLOOR = 0.05


class Standardizer(nn.Module):
    """Centres and scales each feature by statistics from the first words that it observes."""

    mean: Tensor
    square: Tensor
    count: Tensor

    def __init__(self, width: int, *, words: int, variance_floor: float = VARIANCE_FLOOR) -> None:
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


class ContextNetwork(nn.Module):
    """A hidden layer for each word, then a residual layer that also sees both neighbours."""

    def __init__(self, input_width: int, hidden_width: int, settings: HeadSettings) -> None:
        super().__init__()
        self.word = nn.Linear(input_width, hidden_width)
        self.window = nn.Linear(3 * hidden_width, hidden_width)
        self.dropout = nn.Dropout(settings.dropout)
        self.feature_dropout = nn.Dropout(settings.feature_dropout)

    def add_inputs(self, count: int) -> None:
        """Their weights start at zero, so the network computes what it did."""
        self.word.weight = nn.Parameter(nn.functional.pad(self.word.weight.detach(), (0, count)))
        self.word.in_features += count

    def forward(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        """(words, input_width) to (words, hidden_width)."""
        # One mask for the batch, put on the weights, costs far less than one for each word.
        weight = self.word.weight * self.feature_dropout(features.new_ones(features.shape[1]))
        hidden = nn.functional.gelu(nn.functional.linear(features, weight, self.word.bias))
        hidden = self.dropout(hidden)
        joined = ~layout.starts[:, None]
        window = [hidden.roll(1, dims=0) * joined, hidden, (hidden * joined).roll(-1, dims=0)]
        return self.dropout(hidden + nn.functional.gelu(self.window(torch.cat(window, dim=1))))
