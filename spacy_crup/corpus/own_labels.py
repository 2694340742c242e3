"""A file is annotated for its own labels, and says nothing of those that only others have."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path, PurePath

from spacy_crup.corpus.problems import Place, show_all
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.selection import usable_records
from spacy_crup.corpus.sources import find_sources

# A folder with more files than this holds one corpus's documents, which lack labels by chance.
_MOST_SEPARATE_FILES = 20


def records_for_own_labels(paths: list[Path], reading: Reading) -> Iterator[TextRecord]:
    """The usable records, each with the labels for which it was not annotated."""
    unsought = _unsought_labels(paths, reading)
    for collection, labels in unsought.items():
        cause = f"It has no {show_all(sorted(labels))}, so it is not taken to rule that out."
        fix = "If all the files were annotated for the same labels, join them."
        reading.report(Place(collection), "own-labels", cause, fix)
    for record in usable_records(paths, reading):
        record.unsought |= unsought.get(record.collection, frozenset())
        yield record


def _unsought_labels(paths: list[Path], reading: Reading) -> dict[str, frozenset[str]]:
    """Found in a pass of its own, so that the records can stream."""
    if len(list(islice(chain.from_iterable(map(find_sources, paths)), 2))) < 2:
        return {}
    found: dict[str, set[str]] = defaultdict(set)
    for record in usable_records(paths, reading.anew()):
        found[record.collection].update(span.label for span in record.entities + record.rejected)
    folders = defaultdict(list)
    for name in found:
        folders[PurePath(name).parent].append(name)
    for names in folders.values():
        if len(names) > _MOST_SEPARATE_FILES:
            found |= dict.fromkeys(names, set().union(*map(found.__getitem__, names)))
    everywhere = frozenset().union(*found.values())
    # A file without any entity can only be meant as negatives for the others.
    return {name: everywhere - own for name, own in found.items() if own and own != everywhere}
