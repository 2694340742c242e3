"""Which column holds the entity tags, when others look like tags too."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from spacy_crup.corpus.formats.columns import headers
from spacy_crup.corpus.problems import Place, show_all
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.tags import MISSING_TAG, OUTSIDE_TAG, is_tag

_CHUNK_TAG = re.compile(r"[BIES]-(NP|VP|PP|ADVP|ADJP|SBAR|PRT|CONJP|INTJ|LST|UCP|[NPV]C)")


def share(cells: list[str], test: Callable[[str], object]) -> float:
    """The fraction of `cells` that pass `test`."""
    return sum(count for cell, count in Counter(cells).items() if test(cell)) / max(len(cells), 1)


def tag_candidates(columns: list[list[str]], header: list[str], word: int | None) -> list[int]:
    """The columns that could hold the entity tags: at least one."""
    indices = [index for index in range(len(columns)) if index != word]
    chunks = [index for index in indices if _is_chunks(columns[index])]
    with_outside = [
        index for index in indices if index not in chunks and OUTSIDE_TAG in columns[index]
    ]
    tagged = [index for index in indices if index not in chunks and _is_tags(columns[index])]
    named = [index for index in headers.named(header, headers.TAG) if index in indices]
    named_and_tagged = [index for index in named if index in tagged]
    return named_and_tagged or tagged or with_outside[-1:] or named[-1:] or (chunks or indices)[-1:]


def _is_tags(column: list[str]) -> bool:
    # With bare labels only the O is unmistakable, and it may be in the minority.
    counts = Counter(column)
    is_repetitive = 2 * len(counts) <= len(column)
    return share(column, is_tag) > 0.5 or (
        is_repetitive and counts.most_common(1)[0][0] == OUTSIDE_TAG
    )


def _is_chunks(column: list[str]) -> bool:
    tags = [tag for tag in column if tag != OUTSIDE_TAG]
    return bool(tags) and share(tags, _CHUNK_TAG.fullmatch) >= 0.9


def choose_tag(
    candidates: list[int], rows: Iterator[list[str]], place: Place, reading: Reading
) -> int:
    """Take the first column only if the others repeat it, or are sparse layers inside it."""
    first = candidates[0]
    tags: dict[int, Counter[str]] = {index: Counter() for index in candidates}
    inside: Counter[int] = Counter()
    differing = set()
    for row in rows:
        for index in candidates:
            if row[index] != row[first]:
                differing.add(index)
            if row[index] not in (OUTSIDE_TAG, MISSING_TAG, "_", ""):
                tags[index][row[index]] += 1
                inside[index] += row[first] != OUTSIDE_TAG
    rivals = [index for index in candidates if tags[index] and index in (first, *differing)]
    if len(rivals) <= 1:
        return rivals[0] if rivals else candidates[-1]
    seen = "; ".join(
        f"column {index + 1} has {show_all(tag for tag, _ in tags[index].most_common(3))}"
        for index in rivals
    )
    nested = f"--tag-column {','.join(str(index + 1) for index in rivals)}"
    if rivals[0] != first or not all(
        inside[index] >= 0.9 * tags[index].total()
        and 2 * _openings(tags[index]) < _openings(tags[first])
        for index in rivals[1:]
    ):
        raise place.error(
            f"Several columns hold tags: {seen}. Choose one with --tag-column or, if they are "
            f"layers of nested entities, read all with {nested}."
        )
    cause = f"Several columns hold tags: {seen}. Column {first + 1}, the outer layer, was read."
    reading.report(place, "tag-column", cause, f"To read all layers, pass {nested}.")
    return first


def _openings(tags: Counter[str]) -> int:
    return sum(count for tag, count in tags.items() if tag.startswith(("B-", "S-", "U-")))
