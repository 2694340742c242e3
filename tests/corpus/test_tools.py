"""Argilla, Dataturks, GLiNER and doccano's users, and rows that are near a known format."""

import json
import zipfile

import pytest

from spacy_crup.corpus import ReadOptions, read_corpus
from spacy_crup.errors import CrupError

TEXT = "Mei takes aspirin"
PER = {"start": 0, "end": 3, "label": "PER"}
DRUG = {"start": 10, "end": 17, "label": "DRUG"}
WITH_DRUG = ["Mei takes [aspirin](DRUG)"]
POINT = {"start": 10, "end": 16, "text": "aspirin"}

EXPORTS = {
    "argilla 2": [
        {"fields": {"body": "Unseen"}, "suggestions": {"q": {"value": [PER]}}, "responses": {}},
        {
            "fields": {"body": TEXT},
            "responses": {
                "mood": [{"value": "calm"}],
                "q": [{"value": [DRUG]}, {"value": [PER], "status": "draft"}],
            },
        },
    ],
    "argilla 2, flattened": [
        {"text": "Unseen", "q.suggestion": [PER], "q.responses": None},
        {"text": TEXT, "q.suggestion": [PER], "q.responses": [[DRUG]], "q.responses.users": ["u"]},
    ],
    "argilla 2, a draft and a submission": [
        {"text": "Draft", "q.responses": [[]], "q.responses.status": [None], "status": "pending"},
        {
            "text": TEXT,
            "q.responses": [[DRUG]],
            "q.responses.status": ["submitted"],
            "status": "pending",
        },
    ],
    "presidio": [
        {
            "full_text": TEXT,
            "tokens": [],
            "tags": [],
            "spans": [{"entity_type": "DRUG", "start_position": 10, "end_position": 17}],
        }
    ],
    "spacy-llm, by label": [{"text": TEXT, "entities": {"DRUG": ["Aspirin"], "PER": []}}],
    "a quoted mention": [{"text": TEXT, "entities": [{"mention": "aspirin", "type": "DRUG"}]}],
    "yaml with offsets": f"# Drugs\n---\n- text: {TEXT}\n  entities: [[10, 17, DRUG]]\n",
    "argilla feedback": [
        {"fields": {"text": TEXT}, "responses": [{"values": {"q": {"value": [DRUG]}}}]},
    ],
    "argilla 1": [
        {"text": "Unseen", "prediction": [PER], "annotation": None, "status": "Default"},
        {"text": "Bad", "prediction": None, "annotation": [PER], "status": "Discarded"},
        {"text": TEXT, "prediction": [PER], "annotation": [DRUG], "status": "Validated"},
    ],
    "dataturks": [
        {"content": "Unseen", "annotation": None},
        {"content": TEXT, "annotation": [{"label": ["DRUG"], "points": [POINT]}]},
    ],
    "dataturks, exclusive": [
        {"content": TEXT, "annotation": [{"label": "DRUG", "points": [POINT | {"end": 17}]}]}
    ],
    "gliner": [{"tokenized_text": ["Mei", "", "takes", "aspirin"], "ner": [[3, 3, "DRUG"]]}],
    "gliner in strings": [{"tokenized_text": TEXT.split(), "ner": [["2", "2", '"DRUG"']]}],
    "a mention beside its type": [
        {
            "text": TEXT,
            "ner": [{"start": 10, "end": 17, "entity": "aspirin", "entity_type": "DRUG"}],
        }
    ],
    "a mention before its label": [{"text": TEXT, "label": [[10, 17, "aspirin", "DRUG"]]}],
    "an inclusive pair": [
        {"sentence": TEXT, "entities": [{"name": "aspirin", "pos": [10, 16], "type": "DRUG"}]}
    ],
    "a name that is not the text": [{"text": TEXT, "label": [DRUG | {"name": "Mei"}]}],
    "a wrapper": [{"version": 1, "documents": [{"text": TEXT, "label": [DRUG]}]}],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_only_submitted_spans_are_gold(marked, name):
    assert marked(EXPORTS[name]) == WITH_DRUG


def quoted(text, is_entity=True):
    return {"text": text, "is_entity": is_entity, "label": "X" if is_entity else "==NONE=="}


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([quoted("tea"), quoted("tea")], "teak [tea](X) or [tea](X)"),
        ([quoted("tea", False), quoted("tea")], "teak tea or [tea](X)"),
        ([quoted("or"), quoted("tea")], "teak tea? [or](X) [tea](X)"),
        ([quoted("or"), quoted("teak")], "[teak](X) tea [or](X) tea"),
        ([quoted("or"), quoted("milk")], "teak? tea? [or](X) tea?"),
        ({"X": ["tea"]}, "teak [tea](X) or [tea](X)"),
    ],
)
def test_quoted_spans_are_placed_in_order_and_no_guess_is_taught(marked, spans, expected):
    assert marked([{"text": "teak tea or tea", "spans": spans}]) == [expected]


