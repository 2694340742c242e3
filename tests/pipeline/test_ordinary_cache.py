import pytest
import spacy
import torch
from huggingface_hub import constants

import spacy_crup
from spacy_crup.encoding import hub
from spacy_crup.encoding.transformer import TransformerEncoder
from spacy_crup.pipeline.ordinary import ordinary_golds
from spacy_crup.words import read_words
from spacy_crup.workflow.compare.ordinary import ordinary_docs
from tests.support.tiny import toy_docs

pytestmark = pytest.mark.usefixtures("brief_ordinary_text")


@pytest.fixture
def folder(tiny_encoder, tmp_path, monkeypatch):
    """Where the features go, with the tiny encoder as one of the named ones."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setitem(hub.PINNED, tiny_encoder, hub.PINNED[hub.DEFAULT_ENCODER])
    return tmp_path / "spacy-crup"


def learned(encoder, count=12, **options):
    nlp = spacy.blank("en")
    nlp.add_pipe("linear_ner", config={"prior": f"{encoder}/prior.safetensors"})
    spacy_crup.learn(nlp, toy_docs(nlp.vocab, count, ["DRUG"]), encoder=encoder, **options)
    return nlp.get_pipe("linear_ner")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_second_call_encodes_no_shipped_text_and_learns_the_same(
    tiny_encoder, folder, monkeypatch
):
    first, files = learned(tiny_encoder).head.posterior.weights, contents(folder)
    run, encoded = TransformerEncoder._run_frozen, []

    def watched(encoder, texts):
        encoded.extend(map(tuple, texts))
        return run(encoder, texts)

    monkeypatch.setattr(TransformerEncoder, "_run_frozen", watched)
    assert torch.equal(learned(tiny_encoder).head.posterior.weights, first)
    short = {tuple(gold.words) for gold in ordinary_golds("en") if len(gold.words) <= 10}
    reported = {tuple(read_words(doc).texts) for doc in ordinary_docs(spacy.blank("en"))}
    assert encoded
    assert (short | reported).isdisjoint(encoded)

    learned(tiny_encoder, count=20, text=[spacy.blank("en")("Zebras take quinine.")] * 3)
    assert contents(folder) == files


def test_a_damaged_file_is_made_anew(tiny_encoder, folder):
    learned(tiny_encoder, measure=False)
    files = contents(folder)
    for name, data in files.items():
        (folder / name).write_bytes(data[:100])
    learned(tiny_encoder, measure=False)
    assert contents(folder) == files


def test_a_folder_that_cannot_be_made_is_done_without(tiny_encoder, folder):
    folder.write_text("not a folder")
    assert learned(tiny_encoder, measure=False).labels == ("DRUG",)


def test_other_weights_under_the_same_name_get_a_file_of_their_own(tiny_encoder, folder):
    component = learned(tiny_encoder, measure=False)
    model, nlp = component.model.encoder_model, component.nlp
    name, weight = next(iter(model.layers[0].transformer.state_dict().items()))
    model.replace_weights({name: weight.index_fill(0, torch.tensor(1), 0.5)})
    spacy_crup.learn(nlp, toy_docs(nlp.vocab, 12, ["LOC"]), measure=False)
    assert len(contents(folder)) == 2
