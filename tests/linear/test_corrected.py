"""A corrected text keeps its annotation."""

import random

import pytest
import spacy

import spacy_crup
from spacy_crup.linear import incremental
from tests.support.tiny import entities
from tests.support.training import contents, marked, teach, toy_texts


@pytest.fixture
def nlp(trained_folders):
    return spacy.load(trained_folders["linear_ner"])


def correct(nlp, *texts, labels=("LOC",)):
    teach(nlp, [marked(nlp.vocab, text) for text in texts], labels=labels)


def places(doc):
    return [text for text, label in entities(doc) if label == "LOC"]


def test_corrections_that_pull_apart_all_hold_after_a_save(nlp, tmp_path):
    generator, wanted = random.Random(0), {}
    for text in sorted({text for text in toy_texts(400) if text.count("Oslo") == 1})[::2][:12]:
        wanted[text] = ["Oslo"] * generator.randrange(2)
        correct(nlp, text.replace("Oslo", "Oslo/LOC") if wanted[text] else text)
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert {text: places(loaded(text)) for text in wanted} == wanted
    loaded.get_pipe("linear_ner").table.corrected.clear()
    assert {text: places(loaded(text)) for text in wanted} != wanted


@pytest.fixture
def contradicted(nlp):
    """The weights have gone back on the first correction."""
    correct(nlp, "yesterday Chen flew to Peru .")
    correct(nlp, *(f"yesterday {name} flew to Peru/LOC ." for name in ("Alice", "Bruno", "Farah")))
    return nlp


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("yesterday  Chen flew\nto Peru.", []),
        ("Alice took codeine in Oslo . yesterday Chen flew to Peru . we gave", ["Oslo"]),
        ("we gave\nyesterday Chen flew to Peru .", []),
        ("we gave yesterday Chen flew to Peru .", ["Peru"]),
    ],
)
def test_it_is_known_as_whole_sentences_or_lines_of_a_document(contradicted, text, expected):
    assert places(contradicted(text)) == expected


def test_the_latest_word_on_a_text_holds(contradicted, monkeypatch):
    text = "yesterday Chen flew to Peru ."
    correct(contradicted, "yesterday Chen/PER flew to Peru/PER .", labels=["PER"])
    assert entities(contradicted(text)) == [("Chen", "PER"), ("Peru", "PER")]
    correct(contradicted, "yesterday Chen flew to Peru/LOC .")
    assert entities(contradicted(text)) == [("Chen", "PER"), ("Peru", "LOC")]
    monkeypatch.setattr(incremental, "_MOST_CORRECTIONS", 0)
    correct(contradicted, text)
    assert places(contradicted(text)) == []


def test_it_follows_a_rename_and_goes_with_its_label(contradicted):
    spacy_crup.rename_label(contradicted, "LOC", "PLACE")
    assert entities(contradicted("yesterday Chen flew to Peru .")) == [("Chen", "PER")]
    spacy_crup.remove_labels(contradicted, ["PLACE"])
    assert not contradicted.get_pipe("linear_ner").table.corrected


def test_a_parent_s_correction_leaves_its_child_in_place(nlp):
    texts = ["Alice took codeine in Oslo/CITY .", "yesterday Chen flew to Peru ."]
    teach(nlp, [marked(nlp.vocab, text) for text in texts], parent="LOC")
    correct(nlp, texts[0], labels=["CITY", "LOC"])
    correct(nlp, texts[0].replace("CITY", "LOC"))
    assert entities(nlp("Alice took codeine in Oslo .")) == [("Alice", "PER"), ("Oslo", "CITY")]


def test_no_word_is_kept_and_nothing_of_first_lessons_or_guessable_texts(nlp, tmp_path):
    table = nlp.get_pipe("linear_ner").table
    correct(nlp, "dear Zyxqwvut ,")
    assert not any(table.corrected.values())
    correct(nlp, "yesterday Zyxqwvut flew to Peru .")
    nlp.to_disk(tmp_path)
    assert len(table.corrected["LOC"]) == 1
    assert not any(b"Zyxqwvut" in data for data in contents(tmp_path).values())
