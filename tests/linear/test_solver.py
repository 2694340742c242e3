"""The solver against autograd on an enumeration of all paths."""

from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.nn.functional import pad

from spacy_crup.linear.posterior import Curvature, Posterior
from spacy_crup.linear.solver import LossTerm, Solver
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import transition_matrix
from spacy_crup.prior.scores import BOUNDARY_SHARE

LENGTHS, COLUMNS = [3, 1, 2], 4
TAGS = torch.tensor([[3, 4]])


def make_term(annotated):
    torch.manual_seed(0)
    words = sum(LENGTHS)
    chain = LinearChain(
        torch.randn(words, 5), transition_matrix(2, touch=-1), RaggedLayout(LENGTHS)
    )
    allowed = torch.ones(words, 5, dtype=torch.bool)
    allowed[:2] = torch.eye(5, dtype=torch.bool)[3:]
    allowed[3:5, 3:] = False
    weights = torch.tensor([1.0, 0.5, 2.0])
    return LossTerm(
        torch.randn(words, COLUMNS), chain, TAGS, weights, allowed if annotated else None
    )


def enumerated_loss(term, change):
    chain, scores = term.chain, term.design @ change[0].T
    changed = chain.emissions.index_add(1, TAGS[0], scores)
    total, first = 0, 0
    for length, weight in zip(LENGTHS, term.weights, strict=True):
        words = torch.arange(first, first + length)
        paths = torch.tensor(list(product(range(5), repeat=length)))
        moves = chain.transitions[pad(paths, (1, -1)), paths].sum(dim=1)
        paths, moves = paths[moves.isfinite()], moves[moves.isfinite()]
        after = (changed[words, paths].sum(dim=1) + moves).log_softmax(dim=0)
        if term.allowed is None:
            before = (chain.emissions[words, paths].sum(dim=1) + moves).log_softmax(dim=0)
            total += weight * (before.exp() * (before - after)).sum()
        else:
            total -= weight * after[term.allowed[words, paths].all(dim=1)].logsumexp(dim=0)
        first += length
    return total


@pytest.mark.parametrize("annotated", [True, False])
def test_the_loss_and_its_gradient_are_those_of_all_paths(annotated):
    term = make_term(annotated)
    change = torch.randn(1, 2, COLUMNS, requires_grad=True)
    expected = enumerated_loss(term, change)
    expected.backward()
    loss, gradient = term.loss(change.detach())
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    assert torch.allclose(gradient, change.grad, atol=1e-4)


def test_the_solver_ends_at_the_mode_of_the_posterior():
    terms = [make_term(True), make_term(False)]
    scales, share = torch.tensor([[0.0, 1.0, 2.0, 0.5]]), BOUNDARY_SHARE
    shift = torch.tensor([[0.0, 1.0, -1.0, 0.5]])
    curvature = Curvature(torch.randn(1, 2, COLUMNS), torch.rand(1, COLUMNS))
    rows = torch.cat([curvature.rows[0], curvature.diagonal[0].sqrt().diag()])
    solver = Solver(scales, shift, curvature)
    solver.solve(terms)

    def objective(change):
        shared, apart = change[0].mean(dim=0), (change[0, 0] - change[0, 1]) / 2
        prior = ((shared - shift[0])[1:] / scales[0, 1:]).square().sum()
        prior += (apart[1:] / scales[0, 1:]).square().sum() / share
        memory = (rows @ shared).square().sum() + (rows @ apart).square().sum()
        return sum(enumerated_loss(part, change) for part in terms) + (prior + memory) / 2

    free = torch.zeros(1, 2, COLUMNS, requires_grad=True)
    optimizer = torch.optim.Adam([free], lr=0.05)
    for _ in range(200):
        optimizer.zero_grad()
        objective(free * (scales > 0)).backward()
        optimizer.step()
    assert free.abs().max() > 0.3
    assert torch.allclose(solver.change, free.detach(), atol=0.05)


def test_the_curvature_follows_the_marked_words_mean_and_grows_with_the_information():
    posterior = Posterior(feature_width=3, variance_floor=0.05)
    posterior.grow(3)
    posterior.marked_sums[:2] = torch.tensor([[2.0, 2.0, 4.0, 0.0], [6.0, 6.0, 12.0, 0.0]])
    posterior.information[:2] = torch.tensor([1.0, 4.0])
    rows, diagonal = posterior.curvature([0, 1, 2], torch.tensor([[1.0, 0.0, 0.0, 3.0]]))
    row = rows[:, 0]
    assert (rows[0, 1] / rows[0, 1, 0]).tolist() == pytest.approx([1, 0, 0, 3])
    assert (row[0] / row[0, 0]).tolist() == [1, 1, 2, 0]
    assert torch.allclose(rows[1], 2 * rows[0]) and torch.allclose(diagonal[1], 4 * diagonal[0])
    assert diagonal[0].all() and not (rows[2].any() or diagonal[2].any())


def test_the_hardest_texts_are_those_whose_words_agree_least():
    term, change = make_term(annotated=True), torch.zeros(1, 2, COLUMNS)
    agreements = [float(one.mean()) for one in term.agreement(change).split(LENGTHS)]
    worst = agreements.index(min(agreements))
    alone = replace(term, weights=term.weights * torch.eye(3)[worst])
    for words, expected in ((LENGTHS[worst], alone), (sum(LENGTHS), term)):
        for found, wanted in zip(
            term.hardest(change, words).loss(change), expected.loss(change), strict=True
        ):
            assert torch.allclose(found, wanted, atol=1e-5)
