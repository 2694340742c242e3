"""Span probabilities and the flat choice, against enumeration."""

from collections import Counter
from itertools import chain, combinations, product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_crup.annotations import mentions_of
from spacy_crup.nn.confidence import likely_spans, reweighted
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import find_spans, transition_matrix
from spacy_crup.pipeline.entities import add_entities
from spacy_crup.pipeline.gold import Gold

VOCAB = Vocab()
mentions = st.dictionaries(
    st.tuples(st.integers(0, 5), st.integers(1, 3), st.sampled_from("AB")),
    st.floats(0.01, 1),
    max_size=7,
)


@pytest.mark.parametrize("seed", range(3))
def test_a_span_s_probability_is_that_of_all_paths_that_hold_it(seed):
    torch.manual_seed(seed)
    transitions = transition_matrix(1, extend=1.0, touch=-2.0)
    crf = LinearChain(2 * torch.randn(6, 3), transitions, RaggedLayout([4, 2]))
    paths = torch.tensor(list(product(range(3), repeat=6)))
    expected = Counter()
    for path, chance in zip(paths, crf.log_probability(paths).sum(dim=1).exp(), strict=True):
        for first, last in zip(*find_spans(path), strict=True) if chance else ():
            expected[int(first), int(last) + 1] += chance.item()
    starts, ends, chances = (one.tolist() for one in likely_spans(crf.marginals, 1 / 20))
    found = dict(zip(zip(starts, ends, strict=True), chances, strict=True))
    assert found == pytest.approx({span: one for span, one in expected.items() if one >= 1 / 20})
    assert len(found) > 2


def test_reweighting_is_bayes_rule_among_spans_that_share_a_word():
    starts, ends = torch.tensor([0, 1, 1, 5]), torch.tensor([2, 2, 4, 6])
    chances, scores = torch.tensor([0.5, 0.2, 0.1, 0.3]), torch.tensor([-1.0, 2.0, 0.5, 1.0])
    weights = chances * scores.exp()
    expected = weights / torch.tensor([0.2 + weights[:3].sum()] * 3 + [0.7 + weights[3]])
    assert torch.allclose(reweighted(starts, ends, chances, scores, 0.001), expected)
    assert torch.allclose(reweighted(starts, ends, chances, 0 * scores, 0.001), chances)


def annotated(scores):
    doc = Doc(VOCAB, words=list("abcdefgh"))
    spans = [(Span(doc, at, at + size, label), one) for (at, size, label), one in scores]
    add_entities(doc, spans, may_replace=lambda entity, mention: False)
    return doc


def is_flat(spans):
    words = [word for start, size, _ in spans for word in range(start, start + size)]
    return len(words) == len(set(words))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(mentions)
def test_the_group_has_all_and_the_entities_have_the_best_total_in_any_order(scores):
    doc = annotated(scores.items())
    assert {(one.start, len(one), one.label_) for one in doc.spans["crup_entities"]} == set(scores)
    assert sorted(mentions_of(doc).values()) == sorted(scores.values())
    subsets = chain.from_iterable(combinations(scores, size) for size in range(len(scores) + 1))
    best = max(sum(map(scores.get, subset)) for subset in subsets if is_flat(subset))
    flat = [(one.start, len(one), one.label_) for one in doc.ents]
    assert sum(map(scores.get, flat)) == pytest.approx(best)
    again = annotated(reversed(scores.items()))
    assert [(one.start, len(one), one.label_) for one in again.ents] == flat


@settings(max_examples=60, derandomize=True, deadline=None)
@given(mentions)
def test_flat_gold_calls_no_marked_word_outside(scores):
    entities = sorted((start, start + size, label) for start, size, label in scores)
    flat = Gold(list("abcdefgh"), entities, [], []).flat()
    kept = [word for start, end, _ in flat.entities for word in range(start, end)]
    marked = {word for start, end, _ in entities for word in range(start, end)}
    assert sorted(kept + flat.missing) == sorted(marked)
    assert set(flat.entities) <= set(entities)
