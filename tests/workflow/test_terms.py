"""Learning a label from a term list and raw text."""

import json

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.matcher import Matcher

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.corpus.terms import Term, read_terms
from spacy_crup.pipeline.learner import Learner
from spacy_crup.workflow import terms as term_search
from spacy_crup.workflow.patterns import Patterns
from spacy_crup.workflow.terms import TermMatcher, sample_text
from tests.support.tiny import entities
from tests.support.training import ALL_ENTITIES, SENTENCE, marked, toy_texts

TOKENIZER = spacy.blank("xx")


def matcher_of(*terms, labels=("DRUG",)):
    return TermMatcher(TOKENIZER, read_terms(terms, labels)[0])


@pytest.fixture
def given_to_fit(tiny_encoder, monkeypatch):
    """Run `learn` without training, and return what each text would have been taught as."""
    calls = []
    monkeypatch.setattr(
        Learner, "fit", lambda _, golds, run, **more: calls.append((golds, more)) or 0
    )

    def run(terms, texts=None, data=(), **options):
        nlp = spacy.blank("xx")
        raw = None if texts is None else [nlp.make_doc(text) for text in texts]
        docs = [marked(nlp.vocab, text) for text in data] or None
        options = {"labels": ["DRUG"], "encoder": tiny_encoder, "measure": False} | options
        report = spacy_crup.learn(nlp, docs, terms=terms, text=raw, **options)
        golds, more = calls.pop()
        negatives = [" ".join(gold.words) for gold in more.get("negatives", ())]
        return list(map(spelled, golds)), negatives, [one.cause for one in report.problems]

    def spelled(gold):
        words = ["?" if at in gold.missing else word for at, word in enumerate(gold.words)]
        for start, end, label in reversed(gold.entities):
            words[start:end] = [f"{'_'.join(words[start:end])}/{label}"]
        return " ".join([*words, *(f"-{label}" for label in gold.silent_on)])

    return run


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("ST. ELMO INC.", "to St. Elmo Inc. today", "St. Elmo Inc."),
        ("dr", "Ask Dr. Vane", "Dr."),
        ("hepatitis b", "He has hepatitis B.", "hepatitis B"),
        ("baker's peel", "the baker\u2019s peel", "baker\u2019s peel"),
        ("caf\xe9", "a cafe\u0301", "cafe\u0301"),
        ({"pattern": [{"LOWER": "Dutch oven"}]}, "a dutch  Oven", "dutch  Oven"),
    ],
)
def test_a_phrase_matches_however_it_is_typed(term, text, found):
    nlp = spacy.blank("en")
    ((start, end, _),) = TermMatcher(nlp, read_terms([term], ["X"])[0])(nlp(text))
    assert text[start:end] == found


TOKENS = st.builds(
    lambda test, operator: test | operator,
    st.sampled_from(
        [{"LOWER": "a"}, {"text": "B"}, {"ORTH": {"IN": ["a", "c"]}}, {"IS_UPPER": True}]
    ),
    st.sampled_from([{}, {}, {"OP": "?"}, {"op": "!"}, {"OP": "+"}, {"OP": "{0,2}"}]),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(TOKENS, min_size=1, max_size=3), max_size=4), st.text("aAbBc", max_size=6))
def test_patterns_match_as_spacys_matcher_does(patterns, letters):
    doc, matcher = TOKENIZER(" ".join(["x", *letters])), Matcher(TOKENIZER.vocab)
    matcher.add("X", patterns)
    wanted = {(span.start_char, span.end_char) for span in matcher(doc, as_spans=True) if span}
    terms = [Term("", "X", pattern) for pattern in patterns]
    assert {match[:2] for match in Patterns(TOKENIZER.vocab, terms).find(doc)} == wanted


def test_a_pattern_that_can_never_match_gets_a_warning(given_to_fit):
    *_, warnings = given_to_fit(["aspirin", {"pattern": [{"TEXT": "folic acid"}]}], ["aspirin"])
    assert any("can never match {'TEXT': 'folic acid'}" in warning for warning in warnings)


def test_phrases_match_in_any_case_and_the_longest_wins():
    matcher = matcher_of("acid", "folic acid", {"pattern": [{"SHAPE": "dd"}, {"LOWER": "mg"}]})
    doc = TOKENIZER("Folic ACID, 20 mg of acid, but no acids")
    assert [doc.text[start:end] for start, end, _ in matcher(doc)] == [
        "Folic ACID",
        "20 mg",
        "acid",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<b>Django</b> and [C](https://c.org) or https://x.org/django/a", ["Django", "C"]),
        ("Django+C, C++/Django.[2]", ["Django", "C", "Django"]),
        ("C++ C# c++11 mp3 4mp django.db my_django c&a me@django", []),
        ("She took folic\nacid today.\n\nfolic\tacid", ["folic\nacid"]),
    ],
)
def test_a_term_is_found_inside_a_token_but_not_inside_a_longer_name(text, expected):
    matches = matcher_of("django", "C", "mp", "folic acid")(TOKENIZER(text))
    assert [text[start:end] for start, end, _ in matches] == expected


