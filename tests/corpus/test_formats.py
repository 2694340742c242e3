"""The annotation tools' formats, spaCy's, Hugging Face's and raw text."""

import json
import zipfile

import pytest
from spacy.tokens import DocBin

from spacy_crup.annotations import REJECTED_KEY, unsought_labels
from spacy_crup.corpus import ReadOptions, read_corpus, read_texts
from spacy_crup.errors import CrupError

TEXT = "Mei takes aspirin"
PER = {"start": 0, "end": 3, "label": "PER"}
DRUG = {"start": 10, "end": 17, "label": "DRUG"}
WITH_DRUG = ["Mei takes [aspirin](DRUG)"]


def annotation(*spans, control="ner", **fields):
    values = [{"start": s["start"], "end": s["end"], "labels": [s["label"]]} for s in spans]
    result = [{"from_name": control, "to_name": "body", "value": value} for value in values]
    return {"result": result, **fields}


def task(*annotations, **fields):
    return {"data": {"body": TEXT}, "annotations": list(annotations), **fields}


@pytest.mark.parametrize("view", [{"_view_id": "ner"}, {"meta": {"score": 0.5}}])
def test_prodigy_binary_answers_say_nothing_of_other_tokens(read, marked, view):
    corpus = read(
        [
            {"text": TEXT, "spans": [DRUG], "answer": "accept", **view},
            {"text": TEXT, "spans": [PER], "answer": "reject", **view},
        ]
    )
    assert marked(corpus) == ["Mei? takes? [aspirin](DRUG)"]
    assert [(s.text, s.label_) for s in corpus.docs[0].spans[REJECTED_KEY]] == [("Mei", "PER")]


def test_a_rejection_alone_is_not_a_negative(read):
    assert (
        read([{"text": TEXT, "spans": [PER], "answer": "reject", "_view_id": "ner"}]).negatives == 0
    )


def test_prodigy_spans_carry_their_own_answer(read, marked):
    spans = [PER | {"answer": "reject"}, DRUG | {"answer": "accept"}]
    corpus = read([{"text": TEXT, "spans": spans, "answer": "accept"}])
    assert marked(corpus) == ["Mei? takes? [aspirin](DRUG)"]
    assert len(corpus.docs[0].spans[REJECTED_KEY]) == 1


def test_a_row_without_the_span_key_is_a_negative_beside_rows_with_it(read):
    assert read([{"text": "Hello"}, {"text": TEXT, "spans": [DRUG]}]).negatives == 1


def test_doccano_label_ids_need_names_by_id(marked):
    rows = [{"text": TEXT, "annotations": [{"label": 1, "start_offset": 10, "end_offset": 17}]}]
    with pytest.raises(CrupError, match="--tag-names 1="):
        marked(rows, tag_names=["DRUG", "PER"])
    assert marked(rows, tag_names={1: "DRUG"}) == WITH_DRUG


def test_doccano_users_who_shared_the_work_do_not_contradict_each_other(tmp_path, english):
    with zipfile.ZipFile(tmp_path / "export", "w") as archive:
        for user, done in (("ana", "tea"), ("bo", "ale")):
            rows = [{"text": t, "label": [[0, 3, "X"]] * (t == done)} for t in ("tea", "ale")]
            archive.writestr(f"{user}.jsonl", "\n".join(map(json.dumps, rows)))
        archive.writestr("__MACOSX/._ana.jsonl", b"\0\5")
    assert read_corpus(tmp_path / "export", english).mentions == {"X": 2}
    assert read_corpus(tmp_path / "export", english, ReadOptions(annotator="bo")).mentions == {
        "X": 1
    }


def test_label_studio_predictions_and_drafts_are_not_gold(marked):
    old = {"data": {"body": TEXT, "url": "x"}, "completions": [annotation(DRUG)]}
    assert (
        marked([old | {"predictions": [annotation(PER)], "drafts": [annotation(PER)]}]) == WITH_DRUG
    )


def test_label_studio_annotators_who_disagree(marked):
    rows = [task(annotation(PER, DRUG, completed_by=1), annotation(DRUG, completed_by=2))]
    assert marked(rows) == ["Mei? takes [aspirin](DRUG)"]
    assert marked(rows, annotator="2") == WITH_DRUG
    with pytest.raises(CrupError, match="annotators are '1', '2'"):
        marked(rows, annotator="3")


