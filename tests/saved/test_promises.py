import json
from dataclasses import astuple

import pytest
import spacy
from thinc.api import Adam

import spacy_crup
from spacy_crup.linear import head as linear_head
from spacy_crup.papers.crup.head import Scoring
from spacy_crup.papers.fscil.emissions import ImportedBlock
from spacy_crup.papers.training import head
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.storage import FORMAT_VERSION
from spacy_crup.workflow.learn.task_labels import known_labels
from tests.saved.freeze import HERE, found_by
from tests.support.tiny import toy_docs
from tests.support.training import contents, marked, predictions, update, worst_f1

SAVED = sorted(HERE.glob("pipelines/*/*.json"))
pytestmark = pytest.mark.filterwarnings("ignore:.*no longer a setting")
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
def test_retuning_the_defaults_changes_no_saved_pipeline(expected, monkeypatch):
    before = found_by(spacy.load(expected.with_suffix("")))
    monkeypatch.setattr(head, "VARIANCE_FLOOR", 5.0)
    for numbers in (Scoring, linear_head.Scoring, linear_head.FormScoring):
        monkeypatch.setattr(numbers.__new__, "__defaults__", (9.0,) * len(numbers._fields))
    for name in ImportedBlock.__init__.__kwdefaults__:
        monkeypatch.setitem(ImportedBlock.__init__.__kwdefaults__, name, 9.0)
    assert Scoring().gain == 9
    assert found_by(spacy.load(expected.with_suffix(""))) == before


@each_saved
@pytest.mark.parametrize("texts", [12, 60], ids=["few-shot", "ample"])
def test_a_released_pipeline_goes_on_learning(expected, texts, tmp_path):
    nlp = spacy.load(expected.with_suffix(""))
    labels = known_labels(nlp)
    spacy_crup.learn(nlp, toy_docs(nlp.vocab, texts, ["DRUG"]), measure=False)
    assert set(known_labels(nlp)) == {*labels, "DRUG"}
    assert worst_f1(nlp, "DRUG") > 0.8
    nlp.to_disk(tmp_path)
    assert found_by(spacy.load(tmp_path)) == found_by(nlp)


@each_saved
def test_a_released_pipeline_goes_on_by_update(expected):
    nlp = spacy.load(expected.with_suffix(""))
    component = learners(nlp)[-1]
    component.add_label("DRUG")
    # The imported classifiers are random, and so unsure a teacher slows its student down.
    texts = 1600 if expected.stem == "imported" else 200
    with nlp.select_pipes(enable=component.name):
        update(nlp, "DRUG", Adam(0.004), texts=texts)
    assert worst_f1(nlp, "DRUG") > 0.8


def released(name, **options):
    return spacy.load(HERE / "pipelines" / "format-3" / name, **options)


@pytest.mark.parametrize("name", ["from_prior", "optimized_prior", "corrected"])
def test_a_component_whose_labels_were_all_solved_becomes_a_linear_ner(name):
    nlp = released(name)
    before, history = predictions(nlp), spacy_crup.list_labels(nlp)
    report = spacy_crup.learn(nlp, [marked(nlp.vocab, "Zyxqwvut/NONCE")], measure=False)
    assert (report.component, report.converted_from) == ("linear_ner", "fscil_crf_ner")
    assert len(learners(nlp)) == 1
    assert nlp.get_pipe_meta("linear_ner").factory == "linear_ner"
    assert [one[3:] for one in map(astuple, spacy_crup.list_labels(nlp))][:-1] == [
        astuple(one)[3:] for one in history
    ]
    # The labels are now decoded apart, so only their confidences may differ.
    spacy_crup.remove_labels(nlp, ["NONCE"])
    assert [[one[:3] for one in own] for own in predictions(nlp)] == [
        [one[:3] for one in own] for own in before
    ]


@pytest.mark.parametrize("name", ["from_prior", "blended"])
def test_a_released_pipeline_is_saved_without_what_gave_its_words_away(name, tmp_path):
    old = HERE / "pipelines" / "format-3" / name
    spacy.load(old).to_disk(tmp_path)
    before, after = (b"".join(contents(folder).values()) for folder in (old, tmp_path))
    assert b'.curvature"' in before and b'.curvature"' not in after
    head = learners(spacy.load(tmp_path))[-1].head
    assert head.linear.information.any()
    assert name != "blended" or not head.feature_means.vectors[0].any()


def test_a_conversion_that_fails_is_taken_back():
    def interrupt(*progress):
        raise KeyboardInterrupt

    nlp = released("from_prior")
    before, config = found_by(nlp), nlp.config["components"]
    with pytest.raises(KeyboardInterrupt):
        spacy_crup.learn(nlp, toy_docs(nlp.vocab, 10, ["DRUG"]), on_progress=interrupt)
    assert (found_by(nlp), nlp.config["components"]) == (before, config)


def test_a_saved_correction_is_not_trained_by_gradient_steps():
    nlp = released("corrected")
    with pytest.raises(spacy_crup.CrupError, match="only revises other entities for LOC"):
        spacy_crup.learn(nlp, toy_docs(nlp.vocab, 10, ["LOC"]), component="fscil_crf_ner")


def test_a_blended_label_can_be_trained_again():
    nlp = released("blended")
    spacy_crup.learn(nlp, toy_docs(nlp.vocab, 60, ["LOC"]), measure=False)
    shares = nlp.get_pipe("crup_ner").head.network_shares
    assert shares[0] < shares[1] == 1
    assert worst_f1(nlp, "PER LOC") > 0.9


def test_a_retired_setting_is_not_ignored_in_silence():
    with pytest.warns(UserWarning, match="recall_offset = 3 has no effect"):
        released("from_prior", config={"components.fscil_crf_ner.recall_offset": 3})
