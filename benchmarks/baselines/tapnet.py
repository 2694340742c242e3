"""L-TapNet+CDT (Hou et al. 2020), made incremental as in appendix E of the few-shot paper."""

from collections.abc import Sequence
from typing import Any

import torch
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from benchmarks.baselines.distillation import with_guesses
from benchmarks.baselines.fine_tuning import FineTuning
from benchmarks.baselines.network import TaggerNetwork
from benchmarks.baselines.tagger import TEXTS_AT_ONCE
from spacy_crup.encoding.encoder import Words
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, is_inside, label_of, tag_count
from spacy_crup.pipeline.gold import Gold
from spacy_crup.settings import Share

#: Lets the few numbers that set the scale of the scores keep up with the network under Adam.
_GAIN = 10.0


class TapNetwork(TaggerNetwork):
    """None of its weights belongs to a type. They are shared by all O, all B and all I tags."""

    #: The sum of each tag's word vectors, of which only the direction is read.
    prototypes: Tensor

    def __init__(self, feature_width: int, hidden_width: int) -> None:
        super().__init__(feature_width, hidden_width)
        width = feature_width + hidden_width
        self.references = nn.Parameter(normalize(torch.randn(3, width)))
        #: From O, B or I, to O, B or I, of another type or of the same.
        self.collapsed = nn.Parameter(torch.zeros(3, 3, 2))
        self.log_scale = nn.Parameter(torch.full((1,), 0.2))
        self.register_buffer("prototypes", torch.zeros(0, width))

    def add_outputs(self, count: int) -> None:
        self.prototypes = pad(self.prototypes, (0, 0, 0, count))

    def embed(self, features: Tensor, layout: RaggedLayout) -> Tensor:
        """The encoder's features stay in, since the context network knows only the base's types."""
        learned = [] if self.context is None else [super().embed(features, layout)]
        return torch.cat([*map(normalize, (self.standardizer(features), *learned))], dim=1)

    def transitions(self) -> Tensor:
        """Collapsed dependency transfer: the small table, spread over all pairs of tags."""
        kinds, types = self._kinds(), label_of(self._tags())
        return _GAIN * self.collapsed[kinds[:, None], kinds, (types[:, None] == types).long()]

    def emissions(
        self, vectors: Tensor, prototypes: Tensor, names: Tensor, alpha: float, beta: float
    ) -> Tensor:
        """Words against tags, in the subspace where each reference lies on its prototype."""
        # An I tag that no example has shown borrows the prototype of its B.
        unseen = is_inside(self._tags()) & ~prototypes.any(dim=1)
        prototypes = normalize(torch.where(unseen[:, None], prototypes.roll(1, 0), prototypes))
        references = normalize(self.references)[self._kinds()].lerp(normalize(names), alpha)
        others = (references.sum(dim=0) - references) / (len(references) - 1)
        errors = (normalize(references - others) - prototypes).detach()
        targets = prototypes.lerp(references, beta)
        projected = targets - targets @ torch.linalg.pinv(errors) @ errors
        return (_GAIN * self.log_scale).exp() * vectors @ projected.T

    def _tags(self) -> Tensor:
        return torch.arange(len(self.prototypes), device=self.prototypes.device)

    def _kinds(self) -> Tensor:
        """0 for O, 1 for a B, and 2 for an I."""
        return (self._tags() > OUTSIDE).long() + is_inside(self._tags())


class LTapNet(FineTuning):
    """Only the base is trained, in episodes. A later type brings nothing but its prototypes."""

    class Options(FineTuning.Options):
        name_share: Share = 0.5
        reference_share: Share = 0.5

    options: Options
    network: TapNetwork
    network_class = TapNetwork

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        if not self.labels:
            notes = super().learn(docs, labels)
            self._store_prototypes(self.read(docs, labels), 0)
            return notes
        golds, known = self.read(docs, labels), tag_count(len(self.labels))
        # The old entities in these texts must stay out of O's prototype.
        golds = list(map(with_guesses, golds, self.find([gold.words for gold in golds])))
        self.add_labels(labels)
        self._store_prototypes(golds, known)
        return {"training_steps": 0}

    def loss(self, texts: Sequence[Words], allowed: Tensor, word_weights: Tensor) -> Tensor:
        """Each half of the batch is the support set of the other."""
        vectors, layout = self._embed(texts), self.layout(texts)
        odd, names = (layout.texts % 2 == 1)[:, None], self._names()
        halves = [
            self._score(vectors, (allowed & s).float().T @ vectors, names) for s in (odd, ~odd)
        ]
        chain = LinearChain(torch.where(odd, halves[1], halves[0]), self.transitions(), layout)
        return -chain.log_likelihood(allowed).sum() / len(vectors)

    def scores(self, texts: Sequence[Words]) -> Tensor:
        return self._score(self._embed(texts), self.network.prototypes, self._names())

    def transitions(self) -> Tensor:
        return super().transitions() + self.network.transitions()

    def _score(self, vectors: Tensor, prototypes: Tensor, names: Tensor) -> Tensor:
        shares = self.options.name_share, self.options.reference_share
        return self.network.emissions(vectors, prototypes, names, *shares)

    def _embed(self, texts: Sequence[Words]) -> Tensor:
        return self.network.embed(self.features(texts), self.layout(texts))

    def _names(self) -> Tensor:
        """Each tag's name, embedded: (tags, width)."""
        names = [[place, label] for label in self.labels for place in ("begin", "inside")]
        return self._embed([["ordinary", "word"], *names]).unflatten(0, (-1, 2)).mean(dim=1)

    @torch.no_grad()
    def _store_prototypes(self, golds: Sequence[Gold], known_tags: int) -> None:
        """Renew O's prototype, and add those of the new tags. The others never change."""
        sums = torch.zeros_like(self.network.prototypes)
        for chunk in minibatch(golds, TEXTS_AT_ONCE):
            sums += self.allowed(chunk).float().T @ self._embed([gold.words for gold in chunk])
        sums[OUTSIDE + 1 : known_tags] = self.network.prototypes[OUTSIDE + 1 : known_tags]
        self.network.prototypes = sums
