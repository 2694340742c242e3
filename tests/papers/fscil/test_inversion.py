"""Algorithm 1, on a teacher that is one linear layer."""

import pytest
import torch

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import OUTSIDE, find_spans, label_of, transition_matrix
from spacy_crup.papers.fscil.inversion import Adversary, invert, sample_tags
from spacy_crup.papers.fscil.settings import InversionSettings
from tests.support.chains import is_legal

WIDTH = 24


class Problem:
    def __init__(self):
        texts = [sample_tags(index % 2, 6, 4) for index in range(20)]
        self.tags, self.layout = torch.cat(texts), RaggedLayout(list(map(len, texts)))
        self.layer = torch.nn.Linear(WIDTH, 5)
        self.start = torch.randn(len(self.tags), WIDTH)
        self.real = torch.randn(200, WIDTH) + 3

    def teacher(self, inputs):
        return LinearChain(self.layer(inputs), transition_matrix(2), self.layout), [inputs]

    def invert(self, start, *, adversarial_weight=0.0, target=0.9):
        settings = InversionSettings(
            adversarial_weight=adversarial_weight, inversion_steps=100, inversion_target=target
        )
        return invert(self.teacher, start, self.tags, [self.real], settings)


@pytest.fixture
def problem(seeded):
    return Problem()


@pytest.mark.parametrize("longest", [1, 3, 12])
def test_sampled_tags_hold_one_entity_of_the_label(longest):
    for tags in (sample_tags(2, longest, 4) for _ in range(30)):
        assert len(tags) <= longest
        assert is_legal(tags.tolist())
        assert label_of(tags[find_spans(tags)[0]]).tolist() == [2]


def test_the_teacher_sees_the_wanted_tags_and_gains_no_gradient(problem):
    start = problem.start.clone()
    assert not problem.teacher(start)[0].argmax.equal(problem.tags)
    assert problem.teacher(problem.invert(start))[0].argmax.equal(problem.tags)
    assert problem.layer.weight.grad is None
    assert start.equal(problem.start)


def test_a_text_that_has_converged_is_left_alone(problem):
    first = problem.layout.texts == 0
    start = torch.where(first[:, None], problem.invert(problem.start), problem.start)
    unmoved = (problem.invert(start) == start).all(dim=1)
    assert unmoved.equal(first)
    assert (problem.invert(start, target=1.0) != start).any(dim=1).all()


def test_more_steps_make_a_sharper_discriminator(problem):
    one, many = (Adversary([problem.real], 1e-3, steps) for steps in (1, 50))
    for adversary in (one, many):
        adversary.step([problem.start])
    real_scores = [adversary.discriminators[0](problem.real).mean() for adversary in (one, many)]
    assert real_scores[1] < 10 * real_scores[0] < 0


def test_the_adversary_draws_only_matched_words_toward_real_ones(problem):
    def gap(inputs, words):
        return (inputs[words].mean(dim=0) - problem.real.mean(dim=0)).norm()

    outside = problem.tags == OUTSIDE
    plain = problem.invert(problem.start)
    matched = problem.invert(problem.start, adversarial_weight=10.0)
    assert gap(matched, outside) < 0.85 * gap(plain, outside)
    assert gap(matched, ~outside) > 0.9 * gap(plain, ~outside)
