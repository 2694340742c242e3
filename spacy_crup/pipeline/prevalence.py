"""Whether a new label is common in ordinary text, which then must not count against it there.

This is mixture proportion estimation from positive and unlabelled data (Garg et al., NeurIPS 2021).
If half of a label's own words pass a test of likeness, so do half of its words in ordinary text.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.pipeline.features import design_of
from spacy_crup.pipeline.gold import Gold, count_words, end_to_end
from spacy_crup.pipeline.ordinary import ShippedGold
from spacy_crup.prior.scores import Design, LinearScores

#: More texts with a label than this add nothing to the estimate.
ENOUGH_TEXTS = 50
# The shares of a label's own words that the tests let pass. Other words pass too, so each test
# overestimates, and the lowest estimate is the best.
_PASSING = (0.5, 0.25)
# Up to this share of the words, an estimate may be lookalikes alone.
_LOOKALIKE_SHARE = 0.0075
# Likeness ranks words only roughly, so this many are spared for each one beyond that.
_SPARED = 6.0


class Prevalence:
    """Compares a label's mentions with the shipped ones of `texts`, which come first.

    The others were chosen because they lack the label. `design` has a row for each word of all.
    """

    def __init__(
        self, encoder: Encoder, linear: LinearScores, texts: Sequence[Gold], design: Design
    ) -> None:
        self._encoder, self._linear, self._words = encoder, linear, count_words(texts)
        shipped = count_words(text for text in texts if isinstance(text, ShippedGold))
        ordinary = Design(*(columns[:shipped] for columns in design[:3]))
        self._mean, self._whitening = ordinary.embeddings.mean(dim=0), None
        if shipped and linear.prior is not None:
            variances, axes = torch.linalg.eigh(ordinary.embeddings.T.cov(correction=0))
            self._whitening = axes * (variances + variances.mean()).rsqrt()
        self._ordinary = self._directions(ordinary)

    def likely_mentions(self, label: str, golds: Sequence[Gold]) -> Tensor:
        """Which ordinary words may well be the `label` that `golds` show: (words,)."""
        texts = [gold.only([label]) for gold in golds if label in gold.labels][:ENOUGH_TEXTS]
        # Ordinary text gives names their capitals, which people who type examples may not.
        likely, capitalized = self._like(texts), list(map(_capitalized, texts))
        return likely if capitalized == texts else likely | self._like(capitalized)

    def _like(self, texts: Sequence[Gold]) -> Tensor:
        likely = self._ordinary.new_zeros(self._words, dtype=torch.bool)
        wordings = self._wordings(texts) if texts and len(self._ordinary) else []
        if len(wordings) < 2:
            return likely
        means = torch.stack([words.mean(dim=0) for words in wordings])
        # A wording is compared with the others alone, as one in ordinary text would be.
        others = normalize(means.sum(dim=0) - means, dim=1)
        own = torch.cat([words @ mean for words, mean in zip(wordings, others, strict=True)])
        likeness = self._ordinary @ normalize(means.sum(dim=0), dim=0)
        expected = min(int((likeness > own.quantile(1 - one)).sum()) / one for one in _PASSING)
        spared = _SPARED * max(expected - _LOOKALIKE_SHARE * len(likeness), 0)
        likely[likeness.argsort(descending=True)[: int(spared)]] = True
        return likely

    def _wordings(self, texts: Sequence[Gold]) -> list[Tensor]:
        """The directions (words, width) of one mention for each wording."""
        directions = self._directions(design_of(self._encoder, self._linear, texts))
        words = [word.lower() for gold in texts for word in gold.words]
        mentions = end_to_end(texts, [gold.entities for gold in texts])
        return list({tuple(words[a:b]): directions[a:b] for a, b, _ in mentions}.values())

    def _directions(self, design: Design) -> Tensor:
        """The prior's embeddings, whitened, or without a prior the standardized features."""
        if self._whitening is None:
            return normalize(design.features, dim=1)
        return normalize((design.embeddings - self._mean) @ self._whitening, dim=1)


def _capitalized(gold: Gold) -> Gold:
    words = list(gold.words)
    for start, end, _ in gold.entities:
        if "".join(words[start:end]).islower():
            words[start:end] = map(str.capitalize, words[start:end])
    return replace(gold, words=words)
