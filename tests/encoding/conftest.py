from functools import cache

import pytest
import torch
import transformers

from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.encoding.transformer import TransformerEncoder
from tests.support.tiny import save_model

SETTINGS = {
    "depths": (0.25, 0.5, 0.75),
    "top_first_piece": False,
    "word_shapes": True,
    "trained_depth": 0.0,
    "train_embeddings": False,
    "window": 48,
    "cache_megabytes": 8,
    "mixed_precision": True,
}


@pytest.fixture(scope="session")
def open_model(tmp_path_factory):
    """Opens a fresh tiny model of a family, and its tokenizer."""

    @cache
    def saved(family):
        folder = tmp_path_factory.mktemp(family)
        model = save_model(folder, family)
        # As initialized, attention is uniform, and a wrong mask or position would hardly show.
        with torch.no_grad():
            for module in model.modules():
                if isinstance(module, torch.nn.Linear):
                    module.weight *= 8
        model.save_pretrained(folder)
        return folder, transformers.AutoTokenizer.from_pretrained(folder)

    def open_model(family="bert"):
        folder, tokenizer = saved(family)
        # On a machine with a GPU, transformers would download kernels.
        return transformers.AutoModel.from_pretrained(folder, use_kernels=False), tokenizer

    return open_model


@pytest.fixture(scope="session")
def make_encoder(open_model):
    def make_encoder(family="bert", **changes):
        return TransformerEncoder(*open_model(family), EncoderSettings(**SETTINGS | changes))

    return make_encoder


@pytest.fixture(scope="session")
def texts():
    """Two of one length, one shorter, one of a single word, and one that needs several windows."""
    return [
        ["Alice", "took", "aspirin", "in", "Paris", "."],
        ["Bruno", "took", "codeine", "in", "Oslo", "."],
        ["we", "gave", "Zed", "some"],
        ["Lagos"],
        ["yesterday", "Chen", "flew", "to", "Kyoto", "and", "back", "."] * 9,
    ]


@pytest.fixture(autouse=True)
def _tiny_layers_are_widened_like_real_ones(monkeypatch):
    monkeypatch.setattr("spacy_crup.encoding.products._FEWEST_WEIGHTS", 0)
