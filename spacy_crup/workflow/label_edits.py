"""Edit a pipeline's labels without training. Learning can go on afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass

from spacy.language import Language

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.label_table import as_labels, check_name
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.meta import refresh_meta
from spacy_crup.pipeline.settings import ComponentSettings
from spacy_crup.pipeline.stock import relabel_stock, stock_labels, stock_recognizers
from spacy_crup.workflow.history import record_step, trace
from spacy_crup.workflow.learn.task_labels import known_labels


@dataclass(frozen=True)
class LabelInfo:
    label: str
    component: str
    threshold: float
    #: The step that added it and the mentions that it has seen, as far as the meta records them.
    step: int | None
    mentions: int | None


def list_labels(nlp: Language, *, stock: bool = False) -> list[LabelInfo]:
    """List the labels of our components.

    nlp: The pipeline.
    stock: Also list, after those, the other labels of spaCy's own recognizers.
    RETURNS: Each label with its component, threshold and history.
    """
    _require_recognizer(nlp)
    listed = []
    for component in learners(nlp):
        name, (added, mentions) = component.name, trace(nlp, component.name)
        for label in component.labels:
            threshold = component.thresholds.get(label, component.default_threshold)
            listed.append(LabelInfo(label, name, threshold, added.get(label), mentions.get(label)))
    if stock:
        others = known_labels(nlp)[len({info.label for info in listed}) :]
        listed += [LabelInfo(one, stock_recognizers(nlp)[-1], 0.0, None, None) for one in others]
    return listed


def rename_label(nlp: Language, old: str, new: str) -> None:
    """Give a label another name.

    nlp: The pipeline, which is changed in place.
    old: The label.
    new: Its new name, which no label has yet.
    """
    if new != old and new in known_labels(nlp):
        raise CrupError(f"There is a label {new} already. To join the two, merge them.")
    _merge(nlp, [old], new, action="rename")


def merge_labels(nlp: Language, labels: Sequence[str], *, into: str) -> None:
    """Give several labels one name.

    nlp: The pipeline, which is changed in place.
    labels: The labels to merge.
    into: Their name, which may be new or a label already.
    """
    _merge(nlp, labels, into, action="merge")


def remove_labels(nlp: Language, labels: Sequence[str]) -> None:
    """Remove labels, and erase what can be erased of them. `linear_ner` is as it was before them.

    nlp: The pipeline, which is changed in place.
    labels: The labels to remove.
    """
    labels = _editable(nlp, labels)
    for component in learners(nlp):
        for child, parent in component.table.child_labels.items():
            if parent in labels and child not in labels:
                raise CrupError(f"{child} is found among the entities of {parent}. Remove both.")
    _edit_stock(nlp, labels, None, "remove")
    for component in learners(nlp):
        if own := [label for label in labels if label in component.labels]:
            component.remove_labels(own)
            record_step(nlp, "remove", component.name, labels=own)


def set_threshold(nlp: Language, label: str, threshold: float) -> None:
    """Show those entities of a label whose confidence reaches a threshold.

    nlp: The pipeline, which is changed in place.
    label: The label.
    threshold: The least confidence, from 0 to 1.
    """
    checked = ComponentSettings(thresholds={label: threshold}).thresholds
    _editable(nlp, [label])
    if not (owners := [component for component in learners(nlp) if label in component.labels]):
        raise CrupError(f"{label} comes from spaCy's own recognizer, which gives no confidence.")
    for component in owners:
        component.thresholds.update(checked)
    refresh_meta(nlp)


def _merge(nlp: Language, labels: Sequence[str], into: str, *, action: str) -> None:
    labels = _editable(nlp, labels)
    check_name(into)
    nlp.vocab.strings.add(into)
    _edit_stock(nlp, labels, into, action)
    for component in learners(nlp):
        own = [label for label in labels if label in component.labels]
        # A component may have none of the labels, and still a child of one.
        component.table.merge(labels, into)
        if own:
            component.end_task()
            record_step(nlp, action, component.name, labels=own, into=into)


def _edit_stock(nlp: Language, labels: Sequence[str], into: str | None, action: str) -> None:
    if stock := [label for label in labels if label in stock_labels(nlp).values()]:
        name = relabel_stock(nlp, stock, into)
        record_step(nlp, action, name, labels=stock, **{"into": into} if into else {})


def _editable(nlp: Language, labels: Sequence[str]) -> list[str]:
    labels, known = as_labels(labels), known_labels(nlp)
    _require_recognizer(nlp)
    if not labels:
        raise CrupError(f"No label was given. The labels are: {', '.join(known) or 'none'}.")
    if unknown := [label for label in labels if label not in known]:
        raise CrupError(
            f"{', '.join(unknown)} cannot be edited. The labels of the pipeline's statistical "
            f"recognizers are: {', '.join(known) or 'none'}."
        )
    return labels


def _require_recognizer(nlp: Language) -> None:
    if not (learners(nlp) or stock_recognizers(nlp)):
        raise CrupError(
            "The pipeline has no ner and no component of ours, whose labels these would be."
        )
