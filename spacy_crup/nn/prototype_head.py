"""CRUP's head: words are embedded, and scored by their distance to each class's prototype."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.gaussian import (
    GaussianProjection,
    PointProjection,
    Projection,
    squared_distances,
)
from spacy_crup.nn.head import Head
from spacy_crup.nn.layers import ContextNetwork
from spacy_crup.nn.posterior import Design, Posterior
from spacy_crup.nn.prototypes import Prototypes
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.residual import ResidualClassifier
from spacy_crup.nn.settings import PrototypeHeadSettings
from spacy_crup.nn.tags import (
    TIE_BREAK,
    begin_tag,
    inside_tag,
    is_inside,
    per_tag,
    tag_count,
    transition_prior,
)


class Scoring(NamedTuple):
    """The numbers that prediction reads. A head saves its own, so these hold only for new ones."""

    #: Embeddings lie on a sphere. Its radius bounds how sure a distance can make the model.
    radius: float = 1.0
    uncorrected_radius: float = 3.0
    #: The transition score for starting an entity right after another.
    touch_score: float = -2.0
    #: A new class's mean lies inside O, or inside a class like it. On equal terms it would claim
    #: half of their words, and the gradient that takes them back would undo what the network knew.
    new_tag_score: float = -4.0
    #: Lets the residual classifier learn faster than the network that all tags share.
    gain: float = 3.0
    tie_break: float = TIE_BREAK


class Representations(NamedTuple):
    """The paper's representations r, and the hidden layer before them: both (words, width)."""

    vectors: Tensor
    hidden: Tensor

    def detach(self) -> "Representations":
        return Representations(self.vectors.detach(), self.hidden.detach())


class PrototypeHead(Head):
    """A class is a tag. Under the IO scheme, a label's B class stands for its I tag too."""

    settings: PrototypeHeadSettings
    projection: Projection
    #: The share of each label's score that is the network's. The rest was solved: (labels,).
    network_shares: Tensor

    def __init__(self, settings: PrototypeHeadSettings) -> None:
        super().__init__(settings)
        self.scoring = Scoring()
        self.corrected = settings.corrected and settings.hidden_width > 0
        self.register_buffer("network_shares", torch.ones(0), persistent=False)

    def build(self, feature_width: int) -> None:
        super().build(feature_width)
        settings, gain, score = self.settings, self.scoring.gain, self.scoring.new_tag_score
        width = settings.hidden_width or feature_width
        if settings.hidden_width:
            self.network = ContextNetwork(feature_width + self._prior_width, width, settings)
            self.output = nn.Linear(width, width)
        residual = ResidualClassifier(width, gain=gain, new_tag_score=score)
        self.corrections = residual if self.corrected else None
        kind = GaussianProjection if settings.projection == "gaussian" else PointProjection
        self.projection = kind(width, settings.projection_width)
        self.prototypes = Prototypes(width)
        # Class means of the encoder's own features, from which old entities are replayed.
        self.feature_means = Prototypes(feature_width)

    def grow(self, label_count: int) -> None:
        super().grow(label_count)
        missing = label_count - len(self.network_shares)
        self.network_shares = nn.functional.pad(self.network_shares, (0, missing), value=1.0)
        self.prototypes.grow(tag_count(label_count))
        self.feature_means.grow(tag_count(label_count))
        if self.corrections is not None:
            self.corrections.grow(tag_count(label_count))

    def reset_label(self, label: int, *, touch_score: float) -> None:
        self.network_shares[label] = 0.0

    def restore_share(self, label: int) -> None:
        """Let the network's score count in full, so that further training can move the label.

        Both parts of a blend are near zero where a mention is in doubt, so little else changes.
        """
        if self.corrections is not None and not self.network_shares[label]:
            self.corrections.level(begin_tag(label), inside_tag(label))
        self.network_shares[label] = 1.0

    def take_posterior(self, posterior: Posterior) -> None:
        super().take_posterior(posterior)
        if self.settings.hidden_width and self._prior_width:
            self.network.add_inputs(self._prior_width)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "corrected": self.corrected,
            "scoring": self.scoring._asdict(),
            "network_shares": self.network_shares.tolist(),
        }

    def rebuild(self, description: dict[str, Any]) -> None:
        if description["feature_width"]:
            self.corrected = description["corrected"]
            self.scoring = Scoring(**description["scoring"])
        self.network_shares = torch.tensor(description.get("network_shares", []))
        super().rebuild(description)

    def embed(
        self, features: Tensor, layout: RaggedLayout, design: Design | None = None
    ) -> Representations:
        """The network reads the features and, if there is a prior, what that makes of them."""
        if not self.settings.hidden_width:
            return Representations(features, features)
        inputs = self.standardizer(features)
        if (design := design or self.read(features, layout)) and design.hidden is not None:
            inputs = torch.cat([inputs, self.settings.prior_gain * design.hidden], dim=1)
        hidden = self.network(inputs, layout)
        radius = self.scoring.radius if self.corrected else self.scoring.uncorrected_radius
        return Representations(radius * nn.functional.normalize(self.output(hidden), dim=1), hidden)

    def classes_of(self, tags: Tensor) -> Tensor:
        return tags - is_inside(tags).long() if self.settings.scheme == "IO" else tags

    def score(self, embedded: Representations, prototypes: Tensor, known: Tensor) -> Tensor:
        """Eq. 15, in which the nearest prototype wins, plus any residual: (words, tags)."""
        tags = torch.arange(len(prototypes), device=prototypes.device)
        # A label whose mentions were all one word long has no I prototype, and no I.
        classes = self.classes_of(tags)
        scores = -squared_distances(
            embedded.vectors, prototypes[classes]
        ) + self.scoring.tie_break * is_inside(tags)
        if self.corrections is not None:
            scores = scores + self.corrections(embedded.hidden)[:, classes]
        # Scores count against O's, so a label's share is one of its lead over O.
        shares = per_tag(self.network_shares, outside=1.0)
        scores = scores[:, :1].lerp(scores, shares)
        usable = (known[classes] | (shares == 0)) & self.taught_tags
        scores = scores.masked_fill(~usable, -torch.inf)
        # O must stay possible even before its first word, or a text could have no legal path.
        return torch.cat([scores[:, :1].clamp(min=-1e4), scores[:, 1:]], dim=1)

    def network_chain(
        self, features: Tensor, layout: RaggedLayout, design: Design | None
    ) -> LinearChain:
        embedded = self.embed(features, layout, design)
        scores = self.score(embedded, self.prototypes.vectors, self.prototypes.known)
        return self.chain(scores, layout)

    def chain(self, emissions: Tensor, layout: RaggedLayout) -> LinearChain:
        touch = self.scoring.touch_score if self.settings.scheme == "IOB" else 0.0
        transitions = transition_prior(self.label_count, touch=touch).to(emissions.device)
        return LinearChain(emissions, transitions, layout)

    @property
    def _prior_width(self) -> int:
        prior = self.posterior and self.posterior.prior
        return prior.arguments["hidden_width"] if prior else 0
