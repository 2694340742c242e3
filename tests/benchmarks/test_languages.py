import json

import pytest
from spacy.vocab import Vocab

from tests.benchmarks.conftest import benchmark
from tests.support.tiny import toy_docs


@pytest.mark.parametrize("split", ["dev", "test"])
def test_each_language_learns_from_its_pool_and_only_test_reads_its_test(
    split, tiny_encoder, tmp_path
):
    (folder := tmp_path / "xsid").mkdir()
    for name in ("tr_pool", "sv_pool", *["tr_test", "sv_test"] * (split == "test")):
        records = [
            {
                "text": doc.text,
                "spans": [
                    {"start": one.start_char, "end": one.end_char, "label": one.label_}
                    for one in doc.ents
                ],
            }
            for doc in toy_docs(Vocab(), 60, ["DRUG", "PER"], seed=len(name) + ord(name[-1]))
        ]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    flags = ["--languages", "tr,sv", "--labels", "DRUG", "--samples", 2, "--split", split]
    flags += ["--encoder", tiny_encoder, "--work", tmp_path, "-o", tmp_path / "result.json"]
    benchmark("languages", tmp_path, *flags)
    result = json.loads((tmp_path / "result.json").read_text())
    assert [(run["corpus"], run["sentences"]) for run in result["runs"]] == [
        (lang, 10) for lang in ("tr", "tr", "sv", "sv")
    ]
    assert result["means"][0]["f1"]["mean"] > 0.5
