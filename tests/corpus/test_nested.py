"""Spans of different labels may nest and cross, in every format that can say so."""

import json
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_crup.annotations import MENTIONS_KEY, Entity, entities_of, gold_spans, set_confidences
from spacy_crup.corpus import ReadOptions, corpus_from_docs, read_corpus
from spacy_crup.workflow.data import as_corpus
from tests.support.nesting import DOSE, DRUG, PRESCRIPTION, TEXT

ALL = [DRUG, PRESCRIPTION, DOSE]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in ALL]
REGIONS = [
    {"type": "labels", "from_name": "label", "value": {"start": a, "end": b, "labels": [label]}}
    for a, b, label in ALL
]
WORDS = [[1, 1, "DRUG"], [1, 3, "PRESCRIPTION"], [2, 3, "DOSE"]]
COLUMNS = (
    "Take O O\nmetformin B-PRESCRIPTION B-DRUG\n850 I-PRESCRIPTION B-DOSE\n"
    "mg I-PRESCRIPTION I-DOSE\nnow O O\n"
)
WEBANNO = f"""#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value


#Text={TEXT}
1-1\t0-4\tTake\t_
1-2\t5-14\tmetformin\tPRESCRIPTION[1]|DRUG[2]
1-3\t15-18\t850\tPRESCRIPTION[1]|DOSE[3]
1-4\t19-21\tmg\tPRESCRIPTION[1]|DOSE[3]
1-5\t22-25\tnow\t_
"""
FORMATS = {
    "Prodigy": [{"text": TEXT, "spans": OBJECTS, "answer": "accept"}],
    "doccano": [{"text": TEXT, "label": ALL}],
    "a pass for each label": [{"text": TEXT, "label": [span]} for span in ALL],
    "Label Studio": [{"data": {"text": TEXT}, "annotations": [{"result": REGIONS}]}],
    "GLiNER": [{"tokenized_text": TEXT.split(), "ner": WORDS}],
    "WebAnno": WEBANNO,
    "brackets": "Take [[metformin](DRUG) [850 mg](DOSE)](PRESCRIPTION) now",
    "tags": "Take <PRESCRIPTION><DRUG>metformin</DRUG> <DOSE>850 mg</DOSE></PRESCRIPTION> now",
    "ENAMEX": (
        'Take <ENAMEX TYPE="PRESCRIPTION"><ENAMEX TYPE="DRUG">metformin</ENAMEX> '
        '<NUMEX TYPE="DOSE">850 mg</NUMEX></ENAMEX> now'
    ),
}


def assert_nested(corpus):
    (doc,) = corpus.docs
    assert entities_of(doc) == ALL
    assert list(map(Entity.of, doc.ents)) == [PRESCRIPTION]
    assert doc.has_annotation("ENT_IOB", require_complete=True)
    assert (corpus.mentions.total(), corpus.nested) == (3, 2)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_keeps_nested_spans(read, name):
    assert_nested(read(FORMATS[name]))


def test_brat_keeps_nested_spans(write, english):
    write(TEXT, "a.txt")
    lines = (f"T{n}\t{name} {a} {b}\t{TEXT[a:b]}\n" for n, (a, b, name) in enumerate(ALL, 1))
    assert_nested(read_corpus(write("".join(lines), "a.ann"), english))


def test_several_columns_of_tags_are_read_on_request(read):
    with pytest.raises(ValueError, match="--tag-column 2,3"):
        read(COLUMNS)
    assert_nested(read(COLUMNS, tag_column="2,3"))
    assert_nested(read("Word Outer Inner\n" + COLUMNS, tag_column="inner, outer"))
    (club,) = read("Bayern B-ORG B-LOC\nwon O O\n", tag_column="2,3").docs
    assert entities_of(club) == [(0, 6, "ORG")]


@pytest.mark.parametrize("key", ["sc", MENTIONS_KEY])
def test_a_span_group_is_read_from_a_file_or_from_memory(read, english, key):
    example = Example.from_dict(english.make_doc(TEXT), {"spans": {key: ALL}})
    chosen = None if key == MENTIONS_KEY else key
    assert_nested(read(DocBin(docs=[example.reference]).to_bytes(), spans_key=chosen))
    assert_nested(as_corpus([example], english, ReadOptions(spans_key=chosen)))
    assert not example.reference.ents


def test_predicted_mentions_are_never_gold(read, english):
    doc = english.make_doc(TEXT)
    set_confidences(doc, [(doc.char_span(*entity), 0.5) for entity in ALL])
    doc.set_ents([doc.char_span(*DRUG)])
    for corpus in (
        corpus_from_docs([doc]),
        corpus_from_docs([Doc.from_docs([doc])]),
        read(DocBin(docs=[doc]).to_bytes()),
        read([{"text": TEXT, "spans": OBJECTS[:1], "nested_spans": OBJECTS[1:]}]),
    ):
        assert corpus.mentions == {"DRUG": 1}


def test_a_contradiction_spares_the_spans_inside_it(read, marked):
    corpus = read([{"text": TEXT, "label": [DRUG, PRESCRIPTION, (5, 21, "ORDER")]}])
    assert marked(corpus) == ["Take [metformin](DRUG) 850? mg? now"]
    assert corpus.problems[0].kind == "contradiction"


def test_convert_keeps_nested_spans_and_says_where(cli, write, english, tmp_path):
    path, output = write(FORMATS["doccano"]), tmp_path / "out.spacy"
    assert json.loads(cli("check", path, "--json")[1])["nested"] == 2
    assert MENTIONS_KEY in cli("convert", path, "-o", output)[1]
    assert_nested(read_corpus(output, english))


SPANS = st.tuples(st.integers(0, 5), st.integers(1, 3), st.sampled_from("ABC"))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sets(SPANS, min_size=1, max_size=6))
def test_only_conflicts_cost_a_span_and_reading_again_changes_nothing(english, triples):
    written = {Entity(2 * at, 2 * (at + length) - 1, label) for at, length, label in triples}
    source = english.make_doc("x x x x x x x x")
    source.spans["sc"] = [source.char_span(*entity) for entity in written]
    (doc,) = corpus_from_docs([source], ReadOptions(spans_key="sc")).docs
    kept = entities_of(doc)

    def conflict(a, b):
        return a[:2] == b[:2] or (a.label == b.label and a.start < b.end and b.start < a.end)

    contested = {one for pair in combinations(written, 2) if conflict(*pair) for one in pair}
    assert written - contested <= set(kept) <= written
    assert not any(conflict(*pair) for pair in combinations(kept, 2))
    assert (MENTIONS_KEY in doc.spans) == (len(gold_spans(doc)) > len(doc.ents))
    marked = {token.i for span in source.spans["sc"] for token in span}
    assert {token.i for token in doc if token.ent_iob_ != "O"} == marked
    (again,) = corpus_from_docs([doc]).docs
    assert entities_of(again) == kept
    assert [token.ent_iob for token in again] == [token.ent_iob for token in doc]
