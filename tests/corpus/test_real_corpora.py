"""Published corpora give their published counts."""

import os
from pathlib import Path

import pytest

from spacy_crup.corpus import scan_corpus

DATA = os.environ.get("SPACY_CRUP_DATA")


@pytest.mark.skipif(not DATA, reason="Set SPACY_CRUP_DATA to the folder of the corpora.")
@pytest.mark.parametrize(
    ("name", "texts", "mentions"),
    [
        ("conll2003/test.txt", 3453, 5648),
        ("exports/conll2003_test.iob1", 3453, 5648),
        ("exports/stackoverflow_dev.txt", 4607, 4337),
        ("exports/germeval_dev.tsv", 2200, 2674),
        ("wnut17/test.txt", 1287, 1079),
        ("drugs/drugs_eval.jsonl", 500, 362),
    ],
)
def test_counts(english, name, texts, mentions):
    summary = scan_corpus(Path(DATA, name), english)
    assert (summary.texts, summary.mentions.total()) == (texts, mentions)
