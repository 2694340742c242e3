"""The settings of `linear_ner`."""

from pydantic import NonNegativeInt

from spacy_crup.pipeline.settings import ComponentSettings


class LinearSettings(ComponentSettings):
    curvature_rank: NonNegativeInt = 256
    """The number of directions in which a label remembers its earlier examples."""
