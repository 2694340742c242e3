from unittest.mock import Mock

import torch

from benchmarks.baselines.tagger import Tagger
from benchmarks.cache import sharing_features

TEXTS = [["Alice", "left"], ["Oslo"], ["Alice", "left"]]


def test_a_text_is_encoded_once_for_each_kind_of_encoder(experiment, tmp_path, monkeypatch):
    def features(*changes):
        encoder = Tagger(experiment(*changes).recipe).encoder
        cut = encoder.cut
        monkeypatch.setattr(encoder, "cut", lambda words: encoded.append(words) or cut(words))
        return torch.cat([text.features.float() for text in encoder.forward_frozen(TEXTS)])

    encoded = []
    direct = features()
    encoded.clear()
    for _ in range(2):
        with sharing_features(tmp_path):
            assert torch.allclose(features(), direct, atol=0.01)
            assert features("model.encoder.word_shapes=false").shape != direct.shape
    assert encoded == TEXTS[:2] * 2
    assert torch.equal(features(), direct)


def test_features_come_back_from_disk_unchanged_and_without_pickle(
    experiment, tmp_path, monkeypatch
):
    encoder, runs = Tagger(experiment().recipe).encoder, []
    monkeypatch.setattr("diskcache.core.pickle", Mock(HIGHEST_PROTOCOL=5, spec=[]))
    for folder in (None, tmp_path / "new", tmp_path / "new"):
        with sharing_features(folder):
            runs.append(torch.cat([text.features for text in encoder.forward_frozen(TEXTS)]))
    assert all(torch.equal(run, runs[0]) for run in runs)
