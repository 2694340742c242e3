import torch

from spacy_crup.papers.training.margins import logit_margins


def test_only_new_tags_get_a_margin_and_a_mention_pays_it_once():
    # Tags: O, an old B and I, a new B and I. Words: a mention of two, a free one, a missing one.
    allowed = torch.tensor([[0, 0, 0, 1, 0], [0, 0, 0, 0, 1], [1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    margins = logit_margins(allowed.bool(), torch.arange(5) >= 3, outside=2.5)
    assert not margins[:, :3].any()
    assert margins[:, 3:].tolist() == [[1, 0], [1, 0], [3.5, 2.5], [1, 0]]
