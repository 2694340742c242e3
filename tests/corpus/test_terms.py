"""Term lists, as people write them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_crup import CrupError
from spacy_crup.corpus.terms import read_terms

DRUGS = [("aspirin", "DRUG"), ("folic acid", "DRUG")]


@pytest.fixture
def read(tmp_path):
    def run(content, labels=("DRUG",), encoding="utf-8"):
        (tmp_path / "terms.txt").write_bytes(content.encode(encoding))
        return [term[:2] for term in read_terms(tmp_path / "terms.txt", labels)[0]]

    return run


@pytest.mark.parametrize(
    "content",
    [
        "aspirin\nfolic acid\n",
        "\ufeff aspirin \r\n\r\nfolic   acid\r\naspirin",
        "# from the pharmacy\naspirin,\nfolic acid,\n,\n",
        '"aspirin"\n"folic acid"\n',
        "term\naspirin\nfolic acid\n",
        "aspirin,DRUG\nfolic acid, DRUG\n",
        "DRUG\taspirin\nDRUG\tfolic acid\n",
        "aspirin;DRUG;\nfolic acid;DRUG;\n5 mg;DOSE;\n",
        "Our terms;;\nLabel;Term;Note\nDRUG;aspirin;common\nDRUG;folic acid\n",
        "term,count\naspirin,12\nfolic acid,3\n",
        '["aspirin", "folic acid"]',
        '{"DRUG": ["aspirin", {"pattern": "folic acid"}], "DOSE": ["5 mg"]}',
        "aspirin,folic acid",
        "```\naspirin\nfolic acid\n```\n",
        "aspirin, folic acid, aspirin",
        "- aspirin\n- folic acid\n",
        "1. aspirin\n2. folic acid\n",
        "Drugs\naspirin\nfolic acid\n",
        "aspirin,Drug\nfolic acid,drug\n",
        "aspirin\t120\nfolic acid\t3\n",
        "Wirkstoff;Anzahl\naspirin;1,5\nfolic acid;2\n",
        "id,drug\n1,aspirin\n2,folic acid\n",
        "Code,Drug name,Brand name\nk1,aspirin,Bayer\nk2,folic acid,\n",
        "name,type\naspirin,tablet\nfolic acid,capsule\n",
        'term,note\naspirin,"two\nlines"\nfolic acid,\n',
        "| term | label |\n|---|---|\n| aspirin | DRUG |\n| folic acid | DRUG |\n",
        '{"label": "DRUG", "pattern": "aspirin"}\n'
        '{"label": "DRUG", "pattern": [{"lower": "folic"}, {"LOWER": "acid"}]}\n',
    ],
)
def test_every_way_to_write_a_list_gives_the_same_terms(read, content):
    assert read(content) == DRUGS


def test_other_encodings_are_read(read):
    assert read("aspirin\nfolic acid\n", encoding="utf-16") == DRUGS


def test_a_table_names_its_own_labels(read):
    table = 'aspirin,DRUG\nfolic acid,DRUG\n"1,5 mg",DOSE\n'
    assert read(table, labels=None) == [*DRUGS, ("1,5 mg", "DOSE")]


@pytest.mark.parametrize(
    "lines",
    [
        ["Smith, John", "Okafor, Dara"],
        ["1,3-DMAA", "C#", "#tag"],
        ["Apple, Inc."],
        ["Apple, Inc.", "Nike, Inc.", "Tesla, Inc.", "Toyota"],
        ["1,3-butadiene", "1,4-dioxane"],
        ["N,N-dimethylamine", "N,N-diethylamine"],
        ["Rite, Drug", "Foo, Ltd", "Bar, Ltd"],
    ],
)
def test_commas_alone_make_no_table(read, lines):
    assert read("\n".join(lines)) == [(line, "DRUG") for line in lines]


@pytest.mark.parametrize(
    ("content", "labels", "message"),
    [
        ("\n\n", ["DRUG"], "There are no terms"),
        ("term,label\n", ["DRUG"], "There are no terms"),
        ("aspirin\n", None, "line 1: The term 'aspirin' has no label"),
        ("aspirin\n", ["DRUG", "DOSE"], "Name exactly one with --labels"),
        ("aspirin,MED\ncodeine,MED\n", ["DRUG"], "No term has the label 'DRUG'. It has 'MED'"),
        ("A1,aspirin\nB2,codeine\n", ["DRUG"], "line 1: .* which column has the terms"),
        ("a,DRUG\nb,DRUG\n1,3-DMAA,DRUG\n", None, "line 3: Expected 2 cells"),
        ("term,label\naspirin,O\n", None, "line 2: An entity has the label 'O'"),
        ("term,label\n,DRUG\n", None, "line 2: The term is empty"),
        ('{"text": "We took aspirin."}\n', ["DRUG"], "line 1: Expected a term"),
        ('{"pattern": [{"LOWR": "a"}]}\n', ["DRUG"], "line 1: .* is not a token pattern"),
        ('{"pattern": 3}\n', ["DRUG"], "line 1: .* is not a token pattern"),
        ('{"pattern": [{"pos": "NOUN"}]}\n', ["DRUG"], "reads POS, but raw text is only tokenized"),
        ('{"pattern": [{"TEXT": {"REGEX": "("}}]}\n', ["DRUG"], "line 1: .* is not a token"),
        ('{"pattern": "a"}\n{"pattern": \n', ["DRUG"], "Broken JSON"),
        pytest.param("a\n" + "b" * 131_073, ["DRUG"], "line 2: .* 131,073 characters", id="long"),
    ],
)
def test_faults_name_the_line_and_the_cause(read, content, labels, message):
    with pytest.raises(CrupError, match=message):
        read(content, labels)


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("a.txt", "aspirin\ncodeine\n", None),
        ("a.csv", "term,label\naspirin,DRUG\n", None),
        ("a.csv", "Substance\naspirin\n", "'Substance' is read as a term"),
        ("a.txt", "Drugs\naspirin\n", "'Drugs' is read as a header"),
        ("a.csv", "name,also\naspirin,ASA\n", "and not from 'also'"),
        ("a.txt", "aspirin, codeine\noxy, heroin\n", "one term, even 'aspirin, codeine'"),
        ("a.csv", "aspirin,DRUG\n5 mg,DOSE\n", "The terms of 'DOSE' are left out: 1 in all"),
    ],
)
def test_nothing_is_dropped_joined_or_guessed_without_a_word(tmp_path, name, content, warning):
    (tmp_path / name).write_text(content)
    _, problems = read_terms(tmp_path / name, ["DRUG"])
    assert [warning in problem.cause for problem in problems] == [True] * bool(warning)


def test_a_dict_gives_terms_by_label():
    terms, _ = read_terms({"DRUG": ["aspirin", "folic acid"]}, None)
    assert [term[:2] for term in terms] == DRUGS


def test_patterns_that_differ_only_in_their_attributes_are_both_kept():
    patterns = [{"pattern": [{"TEXT": "Go"}]}, {"pattern": [{"SHAPE": "dd"}]}, "Go"]
    terms, _ = read_terms(patterns, ["LANGUAGE"])
    assert [term.text for term in terms] == ["Go", json.dumps([{"SHAPE": "dd"}]), "Go"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(alphabet='ab1|-,;\t"\r\n {}[]:#é', max_size=30))
def test_any_file_gives_terms_or_a_clear_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any-terms.txt"
    path.write_text(content, encoding="utf-8", newline="")
    try:
        terms, _ = read_terms(path, ["DRUG"])
    except CrupError as error:
        assert str(error).startswith(str(path))
    else:
        assert terms and all(term.text == term.text.strip() != "" for term in terms)
