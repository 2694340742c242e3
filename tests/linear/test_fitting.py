"""A prior on entities: training one, starting from one, and adding to a label in calls."""

import shutil

import pytest
import spacy
import torch
from spacy.util import minibatch
from spacy.vocab import Vocab

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.linear import incremental
from tests.support.tiny import (
    blank_with,
    entities,
    save_model,
    toy_docs,
    toy_examples,
    write_columns,
)
from tests.support.training import (
    ALL_ENTITIES,
    SENTENCE,
    contents,
    marked,
    predictions,
    teach,
    worst_f1,
)


@pytest.fixture
def learn(tiny_encoder, prior):
    def run(nlp, docs, text=None, labels=None, **settings):
        config = {"components": {"linear_ner": {"prior": prior} | settings}}
        return spacy_crup.learn(
            nlp, docs, text=text, labels=labels, encoder=tiny_encoder, config=config, measure=False
        )

    return run


def weights(nlp):
    return nlp.get_pipe("linear_ner").head.posterior.weights


def test_two_mentions_are_enough_only_with_the_prior(learn):
    scores = []
    for settings in ({}, {"prior": None}):
        nlp = spacy.blank("xx")
        texts = ["we gave Chen some codeine/DRUG today .", "Alice took insulin/DRUG in Oslo ."]
        report = learn(nlp, [marked(nlp.vocab, text) for text in texts], **settings)
        assert report.from_prior == ["DRUG"] * (not settings)
        scores.append(worst_f1(nlp, "DRUG"))
    assert scores[0] > 0.8 > scores[1]


def test_a_saved_pipeline_holds_its_own_copy_and_no_training_text(learn, prior, tmp_path):
    nlp, copy = spacy.blank("xx"), shutil.copy(prior, tmp_path / "copy.safetensors")
    docs = [*toy_docs(Vocab(), 20, ["PER"]), marked(Vocab(), "Zyxqwvut/PER flew .")]
    learn(nlp, docs, prior=str(copy))
    nlp.to_disk(tmp_path / "model")
    assert not any(b"Zyxqwvut" in data for data in contents(tmp_path / "model").values())
    copy.unlink()
    loaded = spacy.load(tmp_path / "model")
    assert predictions(loaded) == predictions(nlp)
    report = teach(loaded, "LOC DRUG", schedule={})
    assert report.from_prior == ["DRUG", "LOC"]
    assert entities(loaded(SENTENCE)) == ALL_ENTITIES


def test_calls_come_close_to_one(learn):
    distances = torch.zeros(2)
    for seed in range(4):
        docs = toy_docs(Vocab(), 40, ["DRUG"], seed)
        at_once, in_calls, last_only = (spacy.blank("xx") for _ in range(3))
        learn(at_once, docs)
        learn(last_only, docs[30:])
        for part in minibatch(docs, 10):
            learn(in_calls, part)
        for place, nlp in enumerate((in_calls, last_only)):
            distances[place] += torch.dist(weights(at_once), weights(nlp))
    assert distances[0] < distances[1] / 2


def test_a_stream_learns_each_batch_as_it_comes(tiny_encoder, prior):
    nlp = blank_with("linear_ner", tiny_encoder, lang="xx", prior=prior)
    optimizer = nlp.initialize(lambda: toy_examples(nlp, 1, []))
    for label in ("PER", "DRUG"):
        for example in toy_examples(nlp, 12, [label]):
            nlp.update([example], sgd=optimizer)
    assert worst_f1(nlp, "PER DRUG") > 0.9


def test_more_words_than_one_fit_holds_are_all_learned(learn, monkeypatch):
    monkeypatch.setattr(incremental, "_FIT_WORDS", 100)
    nlp = spacy.blank("xx")
    learn(nlp, docs := toy_docs(Vocab(), 60, ["DRUG"]))
    posterior = nlp.get_pipe("linear_ner").head.posterior
    assert posterior.mention_counts.tolist() == [
        sum(len(doc.ents) for doc in {d.text: d for d in docs}.values())
    ]
    assert worst_f1(nlp, "DRUG") > 0.9


@pytest.mark.parametrize("settings", [{}, {"prior": None}], ids=["prior", "no-prior"])
def test_the_mentions_in_raw_text_are_not_taken_for_negatives(learn, settings):
    with_text, docs = spacy.blank("xx"), toy_docs(Vocab(), 40, ["DRUG"])
    learn(with_text, docs, text=toy_docs(Vocab(), 400, [], seed=5), **settings)
    assert worst_f1(with_text, "DRUG") > 0.9


def test_a_prior_for_another_encoder_is_refused_and_the_shipped_one_skipped(prior, tmp_path):
    save_model(tmp_path / "other", "roberta")
    (tmp_path / "junk").write_text("no tensors")
    nlp, options = spacy.blank("xx"), {"encoder": str(tmp_path / "other")}
    for path, message in (
        (prior, "trained for another encoder"),
        (tmp_path / "junk", "is not a prior"),
        (tmp_path / "absent", "Cannot read the prior"),
    ):
        with pytest.raises(CrupError, match=message):
            teach(nlp, "PER", component="linear_ner", settings={"prior": str(path)}, **options)
        assert not nlp.pipe_names
    assert teach(nlp, "PER", **options).from_prior == []


def test_the_command_writes_a_prior_and_refuses_bad_input(cli, tiny_encoder, tmp_path):
    data = write_columns(tmp_path / "data.txt", toy_docs(Vocab(), 30, ["PER", "LOC"]))
    command = ("train-prior", data, "--encoder", tiny_encoder, "--steps", 2, "-o", tmp_path / "p")
    status, _, errors = cli(*command, "--wordnet", tmp_path)
    assert status == 1 and "has no data.noun" in errors
    assert cli(*command)[0] == 0 and (tmp_path / "p").stat().st_size
    status, _, errors = cli(*command)
    assert status == 1 and "already exists" in errors


def test_the_recall_offset_rises_with_the_other_words_and_falls_as_mentions_add_up(learn):
    nlp, offsets = spacy.blank("xx"), []
    for text in ("Chen took aspirin/DRUG .", "we gave some " * 20, "codeine/DRUG , " * 99):
        learn(nlp, [marked(nlp.vocab, text)], labels=["DRUG"])
        offsets += nlp.get_pipe("linear_ner").head.posterior.recall_offsets.tolist()
    assert offsets == pytest.approx([0.5**0.3, 3**0.3, 0.5])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"learn": {"epochs": 3}}, r"\[learn\] epochs is for gradient steps"),
        ({"components": {"linear_ner": {"model": {"encoder": {"trained_depth": 0.5}}}}}, "never"),
    ],
)
def test_what_only_gradient_steps_would_read_is_refused(tiny_encoder, config, message):
    nlp = spacy.blank("xx")
    with pytest.raises(CrupError, match=message):
        spacy_crup.learn(nlp, toy_docs(nlp.vocab, 5, ["PER"]), encoder=tiny_encoder, config=config)
    assert not nlp.pipe_names
