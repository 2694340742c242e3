"""Training and prediction on a GPU, and the result on a CPU."""

import pytest
import spacy
import torch
from thinc.util import has_cupy_gpu

import spacy_crup
from spacy_crup.papers.training import checkpoints
from spacy_crup.workflow.load import use_gpu
from tests.support.tiny import entities, save_model, toy_docs, write_columns
from tests.support.training import ALL_ENTITIES, QUICK, SENTENCE, teach, worst_f1

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() and has_cupy_gpu), reason="Needs CUDA and CuPy."
)


@pytest.fixture
def gpu():
    use_gpu(0)
    yield
    spacy.require_cpu()


@pytest.fixture
def on_gpu(trained_folder, gpu):
    """The pipeline that was trained on the CPU."""
    return spacy.load(trained_folder)


@pytest.mark.parametrize("trained_depth", [0.0, 0.5])
def test_a_pipeline_learns_on_the_gpu_and_loads_on_the_cpu(
    on_gpu, component, trained_depth, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints, "_INTERVAL_SECONDS", 0)
    settings = {"model": {"encoder": {"trained_depth": trained_depth}}}
    if component == "linear_ner" and trained_depth:
        pytest.skip("linear_ner never trains its encoder.")
    if component == "fscil_crf_ner":
        settings["protect_old_labels"] = not trained_depth
    options = {"settings": settings, "measure": True, "checkpoints": tmp_path / "checkpoints"}
    teach(on_gpu, "DRUG", component=component, **options)
    assert on_gpu.get_pipe(component).model.encoder.device.type == "cuda"
    assert worst_f1(on_gpu, "PER LOC DRUG") > 0.85

    on_gpu.to_disk(tmp_path / "model")
    spacy.require_cpu()
    on_cpu = spacy.load(tmp_path / "model")
    assert on_cpu.get_pipe(component).model.encoder.device.type == "cpu"
    assert entities(on_cpu(SENTENCE)) == ALL_ENTITIES


def test_a_classifier_is_imported_onto_the_gpu_and_learns(gpu, tmp_path):
    save_model(tmp_path, tags=["O", "B-PER"], word_scale=10)
    nlp = spacy_crup.import_classifier(tmp_path, lang="xx")
    teach(nlp, "DRUG", schedule={**QUICK, "learn_rate": 0.01})
    assert nlp.get_pipe("fscil_crf_ner").head.taught.is_cuda
    assert worst_f1(nlp, "DRUG") > 0.8


def test_a_prior_that_was_tuned_on_the_gpu_works_on_the_cpu(tiny_encoder, gpu, tmp_path):
    nlp, prior = spacy.blank("xx"), tmp_path / "prior.safetensors"
    data = write_columns(tmp_path / "data.txt", toy_docs(nlp.vocab, 200, ["PER", "LOC", "DRUG"]))
    settings = {"hidden_width": 32, "steps": 60, "least_gain": 0.0, "tune_encoder": True}
    spacy_crup.train_prior([data], prior, encoder=tiny_encoder, lang="xx", settings=settings)
    spacy.require_cpu()
    report = teach(nlp, "DRUG", encoder=tiny_encoder, settings={"prior": str(prior)})
    assert report.from_prior == ["DRUG"]
    assert worst_f1(nlp, "DRUG") > 0.8
