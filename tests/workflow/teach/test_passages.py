"""Passages, near-duplicates, and the order in which texts are picked."""

import textwrap

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_crup.pipeline.predictor import Guess
from spacy_crup.workflow.passages import PASSAGE_CHARACTERS, split_passages
from spacy_crup.workflow.selection import Asked, select


def guess(text, **uncertainties):
    return Guess(text, len(text.split()), {}, uncertainties)


def picked(guesses, annotated=()):
    return [one.text for one in select(guesses, Asked(annotated))]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([" ", ". ", "\n", "。", "😀", "x" * 90, "y" * 700]), max_size=40))
def test_passages_are_short_and_lose_no_character(pieces):
    # The numbers keep one passage from repeating another.
    text = "".join(f"{number}{piece}" for number, piece in enumerate(pieces))
    passages = list(split_passages([text]))
    assert all(0 < len(passage) <= PASSAGE_CHARACTERS for passage in passages)
    if "y" not in text:
        assert "".join("".join(passages).split()) == "".join(text.split())


@pytest.mark.parametrize("end", [". ", "?” ", "؟ ", "۔ ", "। ", "։ ", "። ", "。"])
def test_a_long_text_is_cut_between_sentences(end):
    sentences = [f"Sentence {number}.5 is about nothing at all{end}" for number in range(60)]
    passages = list(split_passages(["".join(sentences)]))
    assert len(passages) > 3
    assert all(one.startswith("Sentence") and one.endswith(f"all{end.strip()}") for one in passages)


@pytest.mark.parametrize(
    ("lang", "name"),
    [
        ("xx", "Dr. Martens"),
        ("xx", "J. Crew"),
        ("xx", "St.\nLouis"),
        ("xx", "Mme. Curie"),
        ("xx", "1. FC"),
        ("xx", "ул. Ленина"),
        ("en", "Messrs. Smith"),
        ("it", "prof. Rossi"),
    ],
)
def test_no_passage_ends_at_an_abbreviation(lang, name):
    text = " ".join(f"and {number} saw {name}" for number in range(200))
    passages = list(split_passages([text], spacy.blank(lang)))
    assert sum(one.count(name) for one in passages) == 200 > len(passages) > 3


def test_a_wrapped_text_is_cut_between_sentences_and_a_list_between_lines():
    prose = " ".join(f"Buyer {n} met Anna Smith of J. Crew in the morning." for n in range(60))
    assert {one[-8:] for one in split_passages([textwrap.fill(prose, 60)])} == {"morning."}
    items = "\n".join(f"- Item {n} is something. It costs very little" for n in range(60))
    assert {one[-6:] for one in split_passages([items])} == {"little"}


def test_a_repeated_passage_comes_once():
    assert list(split_passages(["a b", " a b\n", "", "c"])) == ["a b", "c"]


def test_doubt_about_a_word_counts_once():
    guesses = [guess("a", x=0.1), guess("b", y=0.5), guess("c d", y=0.5), guess("e", z=0.3)]
    assert picked(guesses) == ["b", "e", "a", "c d"]


def test_near_duplicates_are_never_picked():
    first = "Your order 123 of aspirin was shipped to you today."
    again = "your order 456 of aspirin was shipped to you today!"
    guesses = [guess(first, a=0.5), guess(again, b=0.4), guess("Something else.")]
    assert picked(guesses) == [first, "Something else."]
    assert picked(guesses, annotated=[first]) == ["Something else."]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("abcdef"), st.floats(0.01, 0.5)), max_size=8))
def test_the_lazy_order_is_the_greedy_one(uncertainties):
    guesses = [guess(f"text{index}", **own) for index, own in enumerate(uncertainties)]
    asked, left, expected = Asked(), list(guesses), []
    while left:
        best = max(left, key=asked.worth)
        asked.add(best)
        left.remove(best)
        expected.append(best.text)
    assert picked(guesses) == expected
