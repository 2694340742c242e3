"""The small network that both papers' heads train on top of the encoder's features."""

import torch
from torch import Tensor, nn

from spacy_crup.nn.ragged import RaggedLayout

#: Dropout on the encoder's features.
FEATURE_DROPOUT = 0.3


class ContextNetwork(nn.Module):
    """A hidden layer for each word, then a residual layer that also sees both neighbours."""

    def __init__(self, input_width: int, hidden_width: int, *, dropout: float) -> None:
        super().__init__()
        self.word = nn.Linear(input_width, hidden_width)
        self.window = nn.Linear(3 * hidden_width, hidden_width)
        self.dropout = nn.Dropout(dropout)
        self.feature_dropout = nn.Dropout(FEATURE_DROPOUT)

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
