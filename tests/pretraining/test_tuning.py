"""A prior that brings tuned layers for its encoder."""

import math

import pytest
import spacy
import torch
from spacy.vocab import Vocab

import spacy_crup
from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.pipeline.model import EncoderModel
from spacy_crup.pretraining import tuning
from spacy_crup.pretraining.tuning import Targets, typing_loss
from spacy_crup.prior.files import probe, read_prior
from tests.support.tiny import MENTIONS, blank_with, toy_docs, write_columns
from tests.support.training import teach, worst_f1


@pytest.fixture(scope="module")
def tuned_prior(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    data = write_columns(folder / "data.txt", toy_docs(Vocab(), 200, list(MENTIONS)))
    small = {"hidden_width": 32, "embedding_width": 16, "steps": 100, "warm_up_steps": 5}
    settings = small | {"learn_rate": 0.01, "least_gain": 0.0, "tune_encoder": True}
    with pytest.MonkeyPatch.context() as patch:
        # The toy corpus has few wordings, and so gives few steps.
        for name, value in {"_BATCH_WORDS": 1, "_ENCODER_RATE": 0.02, "_WARM_UP_STEPS": 1}.items():
            patch.setattr(tuning, name, value)
        path = folder / "prior.safetensors"
        spacy_crup.train_prior([data], path, encoder=tiny_encoder, lang="xx", settings=settings)
    return path


def pretrained_probe(name):
    (model := EncoderModel(EncoderSettings(name=name))).download("xx")
    return probe(model.encoder)


def probe_of(nlp, name):
    return probe(nlp.get_pipe(name).model.encoder)


def test_the_loss_is_that_of_each_type_against_the_lacking_ones():
    logits = torch.randn(2, 3, 5, generator=torch.Generator().manual_seed(0))
    has, lacks, weights = [[0], [1, 2], [4]], [[1, 2], [0, 4], []], [1.0, 2.0, 1.0]
    masks = (torch.tensor([[k in own for k in range(5)] for own in one]) for one in (has, lacks))
    expected = sum(
        -weight / 4 / len(own) * math.log(odds[kind] / (odds[kind] + odds[others].sum()))
        for tap in logits.exp()
        for odds, own, others, weight in zip(tap, has, lacks, weights, strict=True)
        for kind in own
    )
    loss = typing_loss(logits, Targets(*masks, torch.tensor(weights)))
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_a_component_takes_the_layers_and_keeps_them_without_the_file(
    component, tiny_encoder, tuned_prior, tmp_path
):
    (own := tmp_path / "prior").write_bytes(tuned_prior.read_bytes())
    nlp, options = spacy.blank("xx"), {"encoder": tiny_encoder, "settings": {"prior": str(own)}}
    assert teach(nlp, "PER", component=component, **options).from_prior == ["PER"]
    nlp.to_disk(tmp_path / "saved")
    own.unlink()
    nlp = spacy.load(tmp_path / "saved")
    torch.testing.assert_close(probe_of(nlp, component), read_prior(tuned_prior).probe)
    assert not torch.allclose(probe_of(nlp, component), pretrained_probe(tiny_encoder), atol=0.1)
    assert teach(nlp, "DRUG").from_prior == ["DRUG"]
    assert worst_f1(nlp, "PER DRUG") > 0.9


@pytest.mark.parametrize(
    ("has_prior", "trained_depth"), [(False, 0.0), (True, 0.5)], ids=["no-prior", "trained-layers"]
)
def test_an_encoder_that_no_prior_reads_stays_as_it_was_pretrained(
    tiny_encoder, tuned_prior, has_prior, trained_depth
):
    prior, encoder = str(tuned_prior) if has_prior else None, {"trained_depth": trained_depth}
    nlp = blank_with("crup_ner", tiny_encoder, lang="xx", encoder_settings=encoder, prior=prior)
    nlp.get_pipe("crup_ner").load_encoder()
    torch.testing.assert_close(probe_of(nlp, "crup_ner"), pretrained_probe(tiny_encoder))


def test_a_foreign_corpus_makes_a_multilingual_prior(cli, tiny_encoder, tmp_path):
    data = write_columns(tmp_path / "data.txt", toy_docs(Vocab(), 30, ["PER", "LOC"]))
    command = ("train-prior", data, "--encoder", tiny_encoder, "--steps", 2, "--tune-encoder")
    for name, options in {"own": (), "both": ("--foreign", data)}.items():
        assert cli(*command, *options, "-o", tmp_path / name)[0] == 0
        assert read_prior(tmp_path / name).arguments["is_multilingual"] == bool(options)
