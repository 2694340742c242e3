"""A corpus as training texts."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from spacy.training import Example

from spacy_crup.corpus import Corpus
from spacy_crup.pipeline.gold import Gold, read_gold


def read_golds(corpus: Corpus, labels: Collection[str]) -> list[Gold]:
    """One for each doc, with the entities of `labels` only."""
    golds = [read_gold(Example(doc, doc)).only(labels) for doc in corpus.docs]
    by_file: dict[str, set[str]] = defaultdict(set)
    for gold, source in zip(golds, corpus.sources, strict=True):
        by_file[source].update(gold.labels)
    everywhere = frozenset().union(*by_file.values())
    if sum(map(len, by_file.values())) > len(everywhere):
        return golds
    # Files that share no label were annotated apart: each says nothing of the others' labels.
    return [
        replace(gold, silent_on=everywhere - by_file[source]) if by_file[source] else gold
        for gold, source in zip(golds, corpus.sources, strict=True)
    ]
