"""A corpus as training texts."""

from collections.abc import Collection
from dataclasses import replace

from spacy.training import Example

from spacy_crup.corpus import Corpus
from spacy_crup.pipeline.gold import Gold, read_gold


def read_golds(corpus: Corpus, labels: Collection[str]) -> list[Gold]:
    """One for each doc, with the entities of `labels` only."""
    golds = (read_gold(Example(doc, doc)).only(labels) for doc in corpus.docs)
    return [replace(gold, silent_on=gold.silent_on.intersection(labels)) for gold in golds]
