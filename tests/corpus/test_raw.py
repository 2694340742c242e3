"""Raw text is every line as it stands, unless the whole file is in a data format."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_crup.corpus import ReadOptions, read_corpus, read_texts
from spacy_crup.corpus.raw import in_pieces
from spacy_crup.errors import CrupError

INPUTS = Path(__file__).parent / "inputs"
PLAIN = {
    "minutes": "Minutes of the meeting\n## intent: buy\n- we buy in Rome\nMore notes.",
    "yaml": "nlu:\n- intent: buy\n  examples: |\n    - we buy in Rome",
    "tags": 'Send it to <NAME>Anna</NAME>.\n<ENAMEX TYPE="X">AT&amp;T</ENAMEX> is <b>it</b>',
    "links": "See [the docs](README) from Google.\nAnd [Anna](PERSON).",
    "json first": '{"text": "Anna"}\n{"text": "Bob"}\nBoth came to Paris.',
    "json log": '{"level": "INFO", "msg": "Anna has logged in", "tokens": 3}\n{"level": "WARN"}',
    "broken json": '["Anna", she said\nand left.',
    "lists": '["a", "b"]\n["c"]',
    "comments": '# Notes\n// {"text": "a"}\n```\n{"text": "b"}\n```',
    "only comments": "# One\n# Two",
    "python": '# Data\nTRAIN = [("Anna", {"entities": []})]\nprint(TRAIN)',
    "conll": "-DOCSTART- O\nAnna B-PER\nsleeps O\nThat is an example.",
    "slashes": "Anna/B-PER sleeps/O\nShe/O is/O here/O\nand so on",
    "grades": "Anna\tB-plus\nBob\tB-minus",
    "blood groups": "Anna\tO\nBob\tAB\nChen\tO",
    "pubtator": "12|t|A title\nSomething else",
    "webanno": "#FORMAT=WebAnno TSV 3.3\nis how such a file begins",
    "brat": "T1\tDrug 0 5\tXanax\nT2\tDrug 9 12\tLSD",
    "chat": "Anna\tHi\nBob\tI think we should go\nAnna\tSo do I, and soon",
    "late header": "Ways to reach us\ncall,text,email\nyes,no,yes",
    "uneven table": "id,text\n1,Anna left\nThat was all.",
    "title": 'text\n"Anna" left, then',
    "wide log": "\n".join("\t".join([str(row), *"abcdefghi"]) for row in range(1, 4)),
    "nul": "Anna left Paris at noon.\0\nBob stayed in Rome.",
    "separators": " a\x0bb\x0cc\x1cd\x85e\u2028f\rg\t\n\ufeffh\xa0",
}


@pytest.mark.parametrize("name", ["data", "data.txt"])
@pytest.mark.parametrize("kind", PLAIN)
def test_plain_text_gives_every_line_unchanged(write, english, kind, name):
    path, lines = write(PLAIN[kind], name), PLAIN[kind].split("\n")
    assert list(read_texts(path)) == lines
    corpus = read_corpus(path, english, allow_raw=True)
    assert ([doc.text for doc in corpus.docs], corpus.labels) == (lines, ())


def test_annotated_files_keep_their_texts_and_gold(english):
    for name, expected in json.loads((INPUTS / "expected.json").read_bytes()).items():
        if "texts" in expected and "options" not in expected and name != "label_with_hyphen.conll":
            options = ReadOptions(encoding="cp1252")
            gold = read_corpus(INPUTS / name, english, options)
            raw = read_corpus(INPUTS / name, english, options, allow_raw=True)
            assert (raw.texts, raw.mentions) == (gold.texts, gold.mentions), name


def test_tokens_may_have_bare_labels(write):
    path = write("Anna\tperson-other\nsleeps\tO\n.\tO\n\nNo\tO\n", "train.txt")
    assert list(read_texts(path)) == ["Anna sleeps .", "No"]


def test_a_name_lets_json_have_any_layout(write):
    assert list(read_texts(write('["Anna", "Bob"]', "a.json"))) == ["Anna", "Bob"]
    assert list(read_texts(write([{"content": "Anna"}], "a.jsonl"))) == ["Anna"]


def test_a_header_of_unknown_names_is_not_guessed(write):
    assert list(read_texts(write("review,stars\nIt was very good,5", "a.csv"))) == [
        "It was very good"
    ]
    with pytest.raises(CrupError, match=r"--text-key.*\.txt"):
        list(read_texts(write(PLAIN["chat"], "a.tsv")))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Łukasz mieszka w Łodzi.", "cp1250"), ("We met Erdoğan.", "cp1254"), ("Søren", "cp1252")],
)
def test_a_code_page_is_never_guessed(write, text, encoding):
    legacy, unicode = write(text.encode(encoding)), write(text, "other")
    with pytest.raises(CrupError, match=r"line 1.*--encoding"):
        list(read_texts(legacy))
    assert list(read_texts([legacy, unicode], ReadOptions(encoding=encoding))) == [text, text]


@pytest.mark.parametrize("kind", ["json first", "late header", "uneven table"])
def test_a_near_miss_is_pointed_out(write, kind):
    problems = []
    list(read_texts(write(PLAIN[kind]), problems=problems))
    assert [problem.kind for problem in problems] == ["plain-text"]


def test_a_table_may_be_untidy_under_any_name(write):
    assert list(read_texts(write("id \ttext \n  \n1\tAnna left\n"))) == ["Anna left"]


def test_a_title_above_a_table_is_counted(write):
    problems = []
    path = write("Our posts\nid,text\n1,Anna left", "a.csv")
    assert list(read_texts(path, problems=problems)) == ["Anna left"]
    assert [(problem.kind, problem.text) for problem in problems] == [("heading", "Our posts")]


@given(st.text("ab .\n"), st.integers(1, 9))
def test_pieces_fit_and_lose_nothing(text, longest):
    pieces = in_pieces(text, longest)
    assert "".join(pieces) == text and max(map(len, pieces)) <= longest


def test_a_line_of_any_length_can_be_compared_on(write, english):
    line = ("word" * 250 + " ") * 1001
    assert (
        "".join(doc.text for doc in read_corpus(write(line), english, allow_raw=True).docs) == line
    )
