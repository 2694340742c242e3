"""The shipped ordinary text, which shows what words are like, and what a new label is not."""

from collections.abc import Sequence
from functools import cache

import spacy
import torch

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.nn.standardizer import Standardizer
from spacy_crup.ordinary import read_ordinary
from spacy_crup.pipeline.features import features_of
from spacy_crup.pipeline.gold import Gold, sample_of

# English would take twice as long to encode as all of these, and add nothing to them.
_LENDERS = ("de", "es", "fr", "it", "nl", "pt")


class ShippedGold(Gold):
    """A text of ours, which may hold any label."""


@cache
def ordinary_golds(lang: str) -> Sequence[Gold]:
    """The language's text. A tokenizer of its own keeps it out of the pipeline's strings."""
    passages = read_ordinary(lang, "training")
    return list(map(ShippedGold.raw, spacy.blank(lang).pipe(passages))) if passages else []


@cache
def borrowed_golds(lang: str) -> Sequence[Gold]:
    """Other languages' text, which a multilingual prior reads much as it would `lang`'s own."""
    passages = [
        one for other in _LENDERS if other != lang for one in read_ordinary(other, "training")
    ]
    return list(map(ShippedGold.raw, spacy.blank("xx").pipe(passages)))


@torch.no_grad()
def standardize(standardizer: Standardizer, encoder: Encoder, lang: str | None) -> None:
    """Give it its statistics, once. Those of the user's text would give its words away."""
    if standardizer.wants_more:
        texts = sample_of(ordinary_golds(lang) or ordinary_golds("en"))
        standardizer.observe(features_of(encoder, texts))
