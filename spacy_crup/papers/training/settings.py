"""The settings that both papers' components, and both of their heads, have."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import NonNegativeFloat, NonNegativeInt

from spacy_crup.pipeline.settings import ComponentSettings
from spacy_crup.settings import FIXED, Settings, Share


class GradientSettings(ComponentSettings):
    encoder_rate: NonNegativeFloat = 0.05
    """The learning rate of trained encoder layers, as a share of the optimizer's."""
    outside_margin: NonNegativeFloat = 2.5
    """The logit margin on words outside mentions, for each nat of a task's caution."""


class HeadSettings(Settings):
    hidden_width: Annotated[NonNegativeInt, FIXED]
    dropout: Share = 0.2
    """Dropout on the context network's hidden layers."""

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        if not self.hidden_width:
            yield "dropout", "a hidden_width above 0"
