"""Checkpoints that are incomplete, unusual, or easy to save wrongly."""

import os
import shutil

import pytest
import safetensors.torch
import spacy
import torch
from huggingface_hub import constants
from transformers import AutoModel

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.encoding import hub
from spacy_crup.encoding.pretrained import Checkpoint
from spacy_crup.papers.fscil.importing import parse_tags
from spacy_crup.pipeline import model
from tests.support.tiny import save_model
from tests.support.training import TOKEN, teach

TAGS = ["O", "B-PER", "I-PER"]


def drop_weights(folder, part):
    path = folder / "model.safetensors"
    weights = safetensors.torch.load_file(path)
    kept = {name: tensor.clone() for name, tensor in weights.items() if part not in name}
    assert len(kept) < len(weights)
    safetensors.torch.save_file(kept, path, metadata={"format": "pt"})


def learn_on(encoder):
    return teach(spacy.blank("xx"), "PER", encoder=str(encoder), schedule=TOKEN)


@pytest.mark.parametrize("use", [learn_on, spacy_crup.load])
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "deberta-v2"])
def test_a_folder_without_tokenizer_files_is_refused(family, use, tmp_path):
    save_model(tmp_path, family, tags=TAGS)
    for path in tmp_path.iterdir():
        if path.name not in ("config.json", "model.safetensors"):
            path.unlink()
    with pytest.raises(CrupError, match="has no tokenizer"):
        use(tmp_path)


@pytest.mark.parametrize(
    ("use", "part"),
    [(learn_on, "layer.1."), (spacy_crup.load, "layer.1."), (spacy_crup.load, "classifier")],
)
def test_missing_weights_are_refused_and_not_made_up(use, part, tmp_path):
    save_model(tmp_path, tags=TAGS)
    drop_weights(tmp_path, part)
    with pytest.raises(CrupError, match=f"lacks .*{part}"):
        use(tmp_path)


def test_the_pooler_is_never_read_and_may_be_missing(tmp_path):
    save_model(tmp_path)
    drop_weights(tmp_path, "pooler")
    assert learn_on(tmp_path).training_steps


def test_a_tiny_epsilon_survives_saving_again_and_again(trained, component):
    ner = trained.get_pipe(component)
    transformer = ner.from_bytes(ner.to_bytes()).model.encoder.lower.transformer
    norms = (module for module in transformer.modules() if isinstance(module, torch.nn.LayerNorm))
    assert {norm.eps for norm in norms} == {transformer.config.layer_norm_eps} == {1e-12}


def test_a_device_without_double_precision_is_refused(trained, monkeypatch):
    monkeypatch.setattr(model, "get_torch_default_device", lambda: torch.device("mps"))
    with pytest.raises(CrupError, match="require_cpu"):
        trained("Alice")


@pytest.mark.parametrize(
    ("names", "labels", "roles"),
    [
        ("O PER-B PER-I LOC_B LOC_I", "PER LOC", [0, 1, 2, 3, 4]),
        ("B-PER M-PER E-PER S-PER O", "PER", [1, 2, 2, 1, 0]),
        ("O PER-B PER-M PER-E PER-S", "PER", [0, 1, 2, 2, 1]),
        ("[PAD] O B-PER I-PER X [CLS] [SEP] <pad> PAD", "PER", [0, 0, 1, 2, 0, 0, 0, 0, 0]),
        ("O B-TYPE-B I-TYPE-B B-X", "TYPE-B X", [0, 1, 2, 3]),
        ("O X VITAMIN-B M-PROTEIN", "X VITAMIN-B M-PROTEIN", [0, 2, 4, 6]),
    ],
)
def test_class_names_in_any_scheme(names, labels, roles):
    assert parse_tags("model", names.split(), None) == (labels.split(), roles)


def test_no_layer_is_swapped_for_a_kernel_from_the_hub(tiny_encoder):
    assert not Checkpoint(tiny_encoder).model(AutoModel).use_kernels


def test_learning_on_the_cpu_starts_no_gpu(tiny_encoder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda *_: pytest.fail("A GPU was started."))
    learn_on(tiny_encoder)


@pytest.mark.parametrize("name", ["models/encodr", "./encodr", "other/models/encoder"])
def test_a_mistyped_folder_is_not_looked_for_on_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_: pytest.fail("The hub was asked."))
    (tmp_path / "models").mkdir()
    for use in (learn_on, spacy_crup.load):
        with pytest.raises(CrupError, match="There is no model"):
            use(name)


def test_a_hub_model_is_fetched_privately_and_recorded(tiny_encoder, tmp_path, monkeypatch):
    repository, revision = tmp_path / "models--owner--tiny", "a" * 40
    snapshot = shutil.copytree(tiny_encoder, repository / "snapshots" / revision)
    (snapshot / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    (snapshot / "LICENSE").write_text("Not for sale.")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(revision)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    load, seen = AutoModel.from_pretrained, []

    def watch(name, **options):
        conversion = os.environ["DISABLE_SAFETENSORS_CONVERSION"]
        seen.append((options["revision"], constants.HF_HUB_DISABLE_TELEMETRY, conversion))
        return load(name, **options)

    monkeypatch.setattr(AutoModel, "from_pretrained", watch)
    teach(nlp := spacy.blank("xx"), "PER", encoder="owner/tiny")
    assert seen == [(revision, True, "1")]
    nlp.to_disk(tmp_path / "saved")
    assert nlp.meta["license"] == "CC-BY-NC-4.0"
    assert nlp.meta["sources"][0]["revision"] == revision
    assert "Not for sale." in (tmp_path / "saved" / "LICENSES_SOURCES").read_text()
