"""What a component finds in a text, and the words that it is uncertain of."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from spacy.tokens import Doc
from torch import Tensor

from spacy_crup.annotations import Entity
from spacy_crup.nn.tags import begin_tag, inside_tag
from spacy_crup.pipeline.entities import flatten
from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.rereading import run_earlier

# Less would add up, over a long text, to more than one word that is really uncertain.
_LEAST_UNCERTAINTY = 0.02


class Guess(NamedTuple):
    text: str
    #: In tokens.
    length: int
    #: The entities in order, each with its confidence, whatever its label's threshold.
    scores: Mapping[Entity, float]
    #: By word in lower case, the chance that its likeliest tag is wrong.
    uncertainties: Mapping[str, float]


class Predictor:
    """Guesses `labels` by copies of the components, which may go on learning meanwhile."""

    def __init__(self, components: Iterable[Recognizer], labels: Collection[str]) -> None:
        # Where a later component corrects a label, it has the last word on it.
        owners = {label: one for one in components for label in one.labels if label in labels}
        self._models = [
            _Model(owner, [label for label in owners if owners[label] is owner])
            for owner in dict.fromkeys(owners.values())
        ]

    def __call__(self, docs: Sequence[Doc], *, use_cache: bool = False) -> list[Guess]:
        scores: list[dict[Entity, float]] = [{} for _ in docs]
        uncertainties: list[dict[str, float]] = [{} for _ in docs]
        for model in self._models:
            model.read(docs, scores, uncertainties, use_cache=use_cache)
        return list(map(_guess, docs, scores, uncertainties))


class _Model:
    def __init__(self, component: Recognizer, labels: Collection[str]) -> None:
        self._component, self._decoder = component, component.decoder.snapshot()
        self._decoder.table.thresholds.clear()
        self._indices = component.table.indices(labels)

    def read(
        self,
        docs: Sequence[Doc],
        scores: Sequence[dict[Entity, float]],
        uncertainties: Sequence[dict[str, float]],
        *,
        use_cache: bool,
    ) -> None:
        """Add to each doc's `scores` and `uncertainties`."""
        table = self._decoder.table
        tags = [tag(index) for index in self._indices for tag in (begin_tag, inside_tag)]

        def note(doc: int, words: Sequence[str], marginals: Tensor) -> None:
            own, chances = uncertainties[doc], _uncertainties(marginals[:, tags])
            for word, chance in zip(map(str.lower, words), chances, strict=True):
                if chance > own.get(word, _LEAST_UNCERTAINTY):
                    own[word] = chance

        # A corrected label, or a kind of one, starts from the earlier recognizers' entities.
        if not {*table.inherited, *table.parents}.isdisjoint(self._indices):
            copies = (doc.copy() for doc in docs)
            docs = list(run_earlier(self._component.nlp, self._component, copies))
        found = self._decoder(docs, use_cache=use_cache, on_marginals=note)
        for own, entities in zip(scores, found, strict=True):
            for start, end, index, score in entities:
                if index in self._indices:
                    own[Entity(start, end, table.names[index])] = score


def _uncertainties(probabilities: Tensor) -> list[float]:
    """From each word's probabilities of some tags (words, tags). All other tags count as one."""
    return (1 - torch.maximum(probabilities.amax(dim=1), 1 - probabilities.sum(dim=1))).tolist()


def _guess(doc: Doc, scores: dict[Entity, float], uncertainties: dict[str, float]) -> Guess:
    return Guess(doc.text, len(doc), dict(flatten(scores.items())), uncertainties)
