"""The baselines' trained part: our components' context network under a linear layer that grows."""

import torch
from torch import Tensor, nn

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.standardizer import Standardizer
from spacy_crup.papers.training.context import ContextNetwork
from spacy_crup.papers.training.settings import HeadSettings

# How many of the first words give each feature its mean and deviation.
_STANDARDIZER_WORDS = 5000


class TaggerNetwork(nn.Module):
    """With no hidden width, the linear layer reads the encoder directly, as in Bert-Tagger."""

    def __init__(self, feature_width: int, hidden_width: int) -> None:
        super().__init__()
        dropout = HeadSettings(hidden_width=hidden_width).dropout
        self.standardizer = Standardizer(feature_width, words=_STANDARDIZER_WORDS)
        self.context = (
            ContextNetwork(feature_width, hidden_width, dropout=dropout) if hidden_width else None
        )
        self.outputs: list[nn.Linear] = nn.ModuleList()  # type: ignore[assignment]
        self.width = hidden_width or feature_width

    def add_outputs(self, count: int) -> None:
        self.outputs.append(nn.Linear(self.width, count).to(self.standardizer.mean.device))

    def embed(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        """(words, feature width) to (words, width)."""
        if self.context is None:
            return features
        return self.context(self.standardizer(features), layout)

    def restore_scale(self, standardized: Tensor) -> Tensor:
        """The inverse of the standardizer, for made-up features."""
        return standardized * self.standardizer.deviation + self.standardizer.mean

    def forward(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        """(words, feature width) to (words, outputs), the outputs in the order of their adding."""
        weight = torch.cat([output.weight for output in self.outputs])
        bias = torch.cat([output.bias for output in self.outputs])
        return nn.functional.linear(self.embed(features, layout), weight, bias)
