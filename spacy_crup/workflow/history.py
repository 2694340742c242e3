"""The record, in a pipeline's meta, of how it came by its labels."""

from typing import Any

from spacy.language import Language

from spacy_crup.pipeline.credits import META_KEY
from spacy_crup.pipeline.meta import refresh_meta
from spacy_crup.pipeline.saving import guard_saving


def steps(nlp: Language) -> list[dict[str, Any]]:
    return nlp.meta.get(META_KEY, {}).get("steps", [])


def record_step(nlp: Language, action: str, component: str, **details: Any) -> None:
    step = {"step": len(steps(nlp)) + 1, "action": action, "component": component, **details}
    nlp.meta.setdefault(META_KEY, {})["steps"] = [*steps(nlp), step]
    refresh_meta(nlp)
    guard_saving(nlp)


def trace(nlp: Language, component: str) -> tuple[dict[str, int], dict[str, int]]:
    """Each label's first step and total mentions, followed through renames and merges.

    Both count from the label's last fresh start.
    """
    added: dict[str, int] = {}
    mentions: dict[str, int] = {}
    own = [step for step in steps(nlp) if step["component"] == component]
    names = {component, *(step.get("converted_from") for step in own)}
    for step in (step for step in steps(nlp) if step["component"] in names):
        added |= dict.fromkeys(step.get("added", ()), step["step"])
        for label, count in step.get("mentions", {}).items():
            mentions[label] = count + (0 if step.get("afresh") else mentions.get(label, 0))
        for facts, combine in ((added, min), (mentions, sum)):
            edited = {*step.get("labels", ()), step.get("into")}
            values = [facts.pop(label) for label in list(facts) if label in edited]
            if values and "into" in step:
                facts[step["into"]] = combine(values)
    return added, mentions
