from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close

from spacy_crup.encoding.stack import find_layers
from spacy_crup.errors import CrupError

TRAINABLE = [
    *("bert", "distilbert", "roberta", "xlm-roberta", "electra"),
    *("deberta-v2", "mpnet", "modernbert"),
]
FAMILIES = [*TRAINABLE, "albert"]
EVERY_STATE = {"depths": (0.0, 0.25, 0.5, 0.75, 1.0), "top_first_piece": True}
CLOSE = {"atol": 1e-4, "rtol": 1e-4}


def features(encoder, texts):
    return encoder.forward_trained(encoder.forward_frozen(texts), encoder.upper)


@torch.no_grad()
def own_states(model, encoder, words):
    """The model's own hidden states, one unpadded window at a time, pooled word by word."""
    rows = []
    for window in encoder.cut(words):
        output = model(input_ids=torch.tensor(window.pieces)[None], output_hidden_states=True)
        states = torch.cat(output.hidden_states[::-1], dim=2)[0]
        for first, size in zip(window.first_pieces, window.word_sizes, strict=True):
            mean = states[first : first + size].mean(dim=0)
            rows.append(torch.cat([output.last_hidden_state[0, first], mean]))
    return torch.stack(rows)


@pytest.mark.parametrize("family", FAMILIES)
def test_taps_equal_the_models_own_hidden_states(make_encoder, open_model, texts, family):
    encoder = make_encoder(family, word_shapes=False, **EVERY_STATE)
    model, _ = open_model(family)
    expected = torch.cat([own_states(model, encoder, words) for words in texts])
    assert_close(features(encoder, texts), expected, **CLOSE)


@pytest.mark.parametrize("family", TRAINABLE)
def test_a_split_at_any_boundary_equals_the_whole(make_encoder, texts, family):
    whole = features(make_encoder(family, **EVERY_STATE), texts)
    for trained_depth in (0.25, 0.5, 0.75, 1.0):
        split = make_encoder(family, trained_depth=trained_depth, **EVERY_STATE)
        assert_close(features(split, texts), whole, **CLOSE)


@pytest.mark.parametrize("trained_depth", [0.0, 0.5])
def test_features_do_not_depend_on_the_batch_or_the_thread(make_encoder, texts, trained_depth):
    encoder = make_encoder(trained_depth=trained_depth)
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda words: features(encoder, [words]), texts))
    assert_close(torch.cat(alone), features(encoder, texts), **CLOSE)


def test_layers_above_the_highest_tap_are_not_run(make_encoder, texts):
    encoder = make_encoder(depths=(0.25, 0.5))
    ran = set()
    for index, layer in enumerate(find_layers(encoder.lower.transformer)):
        layer.output.register_forward_hook(lambda *_, index=index: ran.add(index))
    encoder.forward_frozen(texts)
    assert ran == {0, 1}


def test_only_layers_between_the_boundary_and_the_highest_tap_learn(make_encoder, texts):
    encoder = make_encoder(trained_depth=0.67)
    features(encoder, texts).square().sum().backward()
    moved = [name for name, weight in encoder.lower.named_parameters() if weight.grad is not None]
    assert {name.split(".")[3] for name in moved} == {"1", "2"}


def test_a_snapshot_stays_as_the_layers_were(make_encoder, texts):
    encoder = make_encoder(trained_depth=0.5)
    frozen, snapshot = encoder.forward_frozen(texts), encoder.snapshot()
    before = encoder.forward_trained(frozen, encoder.upper).detach()
    for weight in filter(lambda weight: weight.requires_grad, encoder.upper.parameters()):
        weight.data += 0.1
    assert_close(encoder.forward_trained(frozen, snapshot), before, **CLOSE)
    assert not torch.allclose(encoder.forward_trained(frozen, encoder.upper), before, **CLOSE)


@pytest.mark.parametrize(("family", "longest"), [("bert", 66), ("roberta", 64)])
def test_windows_never_outgrow_the_positions(make_encoder, family, longest):
    encoder = make_encoder(family, window=512)
    words = ["took"] * 200
    assert max(len(window.pieces) for window in encoder.cut(words)) == longest
    assert features(encoder, [words]).shape == (200, encoder.width)


def test_odd_words_get_one_finite_row_each(make_encoder):
    encoder = make_encoder("roberta")
    words = ["</s>", "<pad>", "\ud83d", "\u200b", "x" * 5000, "y" * 5000, "😀", "a\0b"]
    (text,) = encoder.forward_frozen([words], use_cache=True)
    assert text.features.shape == (len(words), encoder.width)
    assert text.features.isfinite().all()


def test_shared_layers_cannot_be_trained(make_encoder):
    with pytest.raises(CrupError, match="share weights"):
        make_encoder("albert", trained_depth=0.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"depths": (1.5,)}, "depths.0 is 1.5"),
        ({"depths": ()}, "reads no layer"),
        ({"train_embeddings": True}, "needs trained_depth"),
        ({"window": 8}, "window is 8"),
    ],
)
def test_bad_settings_are_refused(make_encoder, changes, message):
    with pytest.raises(CrupError, match=message):
        make_encoder(**changes)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_mixed_precision_on_a_gpu_is_close_to_the_cpu(make_encoder, texts):
    encoder = make_encoder(trained_depth=0.5)
    expected = features(encoder, texts).detach()
    encoder.lower.cuda()
    encoder.upper.cuda()
    found = features(encoder, texts)
    assert found.is_cuda and found.dtype == torch.float32
    assert (found.cpu() - expected).norm() < 0.05 * expected.norm()


def test_passages_are_read_as_if_each_were_a_text(make_encoder, texts):
    encoder, sentences = make_encoder(passage=3), texts[:2]
    joined = [word for sentence in sentences for word in sentence]
    assert_close(features(encoder, [joined]), features(encoder, sentences), **CLOSE)
    assert len(make_encoder().cut(joined)) == 1
