"""Edit a pipeline's labels without training. Learning can go on afterwards."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spacy.language import Language

from spacy_crup.corpus.rules import Rule
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.label_table import as_labels, check_name
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.meta import refresh_meta
from spacy_crup.pipeline.rules import RULES, rules_of, set_rules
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
    #: The number of its rules, if the component is `crup_rules`.
    rules: int = 0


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
            threshold = component.threshold_of(label)
            listed.append(LabelInfo(label, name, threshold, added.get(label), mentions.get(label)))
    others = known_labels(nlp)[len({info.label for info in listed}) :]
    added, counts = trace(nlp, RULES)[0], Counter(rule.label for rule in rules_of(nlp))
    listed += [LabelInfo(one, RULES, 0.0, added.get(one), None, counts[one]) for one in counts]
    if stock:
        listed += [LabelInfo(one, stock_recognizers(nlp)[-1], 0.0, None, None) for one in others]
    return listed


def rename_label(nlp: Language, old: str, new: str) -> None:
    """Give a label another name.

    nlp: The pipeline, which is changed in place.
    old: The label.
    new: Its new name, which no label has yet.
    """
    if new != old and new in _labels(nlp):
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
    _edit_rules(nlp, labels, None, "remove")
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
    require_threshold(nlp, label)
    for component in learners(nlp):
        if label in component.labels:
            component.thresholds.update(checked)
    refresh_meta(nlp)


def require_threshold(nlp: Language, label: str) -> None:
    _editable(nlp, [label])
    if not any(label in component.labels for component in learners(nlp)):
        if label not in known_labels(nlp):
            raise CrupError(f"{label} comes from rules alone, which hold at any threshold.")
        raise CrupError(f"{label} comes from spaCy's own recognizer, which gives no confidence.")


def _merge(nlp: Language, labels: Sequence[str], into: str, *, action: str) -> None:
    labels = _editable(nlp, labels)
    check_name(into)
    nlp.vocab.strings.add(into)
    _edit_stock(nlp, labels, into, action)
    _edit_rules(nlp, labels, into, action)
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


def _edit_rules(nlp: Language, labels: Sequence[str], into: str | None, action: str) -> None:
    def renamed(value: Any, *, is_label: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: renamed(inner, is_label=is_label or key.upper() in ("LABEL", "ENT_TYPE"))
                for key, inner in value.items()
            }
        if isinstance(value, list):
            return [renamed(inner, is_label=is_label) for inner in value]
        return into if into and is_label and value in labels else value

    rules = rules_of(nlp)
    kept = (rule.to_dict() for rule in rules if into or rule.label not in labels)
    set_rules(nlp, [Rule(**renamed(rule)) for rule in kept])
    if own := as_labels(rule.label for rule in rules if rule.label in labels):
        record_step(nlp, action, RULES, labels=own, **{"into": into} if into else {})


def _labels(nlp: Language) -> list[str]:
    return as_labels([*known_labels(nlp), *(rule.label for rule in rules_of(nlp))])


def _editable(nlp: Language, labels: Sequence[str]) -> list[str]:
    labels, known = as_labels(labels), _labels(nlp)
    _require_recognizer(nlp)
    if not labels:
        raise CrupError(f"No label was given. The labels are: {', '.join(known) or 'none'}.")
    if unknown := [label for label in labels if label not in known]:
        raise CrupError(
            f"{', '.join(unknown)} cannot be edited. The labels of the pipeline's statistical "
            f"recognizers and rules are: {', '.join(known) or 'none'}."
        )
    return labels


def _require_recognizer(nlp: Language) -> None:
    if not (learners(nlp) or stock_recognizers(nlp) or rules_of(nlp)):
        raise CrupError(
            "The pipeline has no ner and no component of ours, whose labels these would be."
        )
