"""Faults that are repaired or reported, and never taught."""

import pytest
from spacy.tokens import Doc

from spacy_crup.annotations import REJECTED_KEY, entities_of, unsought_labels
from spacy_crup.corpus import corpus_from_docs, read_corpus
from spacy_crup.errors import CrupError
from spacy_crup.workflow.check import convert

TEXT = "Mei takes folic acid"
PER, DRUG = [0, 3, "PER"], [10, 20, "DRUG"]


def row(*spans, text=TEXT, **fields):
    return {"text": text, "spans": list(spans), "answer": "accept", **fields}


def problems(corpus, kind):
    return [problem for problem in corpus.problems if problem.kind == kind]


def test_edge_whitespace_is_trimmed_and_counted(read, marked):
    corpus = read([row([9, 20, "DRUG"], [3, 4, "PER"])])
    assert marked(corpus) == ["Mei takes [folic acid](DRUG)"]
    assert [problem.text for problem in problems(corpus, "whitespace")] == [" folic acid"]
    assert len(problems(corpus, "empty-span")) == 1


def test_within_one_label_the_longest_span_wins(read, marked):
    corpus = read([row([16, 20, "DRUG"], DRUG, DRUG, [4, 15, "DRUG"], [0, 9, "DRUG"])])
    assert marked(corpus) == ["Mei? [takes folic](DRUG) [acid](DRUG)"]
    kinds = [problem.kind for problem in corpus.problems if problem.line]
    assert kinds == ["duplicate", "overlap (DRUG)", "overlap (DRUG)"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([row(DRUG, [10, 20, "FOOD"])], "Mei takes folic? acid?"),
        ([row(DRUG), row([10, 20, "FOOD"])], "Mei takes folic? acid?"),
        ([row(DRUG), row()], "Mei takes folic? acid?"),
        ([row(PER, DRUG), row(PER, [10, 15, "DRUG"])], "[Mei](PER) takes folic? acid?"),
        ([row(DRUG), row(DRUG, answer="reject", _view_id="ner")], "Mei takes folic? acid?"),
    ],
)
def test_contradictions_are_reported_and_unknown(read, marked, rows, expected):
    corpus = read(rows)
    assert marked(corpus) == [expected]
    assert problems(corpus, "contradiction")
    assert REJECTED_KEY not in corpus.docs[0].spans


def test_a_pass_that_found_nothing_contradicts_no_other_label(marked):
    assert marked([row(PER), row(), row(DRUG)]) == ["[Mei](PER) takes [folic acid](DRUG)"]


def test_files_for_different_labels_merge(write, english, marked):
    people = write([row(PER), row(text="Rain")], "people")
    drugs = write([row(text="Sun"), row(DRUG)], "drugs")
    corpus = read_corpus([people, drugs], english)
    assert marked(corpus) == ["[Mei](PER) takes [folic acid](DRUG)", "Rain", "Sun"]
    assert list(map(unsought_labels, corpus.docs)) == [set(), {"DRUG"}, {"PER"}]


def test_a_span_that_cuts_a_token_counts_and_is_reported_only_if_it_cuts_a_word(read, marked):
    rows = [row([5, 14, "DRUG"], text="Take Vitamin C."), row([0, 5, "DRUG"], text="Aspirin+x")]
    corpus = read([row(text="Fine"), *rows])
    assert marked(corpus)[1] == "Take Vitamin? C.?"
    assert (corpus.mentions, corpus.negatives) == ({"DRUG": 2}, 1)
    (problem,) = problems(corpus, "cuts-token")
    assert (problem.line, problem.text) == (3, "Aspir")
    assert "'Aspirin'" in problem.cause


def test_everything_survives_conversion(write, tmp_path, english, marked):
    rows = [
        row([0, 4, "VERB"], [5, 14, "药 品"], text="Take Vitamin C."),
        row(PER, answer="reject", _view_id="ner"),
    ]
    before = read_corpus(write(rows), english)
    convert(write(rows), tmp_path / "out.spacy")
    after = read_corpus(tmp_path / "out.spacy", english)
    assert marked(after) == marked(before)
    assert [doc.text for doc in after.docs] == [doc.text for doc in before.docs]
    assert entities_of(after.docs[0]) == [(0, 4, "VERB"), (5, 14, "药 品")]
    assert [(span.text, span.label_) for span in after.docs[1].spans[REJECTED_KEY]] == [
        ("Mei", "PER")
    ]


