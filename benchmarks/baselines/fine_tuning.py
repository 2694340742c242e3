"""Plain fine-tuning, whose training loop the other baselines share."""

import random
from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor, nn

from benchmarks.baselines.tagger import TEXTS_AT_ONCE, Tagger
from spacy_crup.corpus import corpus_from_docs
from spacy_crup.encoding.encoder import Words
from spacy_crup.papers.training.schedule import Schedule
from spacy_crup.papers.training.teacher import dropout_in
from spacy_crup.pipeline.gold import Gold, allowed_tags, count_words, in_gold_entity, in_parts
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.workflow.learn.examples import read_golds

_STREAM_MENTION_WEIGHT = 3.0
_MOST_MENTION_WEIGHT = 10.0
_AMPLE_MENTIONS = 1000
# The most weight that the mentions get together, as a share of the number of words.
_MENTION_BALANCE = 0.2


class FineTuning(Tagger):
    """Takes every word outside the current task's entities as O, and so forgets the old types."""

    _optimizer: torch.optim.Adam | None = None

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        torch.manual_seed(self.recipe.seed)
        golds = self.read(docs, labels)
        self.add_labels(labels)
        return {"training_steps": self.train(golds, labels)}

    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        golds = self.read(docs, labels)
        self.add_labels(labels)
        self.observe(golds)
        settings = self.recipe.learn_settings
        self.step(golds, settings.learn_rate, settings.mention_weight or _STREAM_MENTION_WEIGHT)

    def read(self, docs: Sequence[Doc], labels: Sequence[str]) -> list[Gold]:
        golds = in_parts(read_golds(corpus_from_docs(docs), labels))
        self.encode([gold.words for gold in golds])
        return golds

    def encode(self, texts: Sequence[Words]) -> None:
        """Fill the cache, in batches far larger than those of training."""
        for chunk in minibatch(sorted(texts, key=len), TEXTS_AT_ONCE):
            self.encoder.forward_frozen(chunk, use_cache=True)

    def train(self, golds: Sequence[Gold], labels: Sequence[str]) -> int:
        """On the schedule that `learn` would choose. Returns the number of steps."""
        settings = self.recipe.learn_settings
        schedule = Schedule.of(settings, golds)
        mention_weight = settings.mention_weight or _mention_weight(golds, labels)
        self._optimizer = None
        self.observe(golds[:TEXTS_AT_ONCE])
        batches = schedule.batches(golds, random.Random(self.recipe.seed))
        for step, batch in enumerate(islice(batches, schedule.steps)):
            self.step(batch, schedule.rate_at(step), mention_weight)
        return schedule.steps

    def step(self, golds: Sequence[Gold], rate: float, mention_weight: float) -> None:
        allowed = self.allowed(golds)
        word_weights = torch.where(in_gold_entity(allowed), mention_weight, 1.0)
        with dropout_in(self.network, self.encoder.upper):
            loss = self.loss([gold.words for gold in golds], allowed, word_weights)
        (loss + self.penalty()).backward()
        self.descend(self._adam(rate))

    def loss(self, texts: Sequence[Words], allowed: Tensor, word_weights: Tensor) -> Tensor:
        return (self.word_losses(self.logits(texts), allowed, texts) * word_weights).mean()

    def word_losses(self, logits: Tensor, allowed: Tensor, texts: Sequence[Words]) -> Tensor:
        """Cross-entropy: (words, outputs) and (words, tags) to (words,)."""
        return cross_entropy(logits, allowed)

    def penalty(self) -> Tensor | float:
        return 0.0

    def descend(self, optimizer: torch.optim.Optimizer) -> None:
        nn.utils.clip_grad_norm_(self.weights().values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    def allowed(self, golds: Sequence[Gold]) -> Tensor:
        return allowed_tags(golds, LabelTable(self.labels), self.labels).to(self.encoder.device)

    def ends_task(self, labels: Sequence[str]) -> bool:
        """In a stream, a task lasts until a batch brings a new type."""
        return bool(self.labels) and not set(labels) <= set(self.labels)

    @torch.no_grad()
    def observe(self, golds: Sequence[Gold]) -> None:
        if self.network.standardizer.wants_more:
            self.network.standardizer.observe(self.features([gold.words for gold in golds]))

    def _adam(self, rate: float) -> torch.optim.Adam:
        """In a stream, the weights of a new label join an optimizer that keeps its moments."""
        if self._optimizer is None:
            upper = [w for name, w in self.weights().items() if name.startswith("encoder")]
            groups = [{"params": upper}, {"params": list(self.network.parameters())}]
            self._optimizer = torch.optim.Adam(groups, fused=True)
        encoder, network = self._optimizer.param_groups
        encoder["lr"] = rate * self.encoder_rate
        network.update(lr=rate, params=list(self.network.parameters()))
        return self._optimizer


def cross_entropy(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log probability of the allowed classes together: (..., classes) to (...)."""
    return -logits.log_softmax(dim=-1).masked_fill(~allowed, -torch.inf).logsumexp(dim=-1)


def _mention_weight(golds: Sequence[Gold], labels: Sequence[str]) -> float:
    """A model without a prior that is fitted to a few mentions misses the rest of the label.

    Weight makes up for that, but only as far as there are other words to balance it.
    """
    entities = [entity for gold in golds for entity in gold.entities]
    wanted = (_AMPLE_MENTIONS / max(len(entities) / len(labels), 1)) ** 0.5
    mentioned = sum(end - start for start, end, _ in entities)
    balanced = _MENTION_BALANCE * count_words(golds) / max(mentioned, 1)
    return min(max(min(wanted, balanced), 1), _MOST_MENTION_WEIGHT)
