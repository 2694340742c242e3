import json

import spacy

from benchmarks.dataset import count_mentions, masked
from benchmarks.protocols import suite
from benchmarks.tasks import first_mentions
from spacy_crup.annotations import entities_of
from spacy_crup.corpus import read_corpus
from tests.benchmarks.conftest import benchmark


def test_a_mention_inside_a_token_is_counted_and_masked_like_any_other(tmp_path):
    spans = [[0, 3, "Tool"], [3, 4, "Version"], [8, 9, "Tool"], [14, 15, "Tool"]]
    (path := tmp_path / "a.jsonl").write_text(
        json.dumps({"text": "SPM8 or R and C2", "label": spans})
    )
    (doc,) = read_corpus(path, spacy.blank("xx")).docs
    assert len(first_mentions([doc] * 3, ["Version"], 2)) == 2
    (versions,) = masked([doc], ["Version"])
    assert entities_of(versions) == [(3, 4, "Version")]
    assert [token.ent_iob_ for token in versions] == ["", "O", "O", "O", "O"]
    assert count_mentions([doc]) == {"Tool": 3, "Version": 1}


def test_shapes_and_surface_reach_the_report(corpora, stock, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "SHAPES", {"drugs": ["LOC"]})
    flags = ["--base", stock, "--encoder", tiny_encoder, "--work", tmp_path / "work"]
    benchmark("shapes", corpora, *flags, "--method", "ruler", "-o", tmp_path / "shapes.json")
    benchmark("surface", *flags, "--kind", "plus", "-o", tmp_path / "surface.json")
    (page := tmp_path / "page.md").write_text("<!-- results: s*.json --><!-- end -->")
    benchmark("report", tmp_path, "--document", page)
    text = page.read_text()
    assert all(part in text for part in ("Suite: shapes", "| LOC (drugs) |", "| plus |"))
    assert "| html |" not in text
