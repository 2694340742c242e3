import pickle

import pytest
import torch
from torch.testing import assert_close

from spacy_crup.encoding.products import WideLinear, widen_linears


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN.")
@pytest.mark.parametrize("bias", [True, False])
def test_a_widened_layer_predicts_and_learns_as_before(bias, monkeypatch):
    monkeypatch.setattr("spacy_crup.encoding.products._HAS_WIDE_VECTORS", True)
    linear, inputs = torch.nn.Linear(8, 5, bias=bias), torch.randn(40, 2, 8).transpose(0, 1)
    expected = linear(inputs)
    widen_linears(linear)
    with torch.no_grad():
        assert_close(pickle.loads(pickle.dumps(linear))(inputs), expected)
    gradients = (
        torch.autograd.grad(one.sum(), linear.weight) for one in (linear(inputs), expected)
    )
    assert_close(*gradients)


def test_only_large_layers_are_widened(monkeypatch):
    monkeypatch.undo()
    layers = torch.nn.Sequential(torch.nn.Linear(32, 384), torch.nn.Linear(384, 384))
    widen_linears(layers)
    assert list(map(type, layers)) == [torch.nn.Linear, WideLinear]
