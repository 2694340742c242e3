"""The corpora of a prior, each sampled and kept apart."""

import random
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from spacy_crup.pretraining.episodes import Episodes
from spacy_crup.pretraining.settings import PriorSettings
from spacy_crup.pretraining.texts import Annotated, TypedText, sample_texts
from spacy_crup.pretraining.wordnet import WordNet


class PriorCorpus(NamedTuple):
    """An episode keeps to one corpus, since each leaves the others' types unmarked."""

    texts: list[TypedText]
    episodes: Episodes


def sample_corpora(
    corpora: Iterable[Sequence[Annotated]],
    foreign: Sequence[Sequence[Annotated]],
    wordnet: WordNet | None,
    settings: PriorSettings,
    generator: random.Random,
) -> list[PriorCorpus]:
    """The `foreign` corpora are in other languages than WordNet."""
    settings = settings if foreign else settings.model_copy(update={"capitalized_share": 0.0})
    sampled = []
    for annotated, lexicon in [*product(corpora, [wordnet]), *product(foreign, [None])]:
        texts = sample_texts(annotated, lexicon, settings, generator)
        sampled.append(PriorCorpus(texts, Episodes(texts, lexicon, settings, generator)))
    return sampled
