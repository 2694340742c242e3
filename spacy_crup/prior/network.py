"""A prior on entities: what a mention looks like, learned beforehand from many types.

The network embeds each word so that mentions of one type lie together, and scores where mentions
begin and go on. The mean embedding of a few mentions then gives a tagger for their type.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, normalize

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.standardizer import Standardizer
from spacy_crup.prior.whitening import Whitening


class EntityPrior(nn.Module):
    """Residual window layers over the frozen encoder's features."""

    #: The features of a fixed sentence, by which the prior knows the encoder that it was made for.
    probe: Tensor

    def __init__(
        self,
        *,
        feature_width: int,
        hidden_width: int,
        embedding_width: int,
        dilations: list[int],
        touch_score: float,
        variance_floor: float,
        whitening_rank: int = 0,
        is_multilingual: bool = False,
    ) -> None:
        super().__init__()
        self.arguments: dict[str, Any] = {
            "feature_width": feature_width,
            "hidden_width": hidden_width,
            "embedding_width": embedding_width,
            "dilations": dilations,
            "touch_score": touch_score,
            "variance_floor": variance_floor,
            "whitening_rank": whitening_rank,
            "is_multilingual": is_multilingual,
        }
        self.standardizer = Standardizer(feature_width, variance_floor=variance_floor)
        # Priors from before format 4 have none.
        self.whitening = Whitening(feature_width, whitening_rank) if whitening_rank else None
        self.word = nn.Linear(feature_width, hidden_width)
        self.windows = nn.ModuleList(nn.Linear(3 * hidden_width, hidden_width) for _ in dilations)
        self.norms = nn.ModuleList(nn.LayerNorm(hidden_width) for _ in range(len(dilations) + 1))
        self.embedding = nn.Linear(hidden_width, embedding_width)
        self.boundaries = nn.Linear(hidden_width, 2)
        # Of the cosine to the mean mention, the length of that mean, and a constant.
        self.coefficients = nn.Parameter(torch.tensor([12.0, 0.0, -8.0]))
        self.register_buffer("probe", torch.zeros(feature_width))

    @property
    def mark(self) -> list[float]:
        """Three of its weights, by which a copy is known."""
        return self.coefficients.tolist()

    def forward(
        self, features: Tensor, layout: RaggedLayout, *, dropout: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        """Unit embeddings (words, embedding width), and B and I scores for any label (words, 2).

        `features` (words, feature width) have been through the standardizer.
        """
        return self.outputs(self.hidden(features, layout, dropout=dropout))

    def hidden(self, features: Tensor, layout: RaggedLayout, *, dropout: float = 0.0) -> Tensor:
        """The last hidden layer: (words, hidden width)."""
        weight: Tensor = self.word.weight
        if dropout:
            # One mask for the batch, put on the weights, costs far less than one for each word.
            weight = weight * nn.functional.dropout(torch.ones_like(self.probe), dropout)
        hidden = gelu(linear(features, weight, self.word.bias))
        layers = zip(self.arguments["dilations"], self.norms, self.windows, strict=False)
        for dilation, norm, window in layers:
            own, joined = norm(hidden), (layout.positions >= dilation)[:, None]
            around = [own.roll(dilation, 0) * joined, own, (own * joined).roll(-dilation, 0)]
            hidden = hidden + nn.functional.dropout(gelu(window(torch.cat(around, 1))), dropout)
        return self.norms[-1](hidden)

    def outputs(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return normalize(self.embedding(hidden).float(), dim=1), self.boundaries(hidden).float()

    def classifier(self, mean: Tensor) -> tuple[Tensor, Tensor]:
        """The weights (..., width) and bias (...) for a type with this mean mention (..., width).

        A long mean says that the mentions are much alike, and so that others will be close too.
        """
        scale, per_length, constant = self.coefficients
        return scale * normalize(mean, dim=-1), per_length * mean.norm(dim=-1) + constant
