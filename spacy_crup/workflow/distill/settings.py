"""The `[distill]` section of a config."""

from collections.abc import Mapping

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from spacy_crup.errors import CrupError
from spacy_crup.settings import Settings, Share
from spacy_crup.workflow.learn.config import ConfigSource, open_config


class DistillSettings(Settings):
    from_stock: bool = True
    """Start from a copy of the stock `ner`'s embeddings and convolutions, if it has its own."""
    width: PositiveInt = 48
    """The width of a new network. Changing it or `depth` turns `from_stock` off."""
    depth: PositiveInt = 2
    """How many convolutions it has. Each sees one more word on either side."""
    retokenize: bool = True
    """Let the tokenizer change where entities or rules need other tokens."""
    max_words: PositiveInt = 500_000
    """The most raw text that is read."""
    epochs: PositiveInt = 6
    """How often each passage with a mention is trained on."""
    min_steps: PositiveInt = 200
    """A short text is repeated until it fills this many batches."""
    batch_size: PositiveInt = 32
    """The passages in a batch."""
    empty_ratio: NonNegativeFloat = 2.0
    """How many passages without a mention an epoch draws for each one with a mention."""
    swap_share: Share = 0.5
    """The share of mentions that are replaced by another of the same label, anew in each epoch."""
    scrambling: NonNegativeFloat = 1.0
    """A word that occurs this often gets random letters half the time, so context must tell."""
    min_confidence: Share = 0.0
    """The teacher's entities below this confidence are left unknown."""
    ordinary_text: bool = True
    """Also learn from what the teacher finds in the package's everyday text."""
    learn_rate: PositiveFloat = 0.003
    """Adam's rate, which falls to zero over the second half of the steps."""
    dropout: Share = 0.1
    """The student's dropout."""


def read_settings(source: ConfigSource) -> DistillSettings:
    if source is None:
        return DistillSettings()
    name = "The config" if isinstance(source, Mapping) else str(source)
    if "distill" not in (config := open_config(source)):
        raise CrupError(f"{name} has no [distill] section.")
    return DistillSettings.of(config, "distill", name)
