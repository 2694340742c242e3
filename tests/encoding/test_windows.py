from itertools import count, islice

import numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_crup.encoding.settings import SMALLEST_WINDOW
from spacy_crup.encoding.windows import (
    Window,
    cut_passages,
    cut_windows,
    pack_batches,
    pack_unpadded,
)
from spacy_crup.encoding.words import LONGEST_WORD

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
word_sizes = st.lists(st.integers(1, 3) | st.integers(1, LONGEST_WORD), min_size=1, max_size=200)
window_lengths = st.lists(st.integers(3, 40) | st.integers(3, 2000), max_size=120)


def numbered(sizes):
    numbers = count()
    return [list(islice(numbers, size)) for size in sizes]


def windows_of(lengths):
    return [Window(numpy.zeros(length, int), 1, numpy.array([length - 2])) for length in lengths]


@quick
@given(word_sizes, st.integers(SMALLEST_WINDOW, 130))
def test_windows_fit_and_answer_for_each_word_once(sizes, size):
    words = numbered(sizes)
    windows = cut_windows(words, size=size, prefix=[-1], suffix=[-2])
    answered = [
        window.pieces[first : first + length].tolist()
        for window in windows
        for first, length in zip(window.first_pieces, window.word_sizes, strict=True)
    ]
    assert answered == words
    for window in windows:
        prefix, *pieces, suffix = window.pieces.tolist()
        assert len(window.pieces) <= size
        assert (prefix, suffix) == (-1, -2)
        assert pieces == list(range(pieces[0], pieces[-1] + 1))
        assert pieces[0] in {word[0] for word in words}
        assert pieces[-1] in {word[-1] for word in words}


@quick
@given(
    st.lists(st.tuples(st.sampled_from(["a", "U.S.", ".", "。"]), st.integers(1, 4)), min_size=1),
    st.integers(1, 10),
)
def test_passages_end_at_the_first_sentence_end_that_leaves_both_sides_long_enough(sized, least):
    words, sizes = zip(*sized, strict=True)
    passages = cut_passages(words, sizes, least=least)
    assert [word for passage in passages for word in words[passage]] == list(words)
    for passage in passages:
        possible = (
            end
            for end in range(passage.start + 1, len(words))
            if words[end - 1] in (".", "。")
            and min(sum(sizes[passage.start : end]), sum(sizes[end:])) >= least
        )
        assert passage.stop == next(possible, len(words))


def test_a_text_that_just_fits_has_one_window():
    assert len(cut_windows(numbered([1] * 46), size=48, prefix=[-1], suffix=[-2])) == 1
    assert len(cut_windows(numbered([1] * 47), size=48, prefix=[-1], suffix=[-2])) == 2


def test_a_long_text_has_context_on_both_sides_and_little_overlap():
    windows = cut_windows(numbered([1] * 5000), size=256, prefix=[-1], suffix=[-2])
    assert all(window.offset > 20 for window in windows[1:])
    assert all(len(window.pieces) - window.first_pieces[-1] > 20 for window in windows[:-1])
    assert sum(len(window.pieces) for window in windows) < 1.3 * 5000


@quick
@given(window_lengths)
def test_batches_hold_each_window_once_with_little_padding(lengths):
    batches = list(pack_batches(windows_of(lengths), "cpu"))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        own = [lengths[index] for index in batch]
        padded = len(own) * max(own)
        assert len(own) == 1 or padded <= 1024
        assert padded - sum(own) <= 0.1 * padded + 24


@quick
@given(window_lengths)
def test_unpadded_batches_hold_each_window_once_and_one_length(lengths):
    batches = list(pack_unpadded(windows_of(lengths)))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        (length,) = {lengths[index] for index in batch}
        assert len(batch) == 1 or len(batch) * length <= 256
