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
