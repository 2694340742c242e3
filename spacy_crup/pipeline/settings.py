"""The settings that all three components have, and those of a config's `[learn]` section."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from spacy_crup.settings import Settings, Share


class ComponentSettings(Settings):
    prior: str | None = "shipped"
    """The prior that new labels start from: "shipped", a file from `train-prior`, or null."""
    thresholds: dict[str, Share] = {}
    """The least confidence at which each label's entities are shown."""
    overwrite_labels: list[str] | None = None
    """The labels whose entities ours may replace; by default, those of earlier recognizers."""
    overwrite_threshold: Share | None = None
    """The confidence needed to replace one; by default 0.5, which `linear_ner` adjusts."""


class LearnSettings(Settings):
    """For the components that take gradient steps. What is None is left to them."""

    mention_weight: PositiveFloat | None = None
    """How many other words a word of a new label's mention counts for in the loss."""
    caution: NonNegativeFloat | None = None
    """The logit margin by which a new label must be surer than its data suggests, in nats."""
    epochs: PositiveInt | None = None
    """The number of passes over the data."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a gain on held-out texts, and keep the best epoch."""
    batch_texts: PositiveInt | None = None
    """The number of texts in a batch. By default, a batch holds a hundredth of the words."""
    learn_rate: PositiveFloat = 0.001
    """Adam's learning rate for the first half of the steps. It then falls to zero."""
    decay: bool = True
    """Whether the rate falls. Otherwise it stays level."""
