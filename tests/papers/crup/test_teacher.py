import pytest
import spacy

from tests.support.tiny import toy_examples
from tests.support.training import TOKEN, teach


@pytest.mark.parametrize("trained_depth", [0.0, 0.5])
def test_a_student_that_equals_its_teacher_is_not_moved_by_dropout(tiny_encoder, trained_depth):
    nlp = spacy.blank("xx")
    settings = {"distance_weight": 1.0, "model": {"encoder": {"trained_depth": trained_depth}}}
    teach(nlp, "PER", component="crup_ner", encoder=tiny_encoder, schedule=TOKEN, settings=settings)
    component, examples = nlp.get_pipe("crup_ner"), toy_examples(nlp, 8, ["PER"], 0)

    def steepest(learn):
        component.model.clear_gradients()
        learn(examples)
        gradients = (weight.grad for _, weight in component.model.parameters())
        return max(one.abs().max() for one in gradients if one is not None and one.numel())

    of_gold = steepest(component.update)
    assert steepest(component.rehearse) < 1e-3 * of_gold
