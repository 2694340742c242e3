"""The form of a label's mentions: how they begin and end, how long they are, and their marks.

A label counts the forms of its marked mentions, and of no other words. A span then gains by each
feature that it shares with them, and loses by each in which they agree and it differs. So form
decides much for order numbers, which are all alike, and little for names, which are not.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import torch
from torch import Tensor

from spacy_crup.words import Joint

#: How many values of a feature are told apart. Texts are hashed.
BUCKETS = 512
_REMEMBERED = 2**15


class Form(NamedTuple):
    """A span's features, each as a bucket."""

    first_kind: int
    last_kind: int
    #: The kinds of the last two words, and whether they touch.
    ending: int
    spaces: int
    last_mark: int
    prefix: int
    first_length: int
    last_length: int
    #: The logarithm of its length.
    size: int
    #: Whether it has a digit or a mark.
    is_code: int
    #: Only marked mentions have these: whether it touches another, and no example has a capital.
    touches: int = 0
    is_caseless: int = 0


FEATURES = len(Form._fields)
_SPACES, _LAST_MARK, _PREFIX, _IS_CODE, _TOUCHES, _IS_CASELESS = map(
    Form._fields.index, ("spaces", "last_mark", "prefix", "is_code", "touches", "is_caseless")
)


class FormScoring(NamedTuple):
    """The numbers that prediction reads, which are saved with the head."""

    #: One for each feature of a `Form`.
    weights: Sequence[float] = (0.29, 0.12, 0.09, 0.41, 0.17, 0.08, 0.06, 0.08, 0.06, 0, 0, 0)
    #: The share that a value has without being seen is `smoothing + pseudocount / mentions`.
    smoothing: float = 0.002
    pseudocount: float = 0.044
    #: A value's share is taken relative to this power of the chance that two mentions agree.
    agreement_power: float = 0.27
    bias: float = 1.0
    #: The chain underrates a span for each of its spaces, and for having a mark.
    space_score: float = 0.36
    mark_score: float = 0.43
    #: For touching another mention, by each space of the usual one: it may be one long name.
    touch_score: float = -4.5
    #: How much form counts for a label of names, whose meaning says more.
    name_gain: float = 0.5
    #: For a label whose mentions are all codes: how much more form counts, and what is added.
    code_gain: float = 3.0
    code_bias: float = -1.73
    #: What else the prefix of such a label counts for, if it is always the same.
    fixed_prefix_weight: float = 1.4
    #: With this many mentions form counts half, since the weights have learned it by then.
    half_mentions: float = 60.0


