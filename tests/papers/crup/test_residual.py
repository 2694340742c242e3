import torch

from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.papers.crup.head import PrototypeHead
from spacy_crup.papers.crup.residual import ResidualClassifier
from spacy_crup.papers.crup.settings import PrototypeHeadSettings


def test_growing_keeps_the_old_tags_scores_and_their_waiting_gradient():
    corrections, hidden = ResidualClassifier(4, gain=3, new_tag_score=-4), torch.randn(6, 4)
    corrections.grow(3)
    (rows,) = corrections.parameters()
    torch.nn.init.normal_(rows)
    before = corrections(hidden)
    before.sum().backward()

    corrections.grow(5)
    (grown,) = corrections.parameters()
    assert torch.allclose(corrections(hidden)[:, :3], before, atol=1e-6)
    assert grown.grad.equal(torch.cat([rows.grad, torch.zeros(2, 5)]))


def outside_share(*, residual):
    """O's mean probability, beside a new label whose prototypes are both O's own."""
    head = PrototypeHead(PrototypeHeadSettings(hidden_width=8, residual=residual))
    head.build(4)
    head.grow(1)
    head.taught.fill_(True)
    head.prototypes.counts.fill_(1)
    return head.eval()(torch.randn(20, 4), RaggedLayout([20])).emissions.softmax(dim=1)[:, 0].mean()


def test_a_new_class_that_starts_inside_o_claims_few_of_its_words():
    assert outside_share(residual=True) > 0.95
    assert outside_share(residual=False) < 0.35
