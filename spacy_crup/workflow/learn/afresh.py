"""Forget what was learned for some labels, so that they can be learned again from nothing."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack

from spacy.language import Language

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.learner import Learner, learners
from spacy_crup.workflow.history import trace
from spacy_crup.workflow.learn.choice import LINEAR


def forget_labels(
    nlp: Language, labels: Sequence[str], *, exemplified: Collection[str], undo: ExitStack
) -> None:
    """Thresholds, parents and children stay, and so do stock and imported labels.

    A label must be `exemplified` by the data to come, unless another recognizer goes on finding it.
    Closing `undo` brings back what was forgotten.
    """
    for component in learners(nlp):
        own = [label for label in labels if label in component.labels]
        if nlp.get_pipe_meta(component.name).factory != LINEAR:
            _refuse_trained(nlp, component, own)
        elif own and component.is_trained:
            kept = {*exemplified, *component.earlier_labels()}
            if lost := [label for label in own if label not in kept]:
                raise CrupError(
                    f"--afresh forgets {', '.join(lost)}, and the data has no mention to learn it "
                    f"from again. Add examples, or leave --afresh out."
                )
            undo.callback(component.undo_point())
            _forget(component, own)


def _forget(component: Learner, labels: Sequence[str]) -> None:
    table = component.table
    thresholds = {label: table.thresholds[label] for label in labels if label in table.thresholds}
    # A child that was merged with another kind of label is a child no longer.
    parents = {
        label: parent
        for label, parent in table.child_labels.items()
        if label in labels and set(table.indices([label])) <= table.parents.keys()
    }
    component.remove_labels(labels)
    component.thresholds.update(thresholds)
    for label, parent in parents.items():
        component.add_label(label)
        component.table.parents |= dict.fromkeys(component.table.indices([label]), parent)


def _refuse_trained(nlp: Language, component: Learner, labels: Sequence[str]) -> None:
    added, mentions = trace(nlp, component.name)
    imported = added.keys() - mentions.keys()
    trained = [label for label in labels if label not in imported]
    if trained and component.is_trained:
        raise CrupError(
            f"{', '.join(trained)} cannot start afresh: '{component.name}' learned it in weights "
            f"that all its labels share. Learn from the pipeline as it was before, or take the "
            f"label out with `labels remove` and then learn it with --component {LINEAR}."
        )