def result(control, **value):
    return {"from_name": control, "to_name": "body", "value": value}


def test_label_studio_s_ground_truth_overrules_unless_an_annotator_is_chosen(marked):
    starred = annotation(DRUG, ground_truth=True, completed_by=1)
    rows = [task(starred, annotation(PER, completed_by=2))]
    assert marked(rows) == WITH_DRUG
    assert marked(rows, annotator="2") == ["[Mei](PER) takes aspirin"]


@pytest.mark.parametrize(("leaf", "spans"), [("DRUG", []), ("Painkiller", [DRUG])])
def test_a_taxonomy_labels_a_region_unless_it_has_a_label(marked, leaf, spans):
    value = {"start": 10, "end": 17, "taxonomy": [["Medical", leaf]]}
    results = [*annotation(*spans)["result"], result("kind", **value)]
    assert marked([task({"result": results})]) == WITH_DRUG
    assert marked([{"annotation_id": 1, "text": TEXT, "ner": spans, "kind": [value]}]) == WITH_DRUG


def test_a_label_studio_choice_is_a_negative_only_where_spans_were_on_offer(read):
    choice = {"result": [result("mood", choices=["calm"])]}
    rain = task(choice, project=1) | {"data": {"body": "Rain"}}
    both = {"result": annotation(DRUG)["result"] + choice["result"]}
    assert read([task(annotation(DRUG), project=2), rain]).texts == 1
    assert read([task(annotation(DRUG), project=1), rain]).negatives == 1
    assert read([task(both), rain]).negatives == 1


def test_joined_label_studio_projects_count_for_their_own_labels(read):
    people = task(annotation(PER, control="who")) | {"data": {"body": "Mei rests"}}
    docs = read([task(annotation(DRUG)), people]).docs
    assert list(map(unsought_labels, docs)) == [{"PER"}, {"DRUG"}]


def test_label_studio_csv(marked):
    cell = json.dumps([{"start": 10, "end": 17, "text": "aspirin", "labels": ["DRUG"]}])
    quoted = cell.replace('"', '""')
    content = (
        "annotation_id,annotator,body,id,mine,source\n"
        f'1,1,{TEXT},1,"{quoted}",web\n2,1,"Hi,\nyou",2,,web\n,,Unseen,3,,web\n'
    )
    assert marked(content) == [*WITH_DRUG, "Hi , \n you"]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([{"text": TEXT, "mine": [DRUG], "theirs": [PER]}], {"spans_key": "mine"}),
        ([{"tweet": TEXT, "spans": [DRUG]}], {"text_key": "tweet"}),
        (
            [task({"result": annotation(DRUG)["result"] + annotation(PER, control="x")["result"]})],
            {"spans_key": "ner"},
        ),
        ([[TEXT, {"mine": [[10, 17, "DRUG"]]}]], {"spans_key": "mine"}),
        ([{"tokens": TEXT.split(), "mine": ["O", "O", "DRUG"]}], {"tag_column": "mine"}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(marked, rows, options):
    with pytest.raises(CrupError, match="--" + next(iter(options)).replace("_", "-")):
        marked(rows)
    assert marked(rows, **options) == WITH_DRUG


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([task(annotation(DRUG | {"start": "/p[1]/text()[1]"}))], "HTML"),
        ([task(), task(annotation(was_cancelled=True))], "no usable record: found 2 left out"),
        ([{"text": TEXT, "mood": 1}], "line 1.*format is not known.*'mood'"),
        ([{"text": TEXT, "answer": "accept", "spans": ["aspirin"]}], "line 1.*Expected a span"),
        ([{"text": TEXT, "spans": [DRUG], "answer": "yes"}], "'yes'"),
        ([{"tokens": ["a"], "ner_tags": ["O"]}, {"tokens": ["a"], "ner_tags": []}], "line 2"),
        ([{"tokens": [None], "ner_tags": ["O"]}], "None"),
        ('[{"text": "a", "label": []},\n{"text": "b", "label": []}', "line 2.*end of the file"),
        ("[('a', {'entities': []}),\n('b' {})]", "line 2: Broken Python"),
    ],
)
def test_unusable_records_are_refused(read, rows, message):
    with pytest.raises(CrupError, match=message):
        read(rows)