def test_yaml_keeps_words_that_look_like_other_values(marked):
    content = "- text: No 007\n  entities:\n    NO: [No, 007]\n"
    assert marked(content) == ["[No](NO) [007](NO)"]


def test_argilla_users_and_questions(marked):
    answers = [{"value": [DRUG], "user_id": "a"}, {"value": [PER, DRUG], "user_id": "b"}]
    rows = [{"fields": {"text": TEXT}, "responses": {"q": answers, "r": [{"value": [PER]}]}}]
    with pytest.raises(CrupError, match="--spans-key"):
        marked(rows)
    assert marked(rows, spans_key="q") == ["Mei? takes [aspirin](DRUG)"]
    assert marked(rows, spans_key="q", annotator="a") == WITH_DRUG


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["B-X", "I-X", "O"], "[Mei takes](X) aspirin"),
        (["B-X", "B-X", "B-Y"], "[Mei](X) [takes](X) [aspirin](Y)"),
        (["B-cell", "B-cell", "B-cell"], "[Mei](B-cell) [takes](B-cell) [aspirin](B-cell)"),
        (["B-cell", "I-9", "PER"], "[Mei](B-cell) [takes](I-9) [aspirin](PER)"),
        (["B-X", "I-X", "DRUG"], "[Mei takes](X) [aspirin](DRUG)"),
        (["B-X", "None", "B-Y"], "[Mei](X) takes? [aspirin](Y)"),
    ],
)
def test_span_labels_are_tags_only_if_they_prove_it(marked, labels, expected):
    spans = [[*at, label] for at, label in zip([(0, 3), (4, 9), (10, 17)], labels, strict=True)]
    assert marked([{"text": TEXT, "label": spans}]) == [expected]


@pytest.mark.parametrize("given", ["folder", "files", "zip"])
def test_a_doccano_user_is_the_name_of_a_file(write, tmp_path, english, given):
    files = [
        write([{"text": TEXT, "label": [s]}], f"d/{n}.jsonl")
        for n, s in (("ana", PER), ("bo", DRUG))
    ]
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        for file in files:
            archive.write(file, file.name)
    paths = {"folder": tmp_path / "d", "files": files, "zip": tmp_path / "zip"}[given]
    assert read_corpus(paths, english, ReadOptions(annotator="bo")).mentions == {"DRUG": 1}


def test_a_doccano_user_in_the_spans_keeps_the_negatives_of_an_archive(tmp_path, english):
    spans = [PER | {"user": 1}, DRUG | {"user": 2}]
    rows = [{"text": TEXT, "annotations": spans}, {"text": "Rain", "annotations": []}]
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("all.jsonl", "\n".join(map(json.dumps, rows)))
    corpus = read_corpus(tmp_path / "zip", english, ReadOptions(annotator="2"))
    assert (corpus.mentions, corpus.negatives) == ({"DRUG": 1}, 1)
    with pytest.raises(CrupError, match=r"annotators are '1', '2'\.$"):
        read_corpus(tmp_path / "zip", english, ReadOptions(annotator="3"))
