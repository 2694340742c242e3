import shutil

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_crup import apply
from spacy_crup.corpus import read_corpus


def test_every_format_names_the_model_and_is_still_read_as_data(model, source, tmp_path, read_rows):
    parquet = pytest.importorskip("pyarrow.parquet")
    blank, outputs = (
        spacy.blank("xx"),
        [tmp_path / f"out.{x}" for x in ("jsonl", "parquet", "spacy")],
    )
    for output in outputs:
        apply(model, source, output)
        assert read_corpus(output, blank).mentions == {"DRUG": 40}
    docs = DocBin().from_disk(outputs[2]).get_docs(blank.vocab)
    rows = [*read_rows(outputs[0]), *parquet.read_table(outputs[1]).to_pylist()]
    first, *others = (row["model"] for row in (*rows, *(doc.user_data for doc in docs)))
    assert (first["name"], first["version"], others) == ("xx_pipeline", "0.0.0", [first] * 119)


def test_the_fingerprint_follows_the_model_and_not_its_path_or_readme(
    model, save_ruler, source, tmp_path, read_rows
):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "README.md").write_text("Notes")
    found = []
    for number, one in enumerate([model, copy, save_ruler(tmp_path / "other", "PILL")]):
        apply(one, source, output := tmp_path / f"{number}.jsonl")
        found.append(read_rows(output)[0]["model"]["fingerprint"])
    assert found[0] == found[1] != found[2]
