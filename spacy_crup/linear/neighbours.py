"""What a fit must know about the other labels on the words of its examples."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate

import torch
from torch import Tensor

from spacy_crup.linear.design import DesignBuilder, Texts
from spacy_crup.linear.mentions import Claims
from spacy_crup.pipeline.decoding import Found
from spacy_crup.pipeline.gold import Gold, end_to_end

# The earlier components read at most this many of a label's texts, since they may be slow.
_COUNTED_TEXTS = 100


def count_overlaps(builder: DesignBuilder, golds: dict[int, Sequence[Gold]]) -> None:
    """For each label index, count the earlier entities that its examples take, and leave alone."""
    rows = {
        index: [row for row, gold in enumerate(own) if gold.entities][:_COUNTED_TEXTS]
        for index, own in golds.items()
    }
    texts = {row: golds[index][row] for index in golds for row in rows[index]}
    earlier = dict(zip(texts, builder.recognize(list(texts.values()), False), strict=True))
    for index, own in golds.items():
        for row in rows[index]:
            marked = {word for start, end, _ in own[row].entities for word in range(start, end)}
            for start, end, label in earlier[row]:
                is_taken = not marked.isdisjoint(words := range(start, end))
                if is_taken or set(own[row].missing).isdisjoint(words):
                    builder.table.count_overlaps(index, label, int(is_taken), int(not is_taken))


def share_out(builder: DesignBuilder, texts: Texts, label: str) -> dict[int, Sequence[Gold]]:
    """The texts, with the mentions of each of a label's indices.

    A merged label's mention goes to the index that scores it highest, and is unknown to the rest.
    """
    kinds = builder.table.with_children(label)
    golds = [gold.merged(kinds, label) for gold in texts.golds]
    indices, posterior = builder.table.own_indices([label]), builder.head.posterior
    indices = [index for index in indices if posterior.started[index]] or indices[:1]
    mentions = end_to_end(golds, [gold.entities for gold in golds])
    if len(indices) < 2 or not mentions:
        return dict.fromkeys(indices, golds)
    best = iter(posterior(texts.design.pool(mentions), indices).sum(dim=2).argmax(dim=1).tolist())
    owners = [{entity: indices[next(best)] for entity in gold.entities} for gold in golds]

    def share(gold: Gold, owner: dict[tuple[int, int, str], int], index: int) -> Gold:
        unknown = [word for one in owner if owner[one] != index for word in range(*one[:2])]
        own = [one for one in owner if owner[one] == index]
        return replace(gold, entities=own, missing=sorted({*gold.missing, *unknown}))

    pairs = list(zip(golds, owners, strict=True))
    return {index: [share(*pair, index) for pair in pairs] for index in indices}


def denials(
    builder: DesignBuilder, texts: Texts, labels: Collection[str]
) -> dict[int, Sequence[Gold]]:
    """The labels besides `labels` that would replace a gold entity of an earlier recognizer's.

    Each comes with the texts, in which only that it is not there is known.
    """
    inherited = builder.table.inherited_labels
    marked = end_to_end(texts.golds, [gold.only(inherited).entities for gold in texts.golds])
    if not marked or (claims := _claims(builder, texts, labels)) is None:
        return {}
    words = {word for start, end, _ in marked for word in range(start, end)}
    wrong = {one.label_index for one in claims.mentions() if not words.isdisjoint(range(*one[:2]))}
    golds = []
    for gold, offset in zip(texts.golds, accumulate(texts.layout.lengths, initial=0), strict=False):
        missing = [word for word in range(len(gold.words)) if offset + word not in words]
        golds.append(Gold(gold.words, [], missing, [], written=gold.written, joints=gold.joints))
    return dict.fromkeys(sorted(wrong), golds)


def rival_margins(builder: DesignBuilder, texts: Texts, labels: Collection[str]) -> Tensor:
    """The score (words,) that a gold mention needs to beat the labels besides `labels` on it."""
    margins = torch.zeros_like(texts.matrix[:, 0])
    gold = end_to_end(texts.golds, [gold.entities for gold in texts.golds])
    marked = {(start, end): label for start, end, label in gold}
    if (claims := _claims(builder, texts, labels)) is None:
        return margins
    rivals = [one for one in claims.mentions() if one[:2] in marked]
    for rival, evidence in zip(rivals, claims.evidence(rivals), strict=True):
        own = builder.table.own_indices([marked[rival[:2]]])
        likeness = claims.likeness([rival._replace(label_index=index) for index in own]).max()
        margins[rival.start : rival.end].clamp_(min=evidence - likeness)
    return margins


def span_gains(builder: DesignBuilder, texts: Texts, index: int) -> Tensor:
    """What a label's B score (words,) gains from whole spans, where that can matter."""
    label = builder.table.names[index]
    gold = end_to_end(texts.golds, [gold.only([label]).entities for gold in texts.golds])
    parts = (texts.design, texts.words, texts.joints, texts.layout)
    claims = Claims(builder.head, builder.table, *parts, [index])
    return claims.span_gains([Found(start, end, index, 1.0) for start, end, _ in gold])


def _claims(builder: DesignBuilder, texts: Texts, besides: Collection[str]) -> Claims | None:
    head, table = builder.head, builder.table
    others = [i for i, name in enumerate(table.names) if head.taught[i] and name not in besides]
    if not others:
        return None
    return Claims(head, table, texts.design, texts.words, texts.joints, texts.layout, others)
