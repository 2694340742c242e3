"""The two objectives of `crup_ner`: the paper's (Liu et al., AAAI 2024), and our distance loss."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.crup.contrastive import (
    balanced_sample,
    contrastive_loss,
    prototype_regularizer,
)
from spacy_crup.papers.crup.head import PrototypeHead, Representations
from spacy_crup.papers.crup.prototypes import NO_CLASS, class_means
from spacy_crup.papers.crup.relabelling import relabelled_cross_entropy
from spacy_crup.papers.crup.settings import CrupSettings


class EmbeddedBatch(NamedTuple):
    """A batch as the head has embedded it, with its targets."""

    embedded: Representations
    layout: RaggedLayout
    #: Each word's class, or `NO_CLASS`; and the same without the replayed words: (words,).
    classes: Tensor
    real_classes: Tensor
    #: What `relabel` returns: soft targets, and the tags that share O's weight: (words, tags).
    targets: tuple[Tensor, Tensor]
    #: What each word counts for (words,), and what is added to its scores (words, tags).
    word_weights: Tensor
    margins: Tensor | float
    has_old_classes: bool


Objective = Callable[[PrototypeHead, EmbeddedBatch, CrupSettings], Tensor]


def crup_loss(head: PrototypeHead, batch: EmbeddedBatch, settings: CrupSettings) -> Tensor:
    """Eq. 8, (1 - alpha) * L + alpha * R, on a sample of the words that bounds its memory."""
    words = (batch.classes != NO_CLASS).nonzero().flatten()
    words = words[balanced_sample(batch.classes[words], settings.contrastive_words)]
    classes, known = batch.classes[words], head.prototypes.known.nonzero().flatten()

    project, temperature = head.projection, settings.temperature
    embeddings = project(batch.embedded.vectors[words])  # Eq. 1
    among_words = project.distances(embeddings, embeddings)  # Eq. 2-3
    to_words = project.distances(project(head.prototypes.vectors[known]), embeddings)
    if settings.objective == "contrastive":
        loss = contrastive_loss(among_words, classes, temperature=temperature)  # Eq. 4-5
    else:
        loss = distance_loss(head, batch, settings)
    regularizer = prototype_regularizer(to_words, known, classes, temperature=temperature)  # 6-7
    alpha = settings.regularizer_weight if batch.has_old_classes else 0.0
    return (1 - alpha) * loss + alpha * regularizer


def distance_loss(head: PrototypeHead, batch: EmbeddedBatch, settings: CrupSettings) -> Tensor:
    """Cross-entropy on the scores that prediction goes by."""
    prototypes = head.prototypes
    means, counts = class_means(batch.embedded.vectors, batch.real_classes, len(prototypes.counts))
    # A prototype will follow its class's words, so they take its gradient. Without that, little
    # would separate a new class from O, inside which it starts. A class gets its prototype after
    # its first step; until then the batch's mean stands in.
    following = prototypes.vectors + means - means.detach()
    centres = torch.where(prototypes.known[:, None], following, means)
    scores = head.score(batch.embedded, centres, prototypes.known | (counts > 0)) + batch.margins
    if settings.sequence_loss:
        log_probabilities = head.chain(scores, batch.layout).local_log_marginals()
    else:
        log_probabilities = scores.log_softmax(dim=1)
    return (relabelled_cross_entropy(log_probabilities, *batch.targets) * batch.word_weights).mean()