SHIFTS = [
    ("🤕🤕 need aspirin now", 10, 17, "UTF-16"),
    ("a\r\nb\r\nneed aspirin now", 9, 16, "CRLF"),
    ("a\nb\nneed aspirin now", 11, 18, "CRLF"),
    ("need aspirin now", 5, 11, "include their end"),
    ("éé need aspirin now", 10, 17, "UTF-8"),
]


@pytest.mark.parametrize(("text", "start", "end", "cause"), SHIFTS)
def test_offsets_are_repaired_when_the_quote_proves_it(read, text, start, end, cause):
    corpus = read([row({"start": start, "end": end, "label": "X", "text": "aspirin"}, text=text)])
    assert [span.text for span in corpus.docs[0].ents] == ["aspirin"]
    assert cause in problems(corpus, "offsets-repaired")[0].cause


@pytest.mark.parametrize(("text", "start", "end", "cause"), SHIFTS[1:])
def test_unproven_shifts_are_reported_and_not_taught(read, marked, text, start, end, cause):
    corpus = read([row([start, end, "X"], text=text)])
    assert "aspirin?" in marked(corpus)[0]
    assert cause in problems(corpus, "offsets-suspect")[0].cause


@pytest.mark.parametrize("key", ["spans", "label"])
@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([[9, 13, "X"], [14, 17, "X"]], "[milk](X) [tea](X) tea"),
        ([[5, 9, "X"], [14, 17, "X"]], "[milk](X) tea [tea](X)"),
    ],
)
def test_a_text_s_spans_together_show_whether_they_count_utf16(marked, key, spans, expected):
    (line,) = marked([{"text": "🤕🤕🤕🤕 milk tea tea", key: spans}])
    assert line.endswith(expected)


def test_a_shift_onto_a_repeat_of_the_quote_is_repaired_too(marked):
    spans = [
        {"start": 9, "end": 13, "label": "X", "text": "milk"},
        {"start": 14, "end": 17, "label": "X", "text": "tea"},
    ]
    (line,) = marked([row(*spans, text="🤕🤕🤕🤕 milk tea tea")])
    assert line.endswith("[milk](X) [tea](X) tea")


def test_a_quote_that_is_not_at_its_offsets_makes_the_text_unknown(read, marked):
    corpus = read([row(PER, {"start": 4, "end": 9, "label": "DRUG", "text": "acid"})])
    assert marked(corpus) == ["[Mei](PER) takes? folic? acid?"]
    assert problems(corpus, "offsets-mismatch")[0].text == "acid"


@pytest.mark.parametrize(
    "span", [[-1, 3, "X"], [3, 0, "X"], [0, 3, "O"], [0, 3, " "], [0, 1.5, "X"]]
)
def test_impossible_spans_are_refused(read, span):
    with pytest.raises(CrupError, match="data, line 2"):
        read([row(PER), row(span)])


def test_a_label_is_one_however_its_accents_are_encoded(read):
    assert read([row([0, 3, "Caf\u00e9"], [4, 9, "Cafe\u0301"])]).mentions == {"Caf\u00e9": 2}


def test_half_an_emoji_keeps_the_offsets(marked):
    assert marked([row([2, 5, "X"], text="\ud83d tea")]) == ["\ufffd [tea](X)"]


def test_corpus_warnings_apply_to_docs_in_memory_too(english):
    doc = Doc(english.vocab, words=["a", "b"], ents=["B-Drug", "B-DRUG"])
    corpus = corpus_from_docs([doc])
    assert corpus.labels == ("DRUG", "Drug")
    kinds = [problem.kind for problem in corpus.problems]
    assert kinds == ["no-negatives", "similar-labels", "few-mentions", "few-mentions"]
    negative = Doc(english.vocab, words=["c"], ents=["O"])
    doc = Doc(english.vocab, words=["a"], ents=["B-DRUG"])
    assert corpus_from_docs([doc] * 10 + [negative]).problems == []
