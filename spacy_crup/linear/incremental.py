"""Fit the linear scores to a task's texts as they come."""

import random
from collections.abc import Iterator, Sequence
from copy import deepcopy

import torch

from spacy_crup.linear.corrected import record_corrections
from spacy_crup.linear.design import DesignBuilder
from spacy_crup.linear.map_fit import Effort, MapFit
from spacy_crup.linear.readings import Readings
from spacy_crup.linear.unannotated import Unannotated
from spacy_crup.pipeline.gold import Gold, count_words
from spacy_crup.pipeline.task import Progress

# The most words that are fitted at once, which bounds the memory. More are fitted part by part.
_FIT_WORDS = 100_000
# A task is fitted anew each time that its words have grown by this factor.
_GROWTH = 1.5
# A task with more texts than this brings further examples, and not corrections.
_MOST_CORRECTIONS = 200


class IncrementalFitter:
    """Many small fits only approximate one large one.

    So while a task's texts can be fitted at once, it is fitted anew from its start: whenever they
    have grown enough, and when they stop coming, as they do in a second epoch.
    """

    def __init__(
        self, builder: DesignBuilder, *, ordinary: Sequence[Gold], readings: Readings | None
    ) -> None:
        self._builder, self._ordinary, self._readings = builder, ordinary, readings
        buffers = builder.head.posterior.named_buffers(recurse=False)
        self._start = {name: tensor.clone() for name, tensor in buffers}
        self._notes = deepcopy((builder.table.overlaps, builder.table.corrected))
        fitted, table = self._fitted(), builder.table
        self._known = {*table.inherited_labels, *(table.names[index] for index in fitted)}
        self._raw: list[Gold] = []
        self._texts: list[Gold] = []
        self._count = self._words = self._words_at_once = 0

    @torch.no_grad()
    def absorb(
        self,
        unseen: Sequence[Gold],
        labels: Sequence[str],
        on_progress: Progress = lambda done, total: None,
    ) -> Effort:
        """Fit `labels` to the texts of a batch that had not been seen, which may be none."""
        self._raw += [gold for gold in unseen if gold.is_raw]
        texts, effort = [gold for gold in unseen if not gold.is_raw], Effort()
        self._count += len(texts)
        is_first, self._words = not self._words, self._words + count_words(texts)
        self._texts = self._texts + texts if self._words <= _FIT_WORDS else []
        growth = _GROWTH if unseen else 1
        is_due = bool(self._texts) and self._words > growth * self._words_at_once
        if is_due:
            self._return_to_start()
            texts, self._words_at_once = self._texts, self._words
        parts, is_small = list(_parts(texts)), self._count <= _MOST_CORRECTIONS
        ordinary, raw = (self._ordinary, self._raw) if is_due or is_first else ((), ())
        unannotated = Unannotated(self._builder, ordinary, raw, self._readings or Readings())
        for done, part in enumerate(parts):
            on_progress(done, len(parts))
            MapFit(
                builder=self._builder,
                golds=part,
                labels=labels,
                unannotated=unannotated,
                new=set(self._builder.table.indices(labels)) - self._fitted(),
                is_small=is_small,
                effort=effort,
            ).run()
        known = [label for label in labels if label in self._known]
        record_corrections(self._builder.table, texts, known, keep=is_small)
        on_progress(len(parts), len(parts))
        return effort

    def _return_to_start(self) -> None:
        for name, tensor in self._start.items():
            setattr(self._builder.head.posterior, name, tensor.clone())
        table = self._builder.table
        table.overlaps, table.corrected = deepcopy(self._notes)

    def _fitted(self) -> set[int]:
        """The label indices that have had examples."""
        posterior = self._builder.head.posterior
        fitted = posterior.started | posterior.weights.flatten(1).any(dim=1)
        return set(fitted.nonzero().flatten().tolist())


def _parts(golds: Sequence[Gold]) -> Iterator[Sequence[Gold]]:
    """Equal random parts of at most about `_FIT_WORDS`."""
    count = -(-count_words(golds) // _FIT_WORDS)
    shuffled = random.Random(0).sample(golds, len(golds)) if count > 1 else golds
    return (shuffled[first::count] for first in range(min(count, len(golds))))
