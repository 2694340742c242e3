"""Keep `nlp.update` and `nlp.initialize` from undoing what spaCy's own components have learned.

spaCy takes the components one after another, and calls no hook before the first. By the time that
ours could object, the stock `ner` would have begun to unlearn. So the checks wrap both methods, on
the one pipeline that has a component of ours.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, cast

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.training import Example, validate_examples
from thinc.api import Model, Optimizer

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.stock import stock_recognizers


def guard_training(nlp: Language) -> None:
    vars(nlp).setdefault("update", partial(_checked_update, nlp))
    vars(nlp).setdefault("initialize", partial(_checked_initialize, nlp))


def _checked_initialize(nlp: Language, *arguments: Any, **options: Any) -> Optimizer:
    ours = learners(nlp)
    for name, component in nlp.pipeline if ours and nlp.path else ():
        if (
            isinstance(component, TrainablePipe)
            and component not in ours
            and _has_weights(component)
        ):
            raise CrupError(
                f"nlp.initialize() would reset '{name}', which was loaded with its weights, so "
                f"nothing was changed. Use nlp.resume_training(): '{ours[-1].name}' needs no "
                f"initializing. To reset a component on purpose, call its own initialize."
            )
    return type(nlp).initialize(nlp, *arguments, **options)


def _has_weights(component: TrainablePipe) -> bool:
    layers = component.model.walk() if isinstance(component.model, Model) else ()
    return any(layer.has_param(name) for layer in layers for name in layer.param_names)


def _checked_update(
    nlp: Language, examples: Iterable[Example], *arguments: Any, **options: Any
) -> dict[str, float]:
    examples = list(examples)
    validate_examples(examples, "Language.update")
    trained = set(nlp.pipe_names).difference(options.get("exclude", ()))
    if ours := [component for component in learners(nlp) if component.name in trained]:
        annotated = {label for component in ours for label in component.annotated_labels}
        annotated.update(entity.label_ for example in examples for entity in example.reference.ents)
        for name in trained.intersection(stock_recognizers(nlp)):
            if lost := sorted(set(cast(Any, nlp.get_pipe(name)).labels) - annotated):
                raise CrupError(
                    f"This update would also train '{name}', on data that is not annotated for "
                    f"its labels, such as {lost[0]}. It would unlearn them, so nothing was "
                    f'changed. Update within `with nlp.select_pipes(enable=["{ours[-1].name}"]):`.'
                )
    return type(nlp).update(nlp, examples, *arguments, **options)
