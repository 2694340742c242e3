"""The CRF against the enumeration of all paths."""

import pytest
import torch
from torch.testing import assert_close

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from tests.support.chains import is_legal, path_probabilities, path_scores, random_chain


@pytest.fixture(params=[[1], [4], [1, 1], [2, 4, 1, 3, 4]], ids=str)
def chain(request, seeded):
    return random_chain(request.param)


def log_partitions(chain):
    return torch.stack([torch.stack([*own.values()]).logsumexp(0) for own in path_scores(chain)])


def test_the_partition_sums_all_legal_paths(chain):
    assert_close(chain.log_partition, log_partitions(chain))


def test_marginals_sum_the_paths_through_each_tag(chain):
    expected = []
    for length, paths in zip(chain.layout.lengths, path_probabilities(chain), strict=True):
        own = torch.zeros(length, 5, dtype=torch.float64)
        for path, probability in paths.items():
            own[range(length), path] += probability.item()
        expected.append(own)
    assert_close(chain.marginals, torch.cat(expected))


def test_the_likelihood_of_partial_annotation_sums_the_paths_that_fit(chain):
    allowed = torch.rand(chain.emissions.shape) < 0.6
    allowed[:, 1] = True
    expected = [
        sum(p for path, p in paths.items() if own[range(len(path)), path].all()).log()
        for own, paths in zip(
            allowed.split(chain.layout.lengths), path_probabilities(chain), strict=True
        )
    ]
    assert_close(chain.log_likelihood(allowed), torch.stack(expected))


def test_complete_annotation_is_the_probability_of_its_path(chain):
    path = random_chain(chain.layout.lengths).argmax
    allowed = torch.nn.functional.one_hot(path, 5).bool()
    assert_close(chain.log_likelihood(allowed), chain.log_probability(path))


@pytest.mark.parametrize("count", [1, 2, 10])
def test_the_best_paths_come_in_order_with_their_scores(chain, count):
    paths, scores = chain.topk(count)
    log_probabilities = chain.log_probability(paths)
    by_text = zip(paths.split(chain.layout.lengths, dim=1), path_scores(chain), strict=True)
    for text, (found, every) in enumerate(by_text):
        best = sorted(every, key=every.get, reverse=True)[:count]
        expected = torch.stack([every[path] for path in best])
        assert list(map(tuple, found[: len(best)].tolist())) == best
        assert_close(scores[: len(best), text], expected)
        assert_close(log_probabilities[: len(best), text], expected - chain.log_partition[text])
        assert scores[len(best) :, text].isneginf().all()


def test_gradients_are_those_of_the_enumeration(chain):
    inputs = (chain.emissions, chain.transitions)
    found = torch.autograd.grad(chain.log_partition.sum(), inputs, retain_graph=True)
    assert_close(found, torch.autograd.grad(log_partitions(chain).sum(), inputs))
    assert_close(found[0], chain.marginals)


def test_marginals_have_correct_gradients():
    chain = random_chain([3, 1], label_count=1)

    def marginals(emissions):
        return LinearChain(emissions, chain.transitions, chain.layout).marginals

    assert torch.autograd.gradcheck(marginals, chain.emissions)


def test_no_emission_can_force_an_illegal_path():
    chain = random_chain([7, 1, 30], label_count=3, scale=10)
    tempting = chain.emissions.detach() + torch.tensor([0, 0, 50, 0, 50, 0, 50])
    paths, scores = LinearChain(tempting, chain.transitions, chain.layout).topk(4)
    assert scores.isfinite().all()
    for text in paths.split(chain.layout.lengths, dim=1):
        assert all(map(is_legal, text.tolist()))


def test_a_forbidden_tag_has_no_probability_and_spoils_no_gradient():
    chain = random_chain([3, 2])
    emissions = chain.emissions.masked_fill(torch.arange(5) > 2, -torch.inf)
    narrow = LinearChain(emissions, chain.transitions, chain.layout)
    assert (narrow.marginals[:, 3:] == 0).all()
    assert narrow.argmax.max() <= 2
    gradients = torch.autograd.grad(
        narrow.log_partition.sum(), (chain.emissions, chain.transitions)
    )
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_a_long_text_with_extreme_scores_stays_finite():
    chain = random_chain([400], scale=1000)
    gold = torch.nn.functional.one_hot(random_chain([400]).argmax, 5).bool()
    log_likelihood = chain.log_likelihood(gold)
    (gradient,) = torch.autograd.grad(log_likelihood.sum(), chain.emissions)
    assert -torch.inf < log_likelihood < 0
    assert gradient.isfinite().all()
    assert_close(chain.marginals.sum(dim=1), torch.ones(400, dtype=torch.float64))


def test_a_badly_wrong_word_is_still_pulled_toward_its_gold_tag():
    emissions = torch.tensor([[0.0, -5000.0, -5000.0]], requires_grad=True)
    chain = LinearChain(emissions, random_chain([1], 1).transitions, RaggedLayout([1]))
    chain.log_likelihood(torch.tensor([[False, True, False]])).backward()
    assert_close(emissions.grad, torch.tensor([[-1.0, 1.0, 0.0]]))


def test_cross_entropy_on_local_marginals_has_the_gradient_of_the_path_s_likelihood(chain):
    path = random_chain(chain.layout.lengths).argmax
    local = chain.local_log_marginals()
    assert_close(local.exp(), chain.marginals)
    (gradient,) = torch.autograd.grad(local[range(len(path)), path].sum(), chain.emissions)
    (expected,) = torch.autograd.grad(chain.log_probability(path).sum(), chain.emissions)
    assert_close(gradient, expected)


@pytest.mark.parametrize("lengths", [[1], [2], [3, 1, 2], [64], [301, 1, 77]], ids=str)
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_scan_and_the_loop_agree(lengths, scale, seeded, monkeypatch):
    chain = random_chain(lengths, scale=scale)
    emissions = chain.emissions.detach().masked_fill(torch.arange(5) == 4, -torch.inf)
    results = []
    for step_cost in (0, torch.inf):
        monkeypatch.setattr("spacy_crup.nn.crf._STEP_COST", step_cost)
        fixed = LinearChain(emissions, chain.transitions.detach(), chain.layout)
        results.append((fixed.argmax, fixed.marginals, fixed.log_partition))
    assert_close(*results)
