"""Episodes: a few types, a few texts for each, and every word's tag for every one of the types."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy
import torch
from torch import Tensor

from spacy_crup.errors import CrupError
from spacy_crup.nn.tags import OUTSIDE, begin_tag, inside_tag
from spacy_crup.pretraining.settings import PriorSettings
from spacy_crup.pretraining.texts import TypedSpan, TypedText, with_compounds
from spacy_crup.pretraining.wordnet import WordNet

_BEGIN, _INSIDE = begin_tag(0), inside_tag(0)


class Episode(NamedTuple):
    #: The index of each text, and whether it is to be in lower case.
    texts: dict[int, bool]
    #: Whether each word may be O, B and I of each type: (types, words, 3).
    allowed: Tensor
    #: Each word's share of a mention of each type: (types, words).
    shares: Tensor


class Episodes:
    def __init__(
        self,
        texts: Sequence[TypedText],
        wordnet: WordNet | None,
        settings: PriorSettings,
        generator: random.Random,
    ) -> None:
        self._texts, self._wordnet = texts, wordnet
        self._settings, self._generator = settings, generator
        wordings: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        names: set[str] = set()
        mentions: Counter[str] = Counter()
        for index, text in enumerate(texts):
            for span in text.spans:
                names.update(span.types if span.is_name else ())
                mentions.update(span.types)
                for kind in span.types:
                    wordings[kind][text.wording(span)].append(index)
        self.names = sorted(name for name in names if mentions[name] >= settings.shots)
        self._families: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._families[_family(name)].append(name)
        self.terms = [
            kind
            for kind in sorted(wordings.keys() - names)
            if len(wordings[kind]) >= settings.term_type_wordings
            and mentions[kind] < settings.term_type_mentions
        ]
        if not self.names:
            raise CrupError(
                f"A corpus has no label with {settings.shots} mentions in varied texts, so there "
                f"is nothing in it to learn a prior from."
            )
        # Square roots keep the commonest types and wordings from crowding out the rest.
        self._term_weights = [len(wordings[kind]) ** 0.5 for kind in self.terms]
        self._groups = {kind: list(wordings[kind].values()) for kind in (*self.names, *self.terms)}
        self._group_totals = {
            kind: list(accumulate(len(group) ** 0.5 for group in groups))
            for kind, groups in self._groups.items()
        }

    def draw(self) -> Episode:
        settings, generator, types = self._settings, self._generator, self._draw_types()
        texts: dict[int, bool] = {}
        for kind in types:
            is_lower = generator.random() < settings.lower_case_share
            totals = self._group_totals[kind]
            groups = generator.choices(self._groups[kind], cum_weights=totals, k=settings.shots)
            texts |= {generator.choice(group): is_lower for group in groups}
        rows = {kind: row for row, kind in enumerate(types)}
        terms = [kind for kind in types if kind not in self.names]
        wide = {
            kind: rows.pop(kind) for kind in terms if generator.random() < settings.compound_share
        }

        words = sum(len(self._texts[index].words) for index in texts)
        allowed = numpy.zeros((len(types), words, 3), dtype=bool)
        allowed[:, :, OUTSIDE] = True
        shares = numpy.zeros((len(types), words), dtype=numpy.float32)
        offset = 0
        for text in (self._texts[index] for index in texts):
            _mark(text.spans, rows, allowed[:, offset:], shares[:, offset:])
            if wide and self._wordnet is not None:
                names = [span for span in text.spans if span.is_name]
                spans = [*names, *with_compounds(text, self._wordnet)]
                _mark(spans, wide, allowed[:, offset:], shares[:, offset:])
            offset += len(text.words)
        return Episode(texts, torch.from_numpy(allowed), torch.from_numpy(shares))

    def _draw_types(self) -> list[str]:
        settings, generator, types = self._settings, self._generator, [""]
        for _ in range(settings.types):
            if self.terms and generator.random() >= settings.name_share:
                types += generator.choices(self.terms, self._term_weights)
                continue
            siblings = self._families.get(_family(types[-1]), [])
            is_sibling = len(siblings) > 1 and generator.random() < settings.sibling_share
            types.append(generator.choice(siblings if is_sibling else self.names))
        return list(dict.fromkeys(types[1:]))


def _family(name: str) -> str:
    """What siblings share: the person of person-actor, or the Hotels of Hotels_1.name."""
    return re.split("[-_.]", name)[0]


def _mark(
    spans: Sequence[TypedSpan], rows: dict[str, int], allowed: numpy.ndarray, shares: numpy.ndarray
) -> None:
    for start, end, types, possible, _ in spans:
        for kind, row in rows.items():
            if kind in types:
                allowed[row, start:end] = False
                allowed[row, start, _BEGIN] = allowed[row, start + 1 : end, _INSIDE] = True
                shares[row, start:end] = 1 / (end - start)
            elif kind in possible:
                allowed[row, start:end] = True
