"""CRUP's head: words are embedded, and scored by their distance to each class's prototype."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import (
    TIE_BREAK,
    begin_tag,
    inside_tag,
    is_inside,
    tag_count,
    transition_matrix,
)
from spacy_crup.papers.crup.gaussian import GaussianProjection, PointProjection, squared_distances
from spacy_crup.papers.crup.prototypes import Prototypes
from spacy_crup.papers.crup.residual import ResidualClassifier
from spacy_crup.papers.crup.settings import PrototypeHeadSettings
from spacy_crup.papers.training.context import ContextNetwork
from spacy_crup.papers.training.head import TrainedHead
from spacy_crup.prior.scores import Design, LinearScores


class Scoring(NamedTuple):
    """The numbers that prediction reads. A head saves its own, so these hold only for new ones."""

    #: Embeddings lie on a sphere. Its radius bounds how sure a distance can make the model.
    radius: float = 1.0
    radius_without_residual: float = 3.0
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


class PrototypeHead(TrainedHead):
    """A class is a tag. Under the IO scheme, a label's B class stands for its I tag too."""

    settings: PrototypeHeadSettings
    projection: GaussianProjection | PointProjection

    def __init__(self, settings: PrototypeHeadSettings) -> None:
        super().__init__(settings)
        self.scoring = Scoring()
        self.has_residual = settings.residual and settings.hidden_width > 0

    def build(self, feature_width: int) -> None:
        super().build(feature_width)
        settings, gain, score = self.settings, self.scoring.gain, self.scoring.new_tag_score
        width = settings.hidden_width or feature_width
        if settings.hidden_width:
            inputs = feature_width + self._prior_width
            self.network = ContextNetwork(inputs, width, dropout=settings.dropout)
            self.output = nn.Linear(width, width)
        residual = ResidualClassifier(width, gain=gain, new_tag_score=score)
        self.residual = residual if self.has_residual else None
        kind = GaussianProjection if settings.projection == "gaussian" else PointProjection
        self.projection = kind(width, settings.projection_width, deep=settings.deep_projection)
        self.prototypes = Prototypes(width)
        # The marked words' means of the encoder's own features, from which old ones are replayed.
        self.feature_means = Prototypes(feature_width)

    def grow(self, label_count: int) -> None:
        super().grow(label_count)
        self.prototypes.grow(tag_count(label_count))
        self.feature_means.grow(tag_count(label_count))
        if self.residual is not None:
            self.residual.grow(tag_count(label_count))

    def start_label(self, label: int) -> None:
        if self.residual is not None:
            self.residual.level(begin_tag(label), inside_tag(label))

    def add_linear(self, linear: LinearScores) -> None:
        super().add_linear(linear)
        if self.settings.hidden_width and self._prior_width:
            self.network.add_inputs(self._prior_width)

    def erase(self, removed: list[int]) -> None:
        tags = [tag(label) for label in removed for tag in (begin_tag, inside_tag)]
        self.feature_means.vectors[tags], self.feature_means.counts[tags] = 0.0, 0.0
        super().erase(removed)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "has_residual": self.has_residual,
            "scoring": self.scoring._asdict(),
        }

    def rebuild(self, description: dict[str, Any]) -> None:
        if description["feature_width"]:
            self.has_residual = description["has_residual"]
            self.scoring = Scoring(**description["scoring"])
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
        radius = self.scoring.radius if self.has_residual else self.scoring.radius_without_residual
        return Representations(radius * nn.functional.normalize(self.output(hidden), dim=1), hidden)

    def classes_of(self, tags: Tensor) -> Tensor:
        return tags - is_inside(tags).long() if self.settings.scheme == "IO" else tags

    def score(self, embedded: Representations, prototypes: Tensor, known: Tensor) -> Tensor:
        """The emissions (words, tags), given the prototypes and which classes have one."""
        tags = torch.arange(len(prototypes), device=prototypes.device)
        scores = self.class_scores(embedded, prototypes)[:, self.classes_of(tags)]
        scores = scores + self.scoring.tie_break * is_inside(tags)
        # A label whose mentions were all one word long has no I prototype, and no I.
        scores = scores.masked_fill(~(known[self.classes_of(tags)] & self.taught_tags), -torch.inf)
        # O must stay possible even before its first word, or a text could have no legal path.
        return torch.cat([scores[:, :1].clamp(min=-1e4), scores[:, 1:]], dim=1)

    def class_scores(self, embedded: Representations, prototypes: Tensor) -> Tensor:
        """Eq. 15, in which the nearest prototype wins, plus any residual: (words, classes)."""
        scores = -squared_distances(embedded.vectors, prototypes)
        return scores if self.residual is None else scores + self.residual(embedded.hidden)

    def network_chain(
        self, features: Tensor, layout: RaggedLayout, design: Design | None
    ) -> LinearChain:
        embedded = self.embed(features, layout, design)
        scores = self.score(embedded, self.prototypes.vectors, self.prototypes.known)
        return self.chain(scores, layout)

    def chain(self, emissions: Tensor, layout: RaggedLayout) -> LinearChain:
        touch = self.scoring.touch_score if self.settings.scheme == "IOB" else 0.0
        transitions = transition_matrix(self.label_count, touch=touch).to(emissions.device)
        return LinearChain(emissions, transitions, layout)

    @property
    def _prior_width(self) -> int:
        prior = self.linear and self.linear.prior
        return prior.arguments["hidden_width"] if prior else 0
