import json

import pytest
import spacy

import spacy_crup
from spacy_crup.nn import head
from spacy_crup.papers.fscil.emissions import ImportedBlock
from spacy_crup.papers.crup.head import Scoring
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.storage import FORMAT_VERSION
from tests.compatibility.freeze import HERE, found_by
from tests.support.tiny import toy_docs

SAVED = sorted(HERE.glob("saved/*/*.json"))
each_saved = pytest.mark.parametrize(
    "expected", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def test_every_format_version_has_saved_pipelines():
    versions = {f"format-{version}" for version in range(1, FORMAT_VERSION + 1)}
    assert {path.parent.name for path in SAVED} == versions


@each_saved
def test_a_released_pipeline_finds_what_it_found(expected):
    wanted = [
        [[text, label, pytest.approx(score, abs=0.02)] for text, label, score in entities]
        for entities in json.loads(expected.read_text())
    ]
    assert any(wanted)
    assert found_by(spacy.load(expected.with_suffix(""))) == wanted


@each_saved
def test_a_released_pipeline_goes_on_learning(expected, tmp_path):
    nlp = spacy.load(expected.with_suffix(""))
    (component,) = learners(nlp)
    labels = component.labels
    spacy_crup.learn(nlp, toy_docs(nlp.vocab, 60, ["DRUG"]), measure=False)
    assert component.labels == (*labels, "DRUG")
    assert spacy_crup.evaluate(nlp, toy_docs(nlp.vocab, 30, ["DRUG"], seed=1)).micro.f1 > 0.8
    nlp.to_disk(tmp_path)
    assert found_by(spacy.load(tmp_path)) == found_by(nlp)


@each_saved
def test_retuning_the_defaults_changes_no_saved_pipeline(expected, monkeypatch):
    before = found_by(spacy.load(expected.with_suffix("")))
    monkeypatch.setattr(head, "VARIANCE_FLOOR", 5.0)
    monkeypatch.setattr(Scoring.__new__, "__defaults__", (9.0,) * len(Scoring._fields))
    for name in ImportedBlock.__init__.__kwdefaults__:
        monkeypatch.setitem(ImportedBlock.__init__.__kwdefaults__, name, 9.0)
    assert Scoring().gain == 9
    assert found_by(spacy.load(expected.with_suffix(""))) == before
