import gc
import gzip
import json
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median
from unittest.mock import ANY

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin, SpanGroup
from spacy.vocab import Vocab

from spacy_crup.annotations import MENTIONS_KEY, confidence, entities_of
from spacy_crup.cli import main
from spacy_crup.corpus import ReadOptions, read_texts
from spacy_crup.errors import CrupError
from spacy_crup.workflow.apply import apply, records
from tests.corpus.test_paragraphs import MAIL

WILD = Path(__file__).parents[2] / "corpus/inputs/wild"
SPAN = {"start": 7, "end": 12, "label": "DRUG", "score": None}


@Language.component("apply_test_scorer")
def score_or_fail(doc):
    if "poison" in doc.text:
        raise RuntimeError("it is poisoned")
    doc.spans[MENTIONS_KEY] = SpanGroup(
        doc, attrs={"entities": [[*entity, 0.25] for entity in entities_of(doc)]}
    )
    return doc


def read_docs(path):
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [doc for file in files for doc in DocBin().from_disk(file).get_docs(Vocab())]


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet", "out.spacy", "folder"])
def test_ids_and_order_survive_every_format_out_and_in(nlp, source, tmp_path, read_rows, name):
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow")
    result = apply(nlp, source, tmp_path / name)
    assert (result.records, result.entities, result.bad_records) == (40, 40, 0)
    apply(nlp, tmp_path / name, tmp_path / "again.jsonl")
    rows = read_rows(tmp_path / "again.jsonl")
    assert [{"id": row["id"], "text": row["text"]} for row in rows] == read_rows(source)
    assert all(row["spans"] == [SPAN] for row in rows)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
)
@pytest.mark.parametrize("as_line", [str, lambda text: json.dumps({"text": text})])
def test_lines_are_read_however_they_were_saved(nlp, tmp_path, read_rows, save, as_line):
    texts = ["💊 Take Xanax.", "", "Nothing\u2028here."]
    (tmp_path / "input").write_bytes(save("\n".join(map(as_line, texts))))
    apply(nlp, tmp_path / "input", tmp_path / "out.jsonl")
    shared = {"id": None, "file": "input", "nested_spans": [], "model": ANY}
    assert read_rows(tmp_path / "out.jsonl") == [
        {**shared, "position": 1, "text": texts[0], "spans": [SPAN]},
        {**shared, "position": 2, "text": texts[1], "spans": []},
        {**shared, "position": 3, "text": texts[2], "spans": []},
    ]


@pytest.mark.parametrize(
    "content",
    [
        '[{"id": "a", "text": "Take Xanax."}, {"id": "b", "text": "Do not take it."}]',
        '{"data": [\n{"id": "a", "text": "Take Xanax."},\n{"id": "b", "text": "No."}\n]}',
        "id,text\na,Take Xanax.\nb,Do not take it.\n",
    ],
)
def test_json_arrays_and_tables_keep_their_ids_too(nlp, tmp_path, read_rows, content):
    (tmp_path / "input").write_text(content)
    apply(nlp, tmp_path / "input", tmp_path / "out.jsonl")
    rows = read_rows(tmp_path / "out.jsonl")
    assert [(row["id"], len(row["spans"])) for row in rows] == [("a", 1), ("b", 0)]


def test_wrapped_text_keeps_every_line_and_its_number(nlp, tmp_path, read_rows):
    lines = f"{MAIL}\n\n\n{MAIL}".split("\n")
    (tmp_path / "mail.txt").write_bytes("\r\n".join(lines).encode())
    apply(nlp, tmp_path / "mail.txt", tmp_path / "out.jsonl")
    rows = read_rows(tmp_path / "out.jsonl")
    own = (enumerate(row["text"].split("\n"), row["position"]) for row in rows)
    assert [line for lines in own for line in lines] == list(enumerate(lines, 1))
    assert [row["text"] for row in rows if row["text"]] == MAIL.split("\n\n") * 2


BAKER = "The baker folds rye flour into the starter"
LIKE_PROSE = ("inline_enamex.txt", "inline_markdown.txt", "train_data_literal.txt")
RAW = {
    "onecol.csv": ["Alice took aspirin", "Well, Bruno took codeine", "Chen took\ninsulin"],
    "body.csv": ["Alice took aspirin", "Bruno took codeine", "Chen took insulin"],
    "blood_groups.txt": ["Group O", "Group A", "Group B", "Group O"],
}


