"""Episodic training: each text is tagged by the mean mention of the episode's other texts."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import torch
from spacy.util import minibatch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.words import SHAPE_WIDTH, shapes_of
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.standardizer import VARIANCE_FLOOR
from spacy_crup.nn.tags import transition_matrix
from spacy_crup.pretraining.corpora import PriorCorpus
from spacy_crup.pretraining.episodes import Episode, Episodes
from spacy_crup.pretraining.settings import PriorSettings
from spacy_crup.pretraining.texts import TypedText
from spacy_crup.prior.files import probe
from spacy_crup.prior.network import EntityPrior
from spacy_crup.prior.whitening import Whitening

_ENCODED_AT_ONCE = 1024
_OBSERVED_TEXTS = 10_000
# A corpus gets steps in proportion to this power of its words, which favours the small ones.
_CORPUS_POWER = 0.7
_SHAPE = {"hidden_width", "embedding_width", "whitening_rank", "dilations", "touch_score"}


class _EncodedCorpus(NamedTuple):
    texts: list[TypedText]
    features: list[Tensor]
    episodes: Episodes


def pretrain(
    encoder: Encoder,
    corpora: Sequence[PriorCorpus],
    settings: PriorSettings,
    generator: random.Random,
    *,
    is_multilingual: bool,
    on_progress: Callable[[str, int, int], None],
) -> EntityPrior:
    read = [_EncodedCorpus(texts, [], episodes) for texts, episodes in corpora]
    total = sum(len(one.texts) for one in read)
    for texts, features, _ in read:
        for batch in minibatch(texts, _ENCODED_AT_ONCE):
            on_progress("Encoding", sum(len(one.features) for one in read), total)
            frozen = encoder.forward_frozen([text.words for text in batch])
            features += [text.compact().features for text in frozen]
    weights = [sum(map(len, corpus.features)) ** _CORPUS_POWER for corpus in read]

    shape = settings.model_dump(include=_SHAPE)
    shape["is_multilingual"] = is_multilingual
    shape["whitening_rank"] = min(settings.whitening_rank, encoder.width)
    prior = EntityPrior(feature_width=encoder.width, variance_floor=VARIANCE_FLOOR, **shape)
    prior.to(encoder.device)
    prior.probe = probe(encoder)
    _observe(prior, generator.choices(read, weights, k=_OBSERVED_TEXTS), generator)
    optimizer = torch.optim.AdamW(prior.parameters(), weight_decay=settings.weight_decay)
    for step, corpus in enumerate(generator.choices(read, weights, k=settings.steps)):
        on_progress("Training", step, settings.steps)
        share = min((step + 1) / settings.warm_up_steps, 1 - step / settings.steps)
        optimizer.param_groups[0]["lr"] = settings.learn_rate * share
        episode = corpus.episodes.draw()
        rows = [
            _lower_cased(corpus.features[index], corpus.texts[index])
            if is_lower and encoder.settings.word_shapes
            else corpus.features[index]
            for index, is_lower in episode.texts.items()
        ]
        episode_loss(prior, rows, episode, dropout=settings.dropout).backward()
        torch.nn.utils.clip_grad_norm_(prior.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    on_progress("Training", settings.steps, settings.steps)
    return prior


def episode_loss(
    prior: EntityPrior, features: Sequence[Tensor], episode: Episode, *, dropout: float
) -> Tensor:
    """Has the gradient of the negative log-likelihood a mention, under a CRF for each type."""
    device = prior.probe.device
    layout, shares = RaggedLayout.of(features, device), episode.shares.to(device)
    standardized = prior.standardizer(torch.cat(list(features)).to(prior.probe))
    with _fast_precision(device):
        embeddings, boundaries = prior(standardized, layout, dropout=dropout)

    # (types, texts, words): the words of each text's support, which is every other text.
    support = shares[:, None, :] * (1 - one_hot(layout.texts).T)
    mentioned = shares.any(dim=0)
    sums = support[:, :, mentioned] @ embeddings[mentioned]
    weights, biases = prior.classifier(sums / support.sum(dim=2, keepdim=True).clamp(min=1))
    padded = embeddings.new_zeros(len(layout), max(layout.lengths), embeddings.shape[1])
    padded[layout.texts, layout.positions] = embeddings
    scores = torch.einsum("kte,twe->ktw", weights, padded) + biases[:, :, None]
    emissions = pad(scores[:, layout.texts, layout.positions, None] + boundaries, (1, 0))

    transitions = transition_matrix(1, touch=prior.arguments["touch_score"]).to(device)
    repeated = RaggedLayout(layout.lengths * len(shares), device)
    chain = LinearChain(emissions.detach().flatten(0, 1), transitions, repeated)
    errors = chain.marginals - chain.given(episode.allowed.flatten(0, 1).to(device)).marginals
    return (errors.float() * emissions.flatten(0, 1)).sum() / shares.sum()


def _observe(
    prior: EntityPrior, corpora: Sequence[_EncodedCorpus], generator: random.Random
) -> None:
    """Take the statistics of words and of names from one text of each of `corpora`."""
    drawn = [(corpus, generator.randrange(len(corpus.texts))) for corpus in corpora]
    words = torch.cat([corpus.features[index] for corpus, index in drawn[:_ENCODED_AT_ONCE]])
    prior.standardizer.observe(words.to(prior.probe))
    names = [
        corpus.features[index][span.start : span.end].float().mean(dim=0)
        for corpus, index in drawn
        for span in corpus.texts[index].spans
        if span.is_name
    ]
    cast(Whitening, prior.whitening).fit(prior.standardizer(torch.stack(names).to(prior.probe)))


def _lower_cased(features: Tensor, text: TypedText) -> Tensor:
    """Only the shapes change, which for an uncased encoder is all that would."""
    shapes = torch.from_numpy(shapes_of(word.lower() for word in text.words))
    return torch.cat([features[:, :-SHAPE_WIDTH], shapes.to(features)], dim=1)


def _fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16, where the processor has instructions for it. Elsewhere it is far slower."""
    is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", dtype=torch.bfloat16, enabled=is_native)
