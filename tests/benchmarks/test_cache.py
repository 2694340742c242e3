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