@pytest.mark.parametrize("name", RAW)
def test_raw_text_is_raw_text(nlp, tmp_path, read_rows, name):
    apply(nlp, WILD / name, tmp_path / "out.jsonl")
    rows = read_rows(tmp_path / "out.jsonl")
    assert [row["text"] for row in rows] == list(read_texts(WILD / name)) == RAW[name]
    assert rows[0]["id"] == ("1" if name == "body.csv" else None)


def test_every_annotated_format_gives_its_texts(nlp, tmp_path, read_rows):
    for name, expected in json.loads((WILD / "expected.json").read_bytes()).items():
        if "texts" in expected and name not in ("azure", *LIKE_PROSE):
            apply(nlp, WILD / name, tmp_path / f"{name}.jsonl")
            texts = [row["text"] for row in read_rows(tmp_path / f"{name}.jsonl")]
            assert texts == list(read_texts(WILD / name)), name
            assert (len(texts), texts[0][: len(BAKER)]) == (expected["texts"], BAKER), name


def test_a_doubt_about_a_file_is_reported(nlp, tmp_path):
    (tmp_path / "input").write_text('{"level": "Xanax"}')
    result = apply(nlp, tmp_path / "input", tmp_path / "out.jsonl")
    assert [problem.kind for problem in result.problems] == ["plain-text"]