def forms_of(words: Sequence[str], joints: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """The forms (spans, features) of some spans of `words`, which have `joints` (words,)."""
    spaced, width = bytes((joints >= Joint.SPACE).tolist()), len(words) + 1
    # Many labels ask about the same spans.
    distinct, rows = (starts * width + ends).unique(return_inverse=True)
    spans = (divmod(one, width) for one in distinct.tolist())
    forms = [_form(tuple(words[start:end]), spaced[start + 1 : end]) for start, end in spans]
    return joints.new_tensor(forms).view(-1, FEATURES)[rows]


def uncapitalized(words: Sequence[str], joints: Tensor) -> list[str]:
    """Without the capitals that begin sentences, cells and items, where any word may have one."""
    lowered = list(words)
    for first in (joints >= Joint.CELL).nonzero().flatten().tolist():
        if words[first].istitle():
            lowered[first] = words[first].lower()
    return lowered


def count_forms(words: Sequence[str], joints: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """How often each feature of a label's marked mentions has each value: (features, buckets)."""
    forms = forms_of(words, joints, starts, ends)
    seams = starts[torch.isin(starts, ends) & (joints[starts] < Joint.CELL)]
    forms[:, _TOUCHES] = torch.isin(starts, seams) | torch.isin(ends, seams)
    forms[:, _IS_CASELESS] = all(word == word.lower() for word in words)
    ones = torch.ones(forms.T.shape, device=forms.device)
    return ones.new_zeros(FEATURES, BUCKETS).scatter_add(1, forms.T, ones)


def form_scores(
    forms: Tensor, touching: Tensor | float, labels: Tensor, counts: Tensor, scoring: FormScoring
) -> Tensor:
    """What its form adds to the log odds of each span: (spans,).

    `touching` is how many of its label's mentions a span is expected to touch. Shapes: forms
    (spans, features), touching and labels (spans,), counts (labels, features, buckets).
    """
    total = counts[:, :1].sum(dim=2, keepdim=True).clamp(min=1)
    shares, floor = counts / total, scoring.smoothing + scoring.pseudocount / total[:, 0]
    # The chance that two of a label's mentions have the same value: (labels, features).
    agreement = (shares * (counts - 1) / (total - 1).clamp(min=1)).sum(dim=2)
    usual_spaces = (shares[:, _SPACES] * torch.arange(BUCKETS, device=counts.device)).sum(dim=1)
    own = (shares[labels[:, None], torch.arange(FEATURES), forms] + floor[labels]).log()
    ratios = own - scoring.agreement_power * (agreement + floor).log()[labels]
    of_all = (
        (ratios * ratios.new_tensor(scoring.weights)).sum(dim=1)
        + scoring.bias
        + scoring.space_score * forms[:, _SPACES]
        + scoring.mark_score * (forms[:, _LAST_MARK] > 0)
    )
    of_codes = (
        scoring.code_gain * of_all
        + scoring.code_bias
        + scoring.fixed_prefix_weight * agreement[labels, _PREFIX] ** 2 * own[:, _PREFIX]
    )
    of_touching = scoring.touch_score * (usual_spaces * shares[:, _TOUCHES, 0])[labels] * touching
    return scoring.name_gain * of_all + shares[labels, _IS_CODE, 1] * of_codes + of_touching


def are_caseless(counts: Tensor) -> Tensor:
    """Whether each label knows only examples without capitals, which say nothing about case."""
    return counts[:, _IS_CASELESS, 0] == 0


def form_weights(counts: Tensor, mentions: Tensor, scoring: FormScoring) -> Tensor:
    """How much form counts for each label. Before format 4, its `mentions` left no `counts`."""
    counted = counts[:, 0].sum(dim=1) / mentions.clamp(min=1)
    return counted / (1 + (mentions / scoring.half_mentions) ** 2)


@lru_cache(maxsize=_REMEMBERED)
def _form(words: tuple[str, ...], spaced: bytes) -> Form:
    """`spaced` says of each word but the first whether a space comes before it."""
    kinds = [_kind(word) for word in words]
    # A number and its unit are written with or without a space.
    pairs = zip(spaced, kinds, kinds[1:], strict=False)
    spaces = [space and not (left == "0" and right.isalpha()) for space, left, right in pairs]
    marks = [word for word in words if not word[0].isalnum()]
    first = next((word for word in words if word[0].isalnum()), "").lower()
    return Form(
        first_kind=_bucket(kinds[0]),
        last_kind=_bucket(kinds[-1]),
        ending=_bucket((" " if any(spaces[-1:]) else "").join(kinds[-2:])),
        spaces=min(sum(spaces), 4),
        last_mark=_bucket(marks[-1] if marks else ""),
        prefix=_bucket(first[:3]),
        first_length=min(len(words[0]), 8),
        last_length=min(len(words[-1]), 6),
        size=sum(map(len, words)).bit_length(),
        is_code=not all(map(str.isalpha, kinds)),
    )


def _kind(word: str) -> str:
    """0 for digits, a mark for itself, and for letters a letter that says how they are cased."""
    if not word[0].isalpha():
        return "0" if word[0].isdigit() else word[0]
    if word.islower() or word.isupper():
        return "a" if word.islower() else "A"
    if word.lower() == word:
        return "u"
    return "T" if word.istitle() else "C" if word[0].isupper() else "c"


def _bucket(text: str) -> int:
    return crc32(text.encode(errors="replace")) % BUCKETS
