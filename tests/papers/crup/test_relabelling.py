"""Soft targets. The teacher knows one label, and the student two."""

import pytest
import torch
from torch.testing import assert_close

from spacy_crup.papers.crup.relabelling import marginals_around, relabel, relabelled_cross_entropy
from tests.support.chains import allowing, path_probabilities, random_chain

OUT, B_OLD, I_OLD, B_NEW, I_NEW = range(5)
NOT_NEW, ANY = {OUT, B_OLD, I_OLD}, set(range(5))
NEW_TAGS = torch.tensor([False, False, False, True, True])
#: The gold tags of four texts; None is a word that is not the new label.
GOLD = [[None, B_NEW, None, None], [None], [B_NEW, I_NEW], [None, None, None]]
ALLOWED = allowing(*(NOT_NEW if tag is None else {tag} for text in GOLD for tag in text))


@pytest.mark.parametrize(
    ("allowed", "targets"),
    [
        (NOT_NEW, {(OUT,): 0.5, (B_OLD,): 0.3, (I_OLD,): 0.2}),
        (ANY, {(OUT, B_NEW, I_NEW): 0.5, (B_OLD,): 0.3, (I_OLD,): 0.2}),
        ({B_NEW}, {(B_NEW,): 1.0}),
        ({I_OLD}, {(I_OLD,): 1.0}),
        ({OUT, B_OLD}, {(OUT,): 5 / 8, (B_OLD,): 3 / 8}),
    ],
    ids=["not new", "unannotated", "gold new", "gold old", "narrowed"],
)
def test_relabelling_conditions_the_teacher_on_the_annotation(allowed, targets):
    student = torch.randn(1, 5).softmax(dim=1)
    teacher = torch.tensor([[0.5, 0.3, 0.2, 0.0, 0.0]])
    loss = relabelled_cross_entropy(student.log(), *relabel(teacher, allowing(allowed), NEW_TAGS))
    expected = -sum(weight * student[:, tags].sum(dim=1).log() for tags, weight in targets.items())
    assert_close(loss, expected)


def test_gold_wins_even_where_the_teacher_is_certain_of_something_else():
    certain = torch.tensor([[0.0, 1.0, 0.0, 0.0, 0.0]] * 2)
    weights, shared = relabel(certain, allowing({B_NEW}, {OUT}), NEW_TAGS)
    assert weights[:, OUT].tolist() == [1, 1]
    assert shared.equal(allowing({B_NEW}, {OUT}))


def test_an_impossible_tag_puts_no_nan_in_the_gradient():
    scores = torch.randn(2, 5, requires_grad=True)
    log_student = scores.masked_fill(torch.arange(5) == I_NEW, -torch.inf).log_softmax(dim=1)
    targets = relabel(torch.rand(2, 5) * ~NEW_TAGS, allowing(ANY, {B_OLD}), NEW_TAGS)
    relabelled_cross_entropy(log_student, *targets).sum().backward()
    assert scores.grad.isfinite().all()


def test_marginals_around_a_taken_word_sum_the_paths_that_leave_it_outside():
    teacher = random_chain([4], label_count=1)
    expected = torch.zeros(4, 3)
    for path, probability in path_probabilities(teacher)[0].items():
        expected[range(4), path] += probability.item() * (path[1] == OUT)
    found = marginals_around(teacher, torch.tensor([False, True, False, False]))
    assert_close(found, expected / expected.sum(dim=1, keepdim=True))
