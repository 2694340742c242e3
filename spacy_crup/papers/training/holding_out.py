"""The part of some training texts that is held out to be scored."""

import random
from collections import defaultdict
from collections.abc import Sequence

from spacy_crup.pipeline.gold import Gold

_MOST_MENTIONS = 1000
_FEWEST_TEXTS_TO_SPLIT = 4


def hold_out(golds: Sequence[Gold], share: float, seed: int) -> set[int]:
    """Indices of about a `share` of the texts, or none if too few have a mention.

    The texts with a mention and the others each give that share. Repeats go together.
    """
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, gold in enumerate(golds):
        groups[tuple(gold.words)].append(index)
    shuffled = random.Random(seed).sample(list(groups.values()), len(groups))
    positive = [group for group in shuffled if any(golds[index].entities for index in group)]
    negative = [group for group in shuffled if not any(golds[index].entities for index in group)]
    if len(positive) < _FEWEST_TEXTS_TO_SPLIT:
        return set()
    share = min(share, _MOST_MENTIONS / sum(len(gold.entities) for gold in golds))
    chosen = positive[: max(round(share * len(positive)), 1)]
    chosen += negative[: round(share * len(negative))]
    return {index for group in chosen for index in group}
