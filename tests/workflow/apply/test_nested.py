import json

import pytest
from spacy.pipeline import merge_entities
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_crup.annotations import MENTIONS_KEY, Entity, confidence, mentions_of
from spacy_crup.workflow.apply import apply
from tests.support.nesting import DOSE, DRUG, INNER, OUTER, PRESCRIPTION, TEXT, nesting


def twice(*entities):
    shift = len(TEXT) + 1
    return [*entities, *((start + shift, end + shift, label) for start, end, label in entities)]


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".spacy"])
def test_nested_mentions_are_written_even_from_pieces(tmp_path, read_rows, suffix, merges):
    parquet = pytest.importorskip("pyarrow.parquet") if suffix == ".parquet" else None
    nlp = nesting(OUTER | INNER)
    nlp.max_length = len(TEXT) + 3
    if merges:
        nlp.add_pipe("merge_entities")
    (source := tmp_path / "in.jsonl").write_text(json.dumps({"text": f"{TEXT} {TEXT}"}))
    output = tmp_path / f"out{suffix}"
    assert apply(nlp, source, output).entities == 2
    if suffix == ".spacy":
        (doc,) = DocBin().from_disk(output).get_docs(Vocab())
        assert mentions_of(doc) == dict.fromkeys(twice(DRUG, PRESCRIPTION, DOSE), 0.75)
        assert list(map(confidence, doc.spans[MENTIONS_KEY])) == [0.75] * (2 if merges else 6)
        return
    (row,) = parquet.read_table(output).to_pylist() if parquet else read_rows(output)
    for key, expected in (("spans", twice(PRESCRIPTION)), ("nested_spans", twice(DRUG, DOSE))):
        assert [tuple(span.values()) for span in row[key]] == [(*one, 0.75) for one in expected]


@pytest.mark.parametrize(
    "carry",
    [
        lambda doc: doc,
        lambda doc: doc.copy(),
        lambda doc: Doc(Vocab()).from_bytes(doc.to_bytes()),  # As `n_process` does.
        lambda doc: next(DocBin(docs=[doc]).get_docs(Vocab())),
        lambda doc: Doc(Vocab()).from_json(doc.to_json(underscore=["crup_confidence"])),
        lambda doc: Doc.from_docs([doc]),
    ],
)
def test_the_group_survives_merged_tokens(carry):
    doc = nesting(INNER | OUTER)(f"{TEXT} {TEXT}")
    group = (merged := carry(merge_entities(doc.copy()))).spans[MENTIONS_KEY]
    expected = twice(DRUG, PRESCRIPTION, DOSE)
    assert [(span.text, confidence(span)) for span in group] == [
        (doc.text[start:end], 0.75) for start, end, _ in expected
    ]
    assert list(map(Entity.of, group)) == list(mentions_of(merged)) == expected
