"""The words that the components read: within tokens, across lines, and between cells."""

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_crup.words import Joint, is_blank, read_words
from spacy_crup.words.brackets import balanced

NLP = spacy.blank("xx")
texts = st.lists(
    st.sampled_from([*"ab ", "Abc", "12", *'.-|<>()["\n\t', "\r\n", "- ", "é", "\u0301", "\u200b"]),
    max_size=30,
).map("".join)


def words_of(text):
    return read_words(NLP(text))


def runs_of(text):
    """The stretches of text that an entity of prose may lie in."""
    words = words_of(text)
    cuts = [word for word, joint in enumerate(words.joints) if joint >= Joint.CELL]
    parts = (words.texts[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))
    return [" ".join(part) for part in parts if part not in ([], [";"])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<b>Django</b>", "< b > Django < / b >"),
        ("typhoid.[2]", "typhoid . [ 2 ]"),
        ("Django+MySQL C++", "Django + MySQL C ++"),
        ("SPM8 2x450g", "SPM 8 2 x 450 g"),
        ("O'Brien cafe\u0301s", "O'Brien cafe\u0301s"),
        ("3f786850e387550fdab836ed7e6dc881", "3f786850e387550fdab836ed7e6dc881"),
        ("of tuber-\nculosis", "of tuberculosis"),
        ("of Hewlett-\nPackard", "of Hewlett - Packard"),
    ],
)
def test_tokens_are_cut_at_marks_and_digits_and_broken_words_are_mended(text, expected):
    assert words_of(text).texts == expected.split()


def test_a_mark_ties_a_name_together_only_between_letters_or_digits():
    assert set(words_of("set_up.py").joints[1:]) == {Joint.LINK}
    assert Joint.LINK not in words_of("x<b>Django+MySQL</b>x").joints


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Found:\n- Gout\n- Low mood", ["Found :", "Gout", "Low mood"]),
        ("gout\nlow mood\nflu", ["gout", "low mood", "flu"]),
        ("gout\tlow mood   flu", ["gout", "low mood", "flu"]),
        ("| gout | low mood |", ["gout", "low mood"]),
        ("They sent it to New\r\nYork today.", ["They sent it to New York today ."]),
        ("They sent it to New\n\nYork today.", ["They sent it to New", "York today ."]),
    ],
)
def test_cells_and_items_are_set_apart_and_wrapped_lines_are_not(text, expected):
    assert runs_of(text) == expected


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts)
def test_words_are_in_order_and_hold_every_character_that_shows(text):
    words = words_of(text)
    bounds = [bound for pair in zip(words.starts, words.ends, strict=True) for bound in pair]
    assert bounds == sorted(bounds)
    held = {place for pair in zip(words.starts, words.ends, strict=True) for place in range(*pair)}
    assert held >= {place for place, character in enumerate(text) if not is_blank(character)}
    for word, start in enumerate(words.starts):
        if start < words.ends[word]:
            assert words.locate(*words.characters(word, word + 1)) == (word, word + 1)


@pytest.mark.parametrize(
    ("text", "found", "expected"),
    [
        ("of poly(vinyl alcohol) film", "poly(vinyl alcohol", "poly(vinyl alcohol)"),
        ("of (R)-limonene oil", "R)-limonene", "(R)-limonene"),
        ("see (asthma, mild) here", "(asthma", "asthma"),
        ('the "Big Apple" now', 'Big Apple"', "Big Apple"),
        ("eczema (seen by her own doctor)", "eczema (seen", "eczema"),
        ("a smile :) here", "smile :)", "smile :)"),
    ],
)
def test_a_mention_holds_both_of_a_pair_or_neither(text, found, expected):
    words, first = words_of(text), text.index(found)
    start, end = words.characters(*balanced(words, *words.locate(first, first + len(found))))
    assert text[start:end] == expected


def test_chinese_keeps_its_characters_but_not_letters_and_digits_apart():
    words = read_words(spacy.blank("zh")("播放Bob Klose的13首Über"))
    assert words.texts == ["播", "放", "Bob", "Klose", "的", "13", "首", "Über"]
    assert words.characters(2, 4) == (2, 11)
