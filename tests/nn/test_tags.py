"""Layouts, spans and confidence, as properties of random tag sequences."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from spacy_crup.nn.confidence import span_confidence
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import find_spans, label_of, per_tag, repair, transition_matrix
from tests.support.chains import is_legal, path_probabilities, random_chain

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
tag_texts = st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=6), min_size=1, max_size=4)


def joined(texts):
    return torch.tensor([tag for text in texts for tag in text]), RaggedLayout(
        list(map(len, texts))
    )


def spans_of(texts):
    """First word, last word and label, read one word at a time. A stray I opens an entity."""
    spans, word = [], 0
    for text in texts:
        previous = None
        for tag in text:
            label = (tag - 1) // 2 if tag else None
            if tag and tag % 2 == 0 and label == previous:
                spans[-1][1] = word
            elif tag:
                spans.append([word, word, label])
            previous, word = label, word + 1
    return spans


@quick
@given(tag_texts)
def test_steps_hold_each_position_longest_text_first(texts):
    values, layout = joined(texts)
    longest_first = sorted(texts, key=len, reverse=True)
    steps = layout.by_step(values)
    assert [step.tolist() for step in steps] == [
        [text[position] for text in longest_first if position < len(text)]
        for position in range(len(longest_first[0]))
    ]
    assert layout.from_steps(steps).equal(values)
    assert layout.sum(values).tolist() == list(map(sum, texts))


@quick
@given(tag_texts)
def test_repair_makes_tags_legal_and_changes_only_illegal_ones(texts):
    tags, layout = joined(texts)
    repaired = repair(tags, layout.starts)
    assert label_of(repaired).equal(label_of(tags))
    for before, after in zip(texts, repaired.split(layout.lengths), strict=True):
        assert is_legal(after.tolist())
        assert (after.tolist() == before) == is_legal(before)


@quick
@given(tag_texts)
def test_spans_end_where_texts_and_touching_entities_do(texts):
    tags, layout = joined(texts)
    firsts, lasts = find_spans(repair(tags, layout.starts))
    assert torch.stack([firsts, lasts, label_of(tags[firsts])], 1).tolist() == spans_of(texts)


def test_the_prior_forbids_exactly_the_illegal_transitions():
    prior = transition_matrix(2, extend=1.0, touch=-2.0)
    no = -torch.inf
    assert prior.tolist() == [
        [0, 0, no, 0, no],
        [0, -2, 1, -2, no],
        [0, -2, 1, -2, no],
        [0, -2, no, -2, 1],
        [0, -2, no, -2, 1],
    ]


def test_a_label_s_value_goes_to_both_of_its_tags():
    assert per_tag(torch.tensor([1.0, 2.0]), outside=9.0).tolist() == [9, 1, 1, 2, 2]


@quick
@given(tag_texts)
def test_confidence_is_one_for_a_certain_model_and_always_a_probability(texts):
    tags, layout = joined(texts)
    tags = repair(tags, layout.starts)
    firsts, lasts = find_spans(tags)
    certain = torch.nn.functional.one_hot(tags, 5).double()
    assert span_confidence(certain, tags, firsts, lasts).tolist() == [1.0] * len(firsts)
    scores = span_confidence(random_chain(layout.lengths).marginals, tags, firsts, lasts)
    assert ((scores >= 0) & (scores <= 1)).all()


def test_confidence_does_not_depend_on_the_other_texts_of_a_batch():
    def scores(chain):
        return span_confidence(chain.marginals, chain.argmax, *find_spans(chain.argmax))

    chain = random_chain([3, 1, 5, 2])
    alone = [
        scores(LinearChain(emissions, chain.transitions, RaggedLayout([len(emissions)])))
        for emissions in chain.emissions.split(chain.layout.lengths)
    ]
    assert_close(scores(chain), torch.cat(alone))


def test_confidence_follows_the_exact_probability_of_the_span():
    chain = random_chain([4] * 40, scale=2)
    firsts, lasts = find_spans(chain.argmax)
    paths = [
        [(spans_of([path]), p.item()) for path, p in own.items()]
        for own in path_probabilities(chain)
    ]
    exact = torch.tensor(
        [
            sum(p for spans, p in paths[first // 4] if [first % 4, last % 4, label] in spans)
            for first, last, label in spans_of(chain.argmax.view(-1, 4).tolist())
        ]
    )
    scores = span_confidence(chain.marginals, chain.argmax, firsts, lasts)
    assert torch.corrcoef(torch.stack([scores, exact]))[0, 1] > 0.9
    assert (scores - exact).abs().mean() < 0.05
