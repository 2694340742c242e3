"""Early stopping: training ends once held-out texts have not improved for some epochs."""

from collections.abc import Collection, Sequence

import torch
from spacy.util import minibatch
from torch import Tensor

from spacy_crup.nn.tags import find_spans, label_of
from spacy_crup.pipeline.features import features_of, layout_of
from spacy_crup.pipeline.gold import Gold, end_to_end
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.pipeline.model import TaggerModel
from spacy_crup.scoring import Counts

_SCORED_AT_ONCE = 64


class EarlyStopping:
    """Keeps the weights of the epoch with the best F1 for `labels`."""

    def __init__(
        self,
        model: TaggerModel,
        table: LabelTable,
        golds: Sequence[Gold],
        labels: Collection[str],
        patience: int,
    ) -> None:
        self._model, self._table, self._labels, self._patience = model, table, labels, patience
        self._golds = [gold.only(labels) for gold in golds]
        self._best_f1, self._waited = 0.0, 0
        self._best: dict[str, Tensor] = {}

    @property
    def is_due(self) -> bool:
        return self._waited >= self._patience

    def end_epoch(self) -> bool:
        """Score the model, and say whether it is now the one that is kept."""
        f1 = self._f1()
        # A label that is not found at all has yet to be learned.
        if self._best_f1 and f1 <= self._best_f1:
            self._waited += 1
            return False
        self._best_f1, self._waited = f1, 0
        self._best = self._model.copy_state()
        return True

    def restore_best(self) -> None:
        if self._best:
            self._model.restore_state(self._best)

    @torch.no_grad()
    def _f1(self) -> float:
        encoder, paths = self._model.encoder, []
        for batch in minibatch(self._golds, _SCORED_AT_ONCE):
            layout = layout_of(encoder, batch)
            paths.append(self._model.head(features_of(encoder, batch), layout).argmax)
        tags, shown = torch.cat(paths), self._table.shown
        first, last = find_spans(tags)
        spans = zip(first.tolist(), last.tolist(), label_of(tags[first]).tolist(), strict=True)
        found = {(a, b + 1, shown[i]) for a, b, i in spans if shown[i] in self._labels}
        marked = set(end_to_end(self._golds, [gold.entities for gold in self._golds]))
        return Counts(len(found & marked), len(found - marked), len(marked - found)).f1
