"""Loading a pipeline or a model touches nothing outside its folder, and runs none of its code."""

import json
import os
import shutil
import zlib

import numpy
import pytest
import spacy
import srsly
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.encoding.int8.runtime import INPUT, Runtime
from tests.support.tiny import save_model
from tests.support.training import predictions, teach

CODE = "open({!r}, 'w').close()\nfrom transformers import BertConfig, BertTokenizer"


@pytest.fixture
def folder(trained_folders, tmp_path):
    return shutil.copytree(trained_folders["linear_ner"], tmp_path / "pipeline")


def tamper(component, edit):
    """Change the saved Hugging Face model, and make any checksum fit."""
    model = srsly.read_msgpack(component / "model")
    shims = next(filter(None, reversed(model["shims"])))
    edit(saved := srsly.msgpack_loads(shims[0]))
    shims[0] = srsly.msgpack_dumps(saved)
    srsly.write_msgpack(component / "model", model)
    checksum = {"model_checksum": zlib.crc32((component / "model").read_bytes())}
    (component / "cfg").write_text(json.dumps(srsly.read_json(component / "cfg") | checksum))


def reaching_for(outside):
    def edit(saved):
        files = saved["tokenizer"]
        settings = json.loads(files["tokenizer_config.json"])
        settings["auto_map"] = {"AutoTokenizer": ["own.BertTokenizer", None]}
        files["tokenizer_config.json"] = json.dumps(settings).encode()
        files[str(outside / "written")] = b"text"
        files["own.py"] = CODE.format(str(outside / "ran")).encode()
        files["kwargs"] = {"trust_remote_code": True, "tokenizer_file": str(outside / "read")}
        saved["config"]["attn_implementation"] = "unknown"

    outside.mkdir()
    return edit


def test_our_component_uses_only_its_own_tokenizer_and_weights(folder, tmp_path):
    expected = predictions(spacy.load(folder))
    tamper(folder / "linear_ner", reaching_for(outside := tmp_path / "outside"))
    assert predictions(spacy.load(folder)) == expected
    assert not any(outside.iterdir())


def test_so_does_a_base_s_transformer(tiny_encoder, tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("transformer", config={"model": {"name": tiny_encoder}})
    nlp.initialize()
    nlp.to_disk(folder := tmp_path / "base")
    tamper(folder / "transformer", reaching_for(outside := tmp_path / "outside"))
    before, after = (one("Alice took codeine")._.trf_data for one in (nlp, spacy_crup.load(folder)))
    assert numpy.allclose(before.tensors[0], after.tensors[0], atol=1e-3)
    assert not any(outside.iterdir())


def renamed(config):
    config["nlp"]["pipeline"] = ["/outside"]
    config["components"] = {"/outside": config["components"]["linear_ner"]}


REACHES = {
    "name": renamed,
    "source": lambda config: config["components"].update(linear_ner={"source": "other"}),
    "@readers": lambda config: config["components"]["linear_ner"].update(
        thresholds={"@readers": "srsly.read_json.v1", "path": "other.json"}
    ),
    "extend_base": lambda config: config["nlp"].update(
        after_creation={"@callbacks": "spacy_crup.extend_base.v1", "base": "other"}
    ),
}


@pytest.mark.parametrize("reach", REACHES)
def test_a_config_that_names_other_files_is_refused(reach, folder):
    REACHES[reach](config := spacy.util.load_config(folder / "config.cfg"))
    config.to_disk(folder / "config.cfg")
    with pytest.raises(CrupError, match=f"config.cfg reaches outside.*{reach}"):
        spacy_crup.load(folder)


def test_a_link_is_followed_only_into_the_hub_s_cache(folder, tmp_path):
    repository = tmp_path / "repository"
    (repository / "blobs").mkdir(parents=True)
    (folder / "tokenizer").symlink_to((folder / "tokenizer").rename(repository / "blobs" / "1"))
    with pytest.raises(CrupError, match="tokenizer is a link"):
        spacy_crup.load(folder)
    spacy_crup.load(shutil.copytree(folder, repository / "snapshots" / "2", symlinks=True))


def test_an_int8_graph_reads_no_file_and_sends_no_telemetry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    (tmp_path / "private").write_bytes(bytes(8000))
    weight = numpy_helper.from_array(numpy.zeros(1000, dtype="int64"), "weight")
    set_external_data(weight, "private")
    weight.ClearField("raw_data")
    ends = ([helper.make_tensor_value_info(one, TensorProto.INT64, [1])] for one in (INPUT, "out"))
    node = helper.make_node("Gather", ["weight", INPUT], ["out"])
    graph = helper.make_graph([node], "graph", *ends, [weight])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    with pytest.raises(CrupError, match="private"):
        Runtime(model.SerializeToString())
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("as_base", [False, True])
def test_a_model_that_needs_its_own_code_is_refused_unasked(as_base, tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "yes")
    save_model(tmp_path, tags=["O", "B-PER", "I-PER"])
    custom = {"model_type": "own", "auto_map": {"AutoConfig": "own.BertConfig"}}
    srsly.write_json(tmp_path / "config.json", srsly.read_json(tmp_path / "config.json") | custom)
    (tmp_path / "own.py").write_text(CODE.format(str(tmp_path / "ran")))
    with pytest.raises(CrupError, match="code of its own"):
        teach(spacy_crup.load(tmp_path if as_base else "blank:xx"), "PER", encoder=str(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", ["meta.json", "config.cfg", "tokenizer", "vocab/strings.json", "vocab/vectors"]
)
def test_a_file_that_is_cut_short_is_named(name, folder):
    data = (folder / name).read_bytes()
    (folder / name).write_bytes(data[: len(data) // 4])
    with pytest.raises(CrupError) as caught:
        spacy_crup.load(folder)
    assert str(folder / name) in str(caught.value)