def test_a_match_inside_a_token_is_taught_exactly(given_to_fit):
    assert given_to_fit(["aspirin"], ["take <b>aspirin</b>"])[0] == ["? ? ? ? aspirin/DRUG ? ? ? ?"]


def test_a_rare_term_is_looked_for_beyond_the_first_sample(monkeypatch):
    monkeypatch.setattr(term_search, "SAMPLE_WORDS", 15)
    texts = ["we took aspirin"] * 9 + ["nothing here", "some codeine", "more aspirin"]
    sample = sample_text(map(TOKENIZER, texts), matcher_of("aspirin", "codeine", "insulin"))
    assert [doc.text for doc in sample.docs] == ["we took aspirin"] * 5 + ["some codeine"]
    assert sample.counts == {"aspirin": 10, "codeine": 1}


def test_matches_are_marked_and_no_word_is_taught_as_outside(given_to_fit, prior):
    texts, terms = ["we took Aspirin and insulin", "nothing here"], ["aspirin", "folic acid"]
    config = {"components": {"linear_ner": {"prior": prior}}}
    golds, negatives, _ = given_to_fit(terms, texts, config=config)
    assert golds == ["? ? Aspirin/DRUG ? ?", "folic_acid/DRUG"]
    assert negatives == ["nothing here"]


def test_annotated_data_wins_over_the_list(given_to_fit):
    data = ["hit the speed limit", "we took insulin/DRUG"]
    texts = ["some speed", "some codeine", "we took insulin", "nothing here"]
    golds, negatives, _ = given_to_fit(["speed", "codeine", "insulin"], texts, data)
    assert (golds, negatives) == ([*data, "? codeine/DRUG"], [])


def test_data_says_nothing_of_a_label_that_only_the_list_has(given_to_fit):
    terms = [{"label": "DRUG", "pattern": "codeine"}]
    golds, *_ = given_to_fit(terms, ["some codeine"], ["Chen/PER took codeine"], labels=None)
    assert golds == ["Chen/PER took codeine -DRUG", "? codeine/DRUG"]


def test_a_term_with_two_labels_is_left_unknown(given_to_fit):
    pairs = [("DRUG", "codeine"), ("DRUG", "oslo"), ("LOC", "oslo"), ("LOC", "peru")]
    terms = [{"label": label, "pattern": term} for label, term in pairs]
    golds, *_ = given_to_fit(terms, ["codeine in Oslo or Peru"], labels=None)
    assert golds == ["codeine/DRUG ? ? ? Peru/LOC"]


@pytest.mark.parametrize(
    ("texts", "cause"), [(None, "There is no raw text"), (["a b"], "No DRUG term occurs")]
)
def test_terms_that_are_never_seen_are_learned_alone_with_a_warning(given_to_fit, texts, cause):
    golds, _, problems = given_to_fit(["codeine"], texts)
    assert golds[0] == "codeine/DRUG" and problems[0].startswith(cause)


def test_a_list_that_gives_no_example_is_refused(given_to_fit):
    with pytest.raises(CrupError, match="The terms give no example of DRUG"):
        given_to_fit([{"pattern": [{"SHAPE": "dd"}]}], ["no digits"])
    with pytest.raises(CrupError, match="Give annotated data, terms or rules"):
        spacy_crup.learn(spacy.blank("xx"))


def test_the_command_learns_from_terms_and_reports_on_them(
    cli, trained_folder, component, tmp_path
):
    (tmp_path / "terms.csv").write_text("aspirin,DRUG\ncodeine,DRUG\nzygomorph,DRUG\n")
    (tmp_path / "raw.txt").write_text("\n".join(toy_texts(300)))
    files = {"--terms": "terms.csv", "--text": "raw.txt", "-o": "model"}
    flags = [part for flag, name in files.items() for part in (flag, tmp_path / name)]
    status, output, errors = cli(
        "learn", trained_folder, *flags, "--component", component, "--json"
    )
    assert status == 0, errors
    assert "learned DRUG from 3 terms" in errors
    found = json.loads(output)["terms"]
    assert (found["listed"], found["unseen"]) == (3, ["zygomorph"])
    assert {"aspirin", "codeine"}.isdisjoint(find["text"] for find in found["new"])
    nlp = spacy.load(tmp_path / "model")
    assert "zygomorph" not in nlp.vocab.strings
    assert entities(nlp(SENTENCE)) == ALL_ENTITIES
