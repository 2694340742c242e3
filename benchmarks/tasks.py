"""How a corpus becomes a sequence of tasks: orders of types, slices, and few-shot samples."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from spacy.tokens import Doc

from benchmarks.dataset import count_mentions
from spacy_crup.errors import CrupError

_ORDERS = tomllib.loads(Path(__file__).with_name("orders.toml").read_text("utf-8"))
CONLL_ORDERS: list[list[str]] = _ORDERS["conll_orders"]
ONTONOTES_GROUPS: list[list[str]] = _ORDERS["ontonotes_groups"]


def latin_orders(labels: Sequence[str], count: int) -> list[list[str]]:
    """Rows of a Williams square, which also varies what follows what. The first is `labels`."""
    size = len(labels)
    if count > size:
        raise CrupError(f"A Latin square of {size} types has {size} orders, not {count}.")
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) % size for place in range(size)]
    named = dict(zip(zigzag, labels, strict=True))
    return [[named[(symbol + row) % size] for symbol in zigzag] for row in range(count)]


def random_slices(docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, list[Doc]]:
    """Shuffled `docs` dealt out in turn. A type has the same slice in every order."""
    return {label: list(docs[turn :: len(labels)]) for turn, label in enumerate(sorted(labels))}


def greedy_slices(docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, list[Doc]]:
    """Equal slices: a doc goes to that of its rarest type with room, or else to any with room."""
    counts = count_mentions(docs)
    room = {label: len(part) for label, part in random_slices(docs, labels).items()}
    owners: list[str | None] = []
    for doc in docs:
        fitting = {entity.label_ for entity in doc.ents if room.get(entity.label_)}
        owners.append(min(fitting, key=lambda label: (counts[label], label), default=None))
        if (owner := owners[-1]) is not None:
            room[owner] -= 1
    slices: dict[str, list[Doc]] = {label: [] for label in room}
    with_room = (label for label in cycle(slices) if room[label])
    # Filling in the docs' own order keeps the start of each slice a fair sample of it.
    for doc, owner in zip(docs, owners, strict=True):
        if owner is None:
            owner = next(with_room)
            room[owner] -= 1
        slices[owner].append(doc)
    return slices


def holding_slices(docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, list[Doc]]:
    """As CRUP's authors deal: each doc holds its slice's type, and goes to the smallest such."""
    slices: dict[str, list[Doc]] = {label: [] for label in sorted(labels)}
    for doc in docs:
        if held := sorted({entity.label_ for entity in doc.ents} & slices.keys()):
            min((slices[label] for label in held), key=len).append(doc)
    return slices


def draw_shots(pool: Sequence[Doc], labels: Sequence[str], shots: int) -> list[Doc]:
    """Yang and Katiyar's greedy sampling: rarest type first, until each has `shots` mentions."""
    available = count_mentions(pool)
    if any(available[label] < shots for label in labels):
        raise _too_few(available, labels, shots)
    drawn: dict[int, Doc] = {}
    counts: Counter[str] = Counter()
    for label in sorted(labels, key=lambda label: (available[label], label)):
        for index, doc in enumerate(pool):
            if counts[label] >= shots:
                break
            if index not in drawn and (own := count_mentions([doc]))[label]:
                drawn[index] = doc
                counts += own
    return list(drawn.values())


def first_mentions(docs: Sequence[Doc], labels: Sequence[str], mentions: int) -> list[Doc]:
    """The first docs, those without entities too, until each type has this many mentions."""
    counts: Counter[str] = Counter()
    for taken, doc in enumerate(docs, 1):
        counts += count_mentions([doc])
        if all(counts[label] >= mentions for label in labels):
            return list(docs[:taken])
    raise _too_few(counts, labels, mentions)


def few_of_each(docs: Sequence[Doc], mentions: int) -> list[Doc]:
    """Each doc in turn, if it holds a type that has fewer than `mentions` so far."""
    taken, counts = [], Counter[str]()
    for doc in docs:
        if any(counts[entity.label_] < mentions for entity in doc.ents):
            taken.append(doc)
            counts += count_mentions([doc])
    return taken


def _too_few(counts: Counter[str], labels: Sequence[str], wanted: int) -> CrupError:
    label = min(labels, key=counts.__getitem__)
    return CrupError(f"Cannot draw {wanted} mentions of {label}: there are only {counts[label]}.")