@pytest.mark.parametrize("can_be_copied", [True, False])
def test_docs_that_others_make_meanwhile_stay_valid(nlp, source, tmp_path, can_be_copied):
    docs = []

    @Language.component(f"apply_test_meanwhile_{can_be_copied}")
    def meanwhile(doc):
        with ThreadPoolExecutor(1) as thread:
            docs.append(thread.submit(nlp.make_doc, "Qwxz took Xanax").result())
        return doc

    nlp.add_pipe(f"apply_test_meanwhile_{can_be_copied}")
    nlp.lock = None if can_be_copied else threading.Lock()
    apply(nlp, source, tmp_path / "out.jsonl")
    assert [token.text for token in docs[0]] == ["Qwxz", "took", "Xanax"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.spacy"])
def test_a_text_over_the_pipelines_limit_is_annotated_whole(nlp, tmp_path, read_rows, name):
    nlp.add_pipe("apply_test_scorer")
    nlp.max_length, text = 50, "Take  Xanax. " * 20 + "x" * 120
    (tmp_path / "input").write_text(text)
    assert apply(nlp, tmp_path / "input", tmp_path / name).entities == 20
    if name == "out.spacy":
        (doc,) = read_docs(tmp_path / name)
        assert (doc.text, set(map(confidence, doc.ents))) == (text, {0.25})
    else:
        (row,) = read_rows(tmp_path / name)
        assert {(text[one["start"] : one["end"]], one["score"]) for one in row["spans"]} == {
            ("Xanax", 0.25)
        }


def test_a_doc_bin_keeps_its_tokens_but_not_its_entities(nlp, tmp_path):
    doc = Doc(Vocab(), words=["no", "Xanax"], spaces=[False, False], ents=["B-OLD", "I-OLD"])
    DocBin(docs=[doc]).to_disk(tmp_path / "in.spacy")
    apply(nlp, tmp_path / "in.spacy", tmp_path / "out.spacy")
    (result,) = read_docs(tmp_path / "out.spacy")
    assert [(entity.text, entity.label_) for entity in result.ents] == [("Xanax", "DRUG")]


def test_scores_and_errors_reach_every_format(nlp, tmp_path, read_rows):
    parquet = pytest.importorskip("pyarrow.parquet")
    nlp.add_pipe("apply_test_scorer")
    source = tmp_path / "in.jsonl"
    ids = [1, 2, 3, 4, "five"]
    texts = ["Xanax", "poison", "Xanax", "Xanax", "Xanax"]
    rows = ({"id": id_, "text": text} for id_, text in zip(ids, texts, strict=True))
    source.write_text("\n".join(map(json.dumps, rows)))
    for name in ("out.jsonl", "out.parquet", "out.spacy"):
        (error,) = apply(nlp, source, tmp_path / name).errors
        assert error == "in.jsonl:2: The pipeline failed with RuntimeError: it is poisoned"
    table = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    for rows in (read_rows(tmp_path / "out.jsonl"), table):
        assert [row["spans"] and row["spans"][0]["score"] for row in rows[:2]] == [0.25, None]
        assert "poisoned" in rows[1]["error"]
    assert [row["id"] for row in table] == list(map(str, ids))
    docs = read_docs(tmp_path / "out.spacy")
    assert [doc.user_data["id"] for doc in docs] == ids
    assert confidence(docs[0].ents[0]) == 0.25
    assert "poisoned" in docs[1].user_data["error"]


def test_bad_records_keep_their_place_and_set_the_status(
    model, tmp_path, read_rows, monkeypatch, capsys
):
    lines = ["oops", '{"text": "Xanax"}', '{"id": 3, "text": null}', '{"body": "x"}', "[1]"]
    lines += ['{"text": "half \\ud83d", "id": 1e400}', '{"text": ""}', '{"text": "cut']
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text("\n".join(lines))
    monkeypatch.setattr(sys, "argv", ["crup", "apply", str(model), str(source), "-o", str(output)])
    with pytest.raises(SystemExit, match="1"):
        main()
    rows, printed = read_rows(output), capsys.readouterr().err
    assert [row["position"] for row in rows] == list(range(1, 9))
    assert [row["position"] for row in rows if "error" in row] == [1, 3, 4, 5, 8]
    assert rows[2]["id"] == 3
    assert all(f"in.jsonl:{line}: " in printed for line in (1, 3, 4, 5, 8))
    assert "5 of 8 records could not be annotated" in printed


def test_other_keys_must_be_named(nlp, tmp_path, read_rows):
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text('{"key": "a", "body": "Xanax"}')
    with pytest.raises(CrupError, match=r"in.jsonl:1: .*'key', 'body'.*--text-key"):
        apply(nlp, source, output)
    options = ReadOptions(text_key="body")
    with pytest.raises(CrupError, match="--id-key"):
        apply(nlp, source, output, options=options, id_key="typo")
    assert list(tmp_path.iterdir()) == [source]
    apply(nlp, source, output, options=options, id_key="key")
    assert read_rows(output)[0]["id"] == "a"


@pytest.mark.parametrize(
    ("source_name", "output_name", "message"),
    [
        ("input.jsonl", "input.jsonl", "already exists"),
        ("input.jsonl", "out.csv", "which format"),
        ("absent.txt", "out.jsonl", "no such file"),
        (".", "out.jsonl", "inside the input"),
    ],
)
def test_bad_paths_are_refused_before_the_model_loads(source, source_name, output_name, message):
    with pytest.raises(CrupError, match=message):
        apply("never-loaded", source.parent / source_name, source.parent / output_name)


@pytest.mark.parametrize(
    ("module", "name", "scheduler", "extra"),
    [("pyarrow.parquet", "out.parquet", None, "parquet"), ("distributed", "out", "unused", "dask")],
)
def test_a_missing_extra_is_named(model, source, monkeypatch, module, name, scheduler, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CrupError, match=rf"spacy-crup\[{extra}\]"):
        apply(model, source, source.parent / name, scheduler=scheduler)


def test_memory_does_not_grow_with_the_input(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_RECORDS", 50)
    nlp, source, sizes = spacy.blank("xx"), tmp_path / "in.jsonl", []
    rows = ({"text": f"word{number}" * 100} for number in range(1000))
    source.write_text("\n".join(map(json.dumps, rows)))
    strings = len(nlp.vocab.strings)

    def measure(_):
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        apply(nlp, source, tmp_path / "out.jsonl", on_progress=measure)
    finally:
        tracemalloc.stop()
    # A leak shows in every batch. One jump may be Python resizing a table of its own.
    growth = median(later - earlier for earlier, later in pairwise(sizes))
    assert growth < source.stat().st_size / len(sizes) / 4
    assert len(nlp.vocab.strings) == strings
