"""Tune the encoder to classify mentions, so that its features set kinds of mention apart.

An episode judges a mention on a dozen types, and a classifier judges it on all at once. So the
encoder, whose steps cost far more than the prior's, needs only one pass over the texts.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from spacy_crup.batching import batched
from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.stack import Stack
from spacy_crup.pretraining.corpora import PriorCorpus
from spacy_crup.pretraining.texts import TypedSpan, TypedText

#: The share of the layers that is tuned. The lowest one that is read stays as it was pretrained.
TUNED_DEPTH = 0.8
_BATCH_WORDS = 1000
_START_BATCHES = 150
_WARM_UP_STEPS = 20
_ENCODER_RATE = 3e-4
_CLASSIFIER_RATE = 3e-3
# Low, so that only features in which the type dominates can make the classifier sure.
_COSINE_SCALE = 8.0
# WordNet's labels are distant, and so count for less.
_TERM_WEIGHT = 0.5
# A wording that comes this often counts for 1 / √2 of a rare one.
_COMMON_WORDING = 5
#: The group of WordNet's types. Each corpus's own are in the group of its index.
_TERMS = -1


class _Text(NamedTuple):
    corpus: int
    text: TypedText


class Targets(NamedTuple):
    #: The types that each mention has, and those that it is known to lack: (mentions, types).
    positive: Tensor
    negative: Tensor
    weights: Tensor


def tune(
    encoder: Encoder,
    corpora: Sequence[PriorCorpus],
    generator: random.Random,
    on_progress: Callable[[int, int], None],
) -> None:
    """Train the encoder's upper layers in place."""
    typed = _TypedMentions(encoder, corpora)
    texts = [_Text(index, text) for index, one in enumerate(corpora) for text in one.texts]
    generator.shuffle(texts)
    cut = batched(texts, lambda one: len(one.text.words), _BATCH_WORDS)
    batches = [batch for batch in cut if any(typed.spans(batch))]
    with torch.no_grad():
        features, targets = zip(*map(typed.read, batches[:_START_BATCHES]), strict=True)
        classifier = _Classifier(torch.cat(features), torch.cat([one.positive for one in targets]))
    layers = [one for one in cast(Stack, encoder.upper).parameters() if one.requires_grad]
    optimizer = torch.optim.Adam(layers, lr=_ENCODER_RATE, fused=True)
    optimizer.add_param_group({"params": classifier.parameters(), "lr": _CLASSIFIER_RATE})
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARM_UP_STEPS, 1 - step / len(batches))
    )
    for step, batch in enumerate(batches):
        on_progress(step, len(batches))
        mentions, wanted = typed.read(batch)
        typing_loss(classifier(mentions), wanted).backward()
        nn.utils.clip_grad_norm_(layers, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    on_progress(len(batches), len(batches))


def typing_loss(logits: Tensor, targets: Targets) -> Tensor:
    """Each of a mention's types is to beat those that it lacks. Shape: (taps, mentions, types)."""
    others = logits.masked_fill(~targets.negative, torch.finfo(logits.dtype).min)
    surprise = softplus(others.logsumexp(dim=2, keepdim=True) - logits)
    per_mention = (surprise * targets.positive).sum(dim=(0, 2)) / targets.positive.sum(dim=1)
    return per_mention @ normalize(targets.weights, p=1, dim=0)


class _Classifier(nn.Module):
    """For each tuned tap, the cosine to a vector for each type, which starts at its mean."""

    def __init__(self, mentions: Tensor, positive: Tensor) -> None:
        super().__init__()
        self.deviation, self.mean = torch.std_mean(mentions, dim=0, correction=0)
        sums = positive.T.float() @ self._standardized(mentions)
        self.vectors = nn.Parameter(normalize(sums + torch.randn_like(sums), dim=2))
        self.biases = nn.Parameter(sums.new_zeros(len(sums), 1, positive.shape[1]))

    def forward(self, mentions: Tensor) -> Tensor:
        """(mentions, taps, width) to (taps, mentions, types)."""
        vectors = normalize(self.vectors, dim=2)
        cosines = normalize(self._standardized(mentions), dim=2) @ vectors.mT
        return _COSINE_SCALE * (cosines + self.biases)

    def _standardized(self, mentions: Tensor) -> Tensor:
        return ((mentions - self.mean) / self.deviation.clamp(min=1e-6)).transpose(0, 1)


class _TypedMentions:
    """A name competes among its own corpus's types, since each corpus leaves the others' out."""

    def __init__(self, encoder: Encoder, corpora: Sequence[PriorCorpus]) -> None:
        terms = max((one.episodes.terms for one in corpora), key=len)
        names = [(i, name) for i, one in enumerate(corpora) for name in one.episodes.names]
        types = [*((_TERMS, term) for term in terms), *names]
        self._encoder = encoder
        self._columns = {kind: column for column, kind in enumerate(types)}
        self._groups = torch.tensor([group for group, _ in types])
        self._wordings = Counter(
            (_group(span, index), text.wording(span))
            for index, one in enumerate(corpora)
            for text in one.texts
            for span in text.spans
        )

    def spans(self, batch: Sequence[_Text]) -> Iterator[tuple[int, int, TypedSpan]]:
        """Those that have a type, each after the index of its text and its group."""
        for index, (corpus, text) in enumerate(batch):
            for span in text.spans:
                if self._columns_of(group := _group(span, corpus), span.types):
                    yield index, group, span

    def read(self, batch: Sequence[_Text]) -> tuple[Tensor, Targets]:
        """The mentions' mean features (mentions, taps, width), and their types."""
        encoder, spans = self._encoder, list(self.spans(batch))
        frozen = encoder.forward_frozen([one.text.words for one in batch])
        words = encoder.run_upper(frozen, cast(Stack, encoder.upper), encoder.trained_taps)
        starts = torch.tensor([0, *map(len, frozen)]).cumsum(dim=0).tolist()
        shares = torch.zeros(len(spans), len(words))
        negative = self._groups == torch.tensor([group for _, group, _ in spans])[:, None]
        positive, weights = torch.zeros_like(negative), torch.zeros(len(spans))
        for row, (index, group, span) in enumerate(spans):
            shares[row, starts[index] + span.start : starts[index] + span.end] = 1.0
            positive[row, self._columns_of(group, span.types)] = True
            negative[row, self._columns_of(group, span.types | span.possible)] = False
            count = self._wordings[group, batch[index].text.wording(span)]
            weights[row] = (1 if span.is_name else _TERM_WEIGHT) / (_COMMON_WORDING + count) ** 0.5
        means = normalize(shares, p=1).to(words.device) @ words
        targets = Targets(*(one.to(words.device) for one in (positive, negative, weights)))
        return means.unflatten(1, (-1, encoder.hidden_width)), targets

    def _columns_of(self, group: int, types: frozenset[str]) -> list[int]:
        return [self._columns[group, kind] for kind in types if (group, kind) in self._columns]


def _group(span: TypedSpan, corpus: int) -> int:
    return corpus if span.is_name else _TERMS
