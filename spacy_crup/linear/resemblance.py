"""How much a whole span resembles its label, which a sum of its words' scores judges badly.

A few examples fit a linear score too closely, while their mean is steady. So a span is also
compared with the mean of the marked words, as seen from the names that it could be confused with.
"""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import cosine_similarity

from spacy_crup.linear.posterior import Posterior
from spacy_crup.prior.scores import Design


class ResemblanceScoring(NamedTuple):
    """The numbers that prediction reads, which are saved with the head."""

    #: What the cosines to the label's mean count for: in the whitened features, and the embedding.
    feature_weight: float = 7.0
    embedding_weight: float = 3.0
    #: A mean that lies far from the other names says that the label's mentions will be close to it.
    distance_weight: float = -4.0
    #: For the logarithm of a span's length, since the mean of more words is closer to any mean.
    length_weight: float = -0.8
    bias: float = -1.2
    #: Seen from the rivals in the user's own text, every cosine is lower.
    rival_bias: float = 1.3
    #: The most logits either way. Examples that repeat one word have a mean that misleads.
    limit: float = 1.0
    #: With this many mentions it counts half, since the weights know better by then.
    half_mentions: float = 30.0
    #: The shares of the rivals' mean that are taken away, as it holds some of the label's own.
    rival_feature_share: float = 0.9
    rival_embedding_share: float = 0.8


def resemblance(
    posterior: Posterior,
    design: Design,
    starts: Tensor,
    ends: Tensor,
    labels: Tensor,
    scoring: ResemblanceScoring,
) -> Tensor:
    """What each span of the `design` gains in log odds for its label in `labels`: (spans,)."""
    if posterior.prior is None or (whitening := posterior.prior.whitening) is None:
        return design.features.new_zeros(len(labels))
    spans = design.pool_between(starts, ends)
    # In single precision, a label's scores would depend on how many others there are.
    widths = [1, spans.features.shape[1], spans.embeddings.shape[1]]
    marked = posterior.marked_sums.double() / posterior.marked_sums[:, :1].clamp(min=1)
    _, features, embeddings = marked.split(widths, dim=1)
    has_rivals, rival_features, rival_embeddings = posterior.rival_means.double().split(widths, 1)
    origins = scoring.rival_feature_share * has_rivals * whitening(rival_features)
    means, whitened = whitening(features) - origins, whitening(spans.features.double())
    of_features = cosine_similarity(whitened - origins[labels], means[labels])
    origins = scoring.rival_embedding_share * rival_embeddings
    of_embeddings = cosine_similarity(
        spans.embeddings - origins[labels], (embeddings - origins)[labels]
    )
    biases = (
        scoring.bias
        + scoring.distance_weight * means.norm(dim=1)
        + scoring.rival_bias * has_rivals[:, 0]
    )
    scores = (
        biases[labels]
        + scoring.feature_weight * of_features
        + scoring.embedding_weight * of_embeddings
        + scoring.length_weight * (ends - starts).log()
    )
    weights = 1 / (1 + (posterior.mention_counts / scoring.half_mentions) ** 2)
    return weights[labels] * scores.clamp(-scoring.limit, scoring.limit)
