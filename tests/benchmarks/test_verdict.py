import json

import pytest
import spacy

from benchmarks.dataset import count_mentions
from benchmarks.protocols import verdict
from benchmarks.protocols.verdict.lessons import Lesson, read_lessons
from benchmarks.reporting.tables import tables_of
from tests.benchmarks.conftest import benchmark
from tests.support.tiny import toy_docs


@pytest.mark.parametrize("split", ["dev", "test"])
def test_each_split_has_sixty_lessons_in_several_languages_and_half_have_dev_data(split):
    lessons = read_lessons(split)
    assert len(set(lessons)) == len(lessons) >= 60
    assert 2 * sum(one.given == "dev" for one in lessons) == len(lessons)
    assert len({one.lang for one in lessons}) >= 4


def test_wrong_files_are_wrong_in_their_own_way():
    pool = toy_docs(spacy.blank("xx").vocab, 200, ["PER", "DRUG"])
    gold = {doc.text: {(e.start, e.end) for e in doc.ents if e.label_ == "DRUG"} for doc in pool}

    def examples(kind):
        docs = Lesson("toy", "en", kind, "DRUG", "PER", "dev").examples(iter(pool), bool)
        right = {(e.start, e.end) in gold[doc.text] for doc in docs for e in doc.ents}
        return dict(count_mentions(docs)), right

    assert examples("natural") == ({"DRUG": 50}, {True})
    assert examples("shifted") == ({"DRUG": 15}, {False})
    assert examples("misnamed") == ({"OTHER_DRUG": 15}, {True})
    assert examples("mixed") == ({"PER": 50}, {True})
    assert 5 < examples("sparse")[0]["DRUG"] < 30


def test_the_command_finds_what_lessons_truly_cost(corpora, tiny_encoder, tmp_path, monkeypatch):
    lessons = [
        Lesson("drugs", "en", "picked", "DRUG", None, "nothing"),
        Lesson("drugs", "en", "misnamed", "PER", "PER", "nothing"),
    ]
    monkeypatch.setattr(verdict, "read_lessons", lambda split: lessons)
    monkeypatch.setattr("benchmarks.protocols.verdict.lessons.NATURAL_MENTIONS", 15)
    options = ["--base", "blank:en", "--encoder", tiny_encoder, "--work", tmp_path]
    benchmark("verdict", corpora, "--part", "lessons", *options, "-o", tmp_path / "result.json")
    good, harmful = json.loads((tmp_path / "result.json").read_text())["lessons"]
    assert (good["cost"], harmful["hit"], harmful["status"]) == (0, "PER", "damaged")
    assert harmful["cost"] > 0.05


def test_the_tables_count_verdicts_and_coverage():
    lessons = [(0.0, "safe"), (0.01, "damaged"), (0.06, "draft")]
    result = dict.fromkeys(["protocol", "corpus", "split", "method"], "verdict") | {
        "lessons": [{"cost": cost, "status": status} for cost, status in lessons],
        "estimates": [{"f1": f1, "estimate": 0.6, "interval": [0.5, 0.7]} for f1 in (0.56, 0.8)],
    }
    verdicts, estimates = (table.rows for table in tables_of(result))
    assert [row[1:] for row in verdicts] == [["2", "1", "0", "1"], ["1", "0", "1", "0"]]
    assert estimates == [["natural-50", "2", "68.0", "60.0", "12.0", "20.0", "50%"]]
