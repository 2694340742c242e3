"""Distillation against dictionaries of paths. The teacher knows one label, the student two."""

from collections import defaultdict

import pytest
import torch
from torch.distributions import Categorical, kl_divergence
from torch.testing import assert_close

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import transition_matrix
from spacy_crup.papers.fscil.distillation import (
    collapsed_divergence,
    correct_paths,
    sequence_distillation,
)
from tests.support.chains import allowing, path_probabilities, random_chain

OUT, B_OLD, I_OLD, B_NEW, I_NEW = range(5)
NOT_NEW, ANY = {OUT, B_OLD, I_OLD}, set(range(5))
NEW_TAGS = torch.tensor([False, False, False, True, True])
#: The gold tags of four texts; None is a word that is not the new label.
GOLD = [[None, B_NEW, None, None], [None], [B_NEW, I_NEW], [None, None, None]]
ALLOWED = allowing(*(NOT_NEW if tag is None else {tag} for text in GOLD for tag in text))


def corrected(path, gold):
    tags = []
    for tag, own in zip(path, gold, strict=True):
        is_orphan = tag == I_OLD and tags[-1] not in (B_OLD, I_OLD)
        tags.append(own or (B_OLD if is_orphan else tag))
    return tuple(tags)


def agrees(path, gold):
    return all(tag == own if own else tag in NOT_NEW for tag, own in zip(path, gold, strict=True))


@pytest.mark.parametrize("count", [1, 3, 10])
def test_sequence_distillation_is_equations_1_to_3(count):
    lengths = list(map(len, GOLD))
    teacher, student = random_chain(lengths, label_count=1), random_chain(lengths)
    expected = []
    for gold, old, new in zip(
        GOLD, path_probabilities(teacher), path_probabilities(student), strict=True
    ):
        targets = defaultdict(float)
        for path in sorted(old, key=old.get, reverse=True)[:count]:
            targets[corrected(path, gold)] += old[path].item()
        agreeing = [path for path in new if agrees(path, gold)]
        others = [path for path in agreeing if path not in targets] or agreeing
        rest = (1 - sum(targets.values())) * sum(new[path] for path in others).log()
        expected.append(-sum(weight * new[path].log() for path, weight in targets.items()) - rest)

    losses = sequence_distillation(student, teacher, ALLOWED, count=count)
    assert_close(losses, torch.stack(expected))
    assert_close(
        torch.autograd.grad(losses.sum(), student.emissions),
        torch.autograd.grad(sum(expected), student.emissions),
    )


def mostly_outside(margin, label_count, dtype):
    emissions = torch.zeros(6, 1 + 2 * label_count, dtype=dtype)
    emissions[:, OUT] = margin
    transitions = transition_matrix(label_count).to(dtype)
    return LinearChain(emissions.requires_grad_(), transitions, RaggedLayout([6]))


@pytest.mark.parametrize("margin", [5.0, 10.0, 15.0])
def test_a_student_far_surer_than_its_teacher_gets_the_same_gradient_in_single_precision(margin):
    teacher, gradients = mostly_outside(2.0, 1, torch.float32), []
    for dtype in (torch.float32, torch.float64):
        student = mostly_outside(margin, 2, dtype)
        loss = sequence_distillation(student, teacher, allowing(*[NOT_NEW] * 6), count=10)
        gradients += torch.autograd.grad(loss.sum(), student.emissions)
    assert_close(gradients[0], gradients[1].float())


def test_a_student_that_is_its_teacher_has_nothing_to_learn():
    chain = random_chain([4, 1], label_count=1)
    teacher = type(chain)(chain.emissions.detach(), chain.transitions.detach(), chain.layout)
    loss = sequence_distillation(chain, teacher, torch.ones(5, 3, dtype=torch.bool), count=4)
    (gradient,) = torch.autograd.grad(loss.sum(), chain.emissions)
    assert_close(gradient, torch.zeros_like(gradient))


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        ([NOT_NEW] * 3, [B_OLD, I_OLD, I_OLD]),
        ([{B_NEW}, NOT_NEW, NOT_NEW], [B_NEW, B_OLD, I_OLD]),
        ([NOT_NEW, {B_NEW}, {I_NEW}], [B_OLD, B_NEW, I_NEW]),
        ([{OUT}, {B_OLD}, {OUT}], [OUT, B_OLD, OUT]),
    ],
)
def test_gold_overrules_the_teacher_and_leaves_no_orphan(allowed, expected):
    path = torch.tensor([[B_OLD, I_OLD, I_OLD]])
    assert correct_paths(path, allowing(*allowed), RaggedLayout([3])).tolist() == [expected]


def test_the_collapsed_divergence_is_equation_4():
    student, teacher = torch.randn(6, 5).softmax(dim=1), torch.randn(6, 3).softmax(dim=1)
    collapsed = torch.stack([student[:, [0, 3, 4]].sum(dim=1), student[:, 1], student[:, 2]], 1)
    found = collapsed_divergence(student, torch.nn.functional.pad(teacher, (0, 2)), NEW_TAGS)
    assert_close(found, kl_divergence(Categorical(collapsed), Categorical(teacher)))