def test_spacy_version_2_json(marked):
    tags = zip(TEXT.split(), ["-", "O", "U-DRUG"], strict=True)
    tokens = [{"orth": word, "ner": tag} for word, tag in tags]
    content = json.dumps([{"paragraphs": [{"sentences": [{"tokens": tokens}]}]}])
    assert marked(content) == ["Mei? takes [aspirin](DRUG)"]


def test_a_table_with_a_sentence_in_each_row(marked):
    content = 'tokens,tags\n"[""Mei"", ""rests""]","[""B-PER"", ""O""]"\n'
    assert marked(content) == ["[Mei](PER) rests"]


def test_docbin_span_groups_are_read_on_request(marked, english):
    doc = english(TEXT)
    doc.spans["sc"] = [doc.char_span(10, 17, "DRUG")]
    content = DocBin(docs=[doc]).to_bytes()
    with pytest.raises(CrupError, match="--spans-key"):
        marked(content)
    assert marked(content, spans_key="sc") == WITH_DRUG
    with pytest.raises(CrupError, match="damaged"):
        marked(content[:-20])


def test_parquet_takes_tag_names_from_its_metadata(tmp_path, english, marked):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({"tokens": [TEXT.split()], "ner_tags": [[1, 1, 0]]})
    parquet.write_table(table, tmp_path / "bare")
    with pytest.raises(CrupError, match=r"record 1.*--tag-names"):
        read_corpus(tmp_path / "bare", english)
    features = {"ner_tags": {"feature": {"names": ["B-DRUG", "O"]}}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(table.replace_schema_metadata(metadata), tmp_path / "named")
    assert marked(read_corpus(tmp_path / "named", english)) == WITH_DRUG


@pytest.mark.parametrize(
    "content",
    [
        f"{TEXT}\r\n\r\n",
        f"id,text\n1,{TEXT}\n",
        [{"text": TEXT, "answer": 42}],
        [{"text": TEXT, "spans": [DRUG | {"end": 99}]}],
        [{"tokens": TEXT.split(), "ner_tags": [1, 0, 2]}],
        [task()],
        "Mei B-X O\ntakes O O\naspirin O B-Y\n",
    ],
)
def test_texts_come_from_any_format_whatever_its_annotations(write, content):
    assert list(read_texts(write(content))) == [TEXT]


@pytest.mark.parametrize(
    "lines",
    [
        ["[deleted]", "{sic} it is"],
        ["O Brasil ganhou", "O jogo acabou cedo"],
        ["I like Vitamin B-12"],
        ["call, text, email", "We do it all.", "Just ask."],
        ["x marks the spot", "# not a comment", "one\u2028line"],
        ["Type O blood is rare", "She has type A too", "Nothing to see"],
        ["Group O", "Group A", "Group B", "Group O"],
        ["Room 0", "Room 1", "Room 2"],
        ["Well, yes", "No, thanks for the offer"],
        ["See [this](https://a.org) and <b>that</b>"],
        ["Use a[i](x) here", *["one", "two", "three", "four", "five"]],
        ["It says:", 'x = [("a", 1)', "and stops."],
        ["either/or and/or I/O"],
    ],
)
def test_prose_is_not_mistaken_for_another_format(write, lines):
    assert list(read_texts(write("\n".join(lines)))) == lines


def test_raw_text_is_unknown_and_is_taken_only_on_request(write, english, marked):
    write(TEXT, "folder/b.txt")
    write(b"\0", "folder/.DS_Store")
    folder = write([{"text": "Tea", "label": [[0, 3, "X"]]}], "folder/a.jsonl").parent
    corpus = read_corpus(folder, english, allow_raw=True)
    assert marked(corpus) == ["[Tea](X)", "Mei? takes? aspirin?"]
    with pytest.raises(CrupError, match=r"b\.txt, line 1"):
        read_corpus(folder, english)
