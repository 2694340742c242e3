"""Keep a pipeline's meta true as our components come, change and go. spaCy lists the labels."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import srsly
from spacy.language import Language
from spacy.util import is_compatible_version, split_requirement

from spacy_crup.encoding.int8.runtime import REQUIREMENT as RUNTIME_REQUIREMENT
from spacy_crup.pipeline.card import write_card
from spacy_crup.pipeline.credits import (
    META_KEY,
    Meta,
    credit_base,
    credit_weights,
    drop_weight_licenses,
    write_licenses,
)
from spacy_crup.pipeline.model import TaggerModel
from spacy_crup.pipeline.rules import Ruler
from spacy_crup.pipeline.stock import LabelMap

PACKAGE = "spacy-crup"
# It has no upper bound, since every later release opens what this one saves.
_OWN_REQUIREMENT = f"{PACKAGE}>={version(PACKAGE)}"
# How the descriptions of spaCy's own pipelines end.
_COMPONENT_LIST = re.compile(r"(?<=Components: ).*(?=\.$)")


def refresh_meta(nlp: Language) -> None:
    """Call after any change to the entities that `nlp` finds. Other components' scores stay."""
    meta = nlp.meta
    declare_parts(nlp)
    _drop_entity_scores(meta)
    components = ", ".join(nlp.component_names)
    meta["description"] = _COMPONENT_LIST.sub(lambda _: components, meta["description"] or "")


def declare_parts(nlp: Language) -> None:
    """List the sources, licences and requirements of what `nlp` holds now."""
    meta, components = nlp.meta, [component for _, component in nlp.components]
    needed = set(map(_name_of, _requirements(components)))
    unneeded = {PACKAGE, _name_of(RUNTIME_REQUIREMENT)} - needed
    listed = meta.get("requirements", [])
    meta["requirements"] = [one for one in listed if _name_of(one) not in unneeded]
    drop_weight_licenses(meta)
    _declare(meta, components, nlp.path)


def declare_saved_component(path: Path, component: Any) -> None:
    """Amend the pipeline, if any, in which `component` has just been saved as `path`.

    A component that was sourced does not know the pipeline that it is in, and has no other way.
    """
    try:
        saved = cast(Meta, srsly.read_json(file := path.parent / "meta.json"))
    except ValueError:
        return
    if isinstance(saved, dict) and path.name in saved.get("components", ()):
        _declare(meta := deepcopy(saved), [component], None)
        declare_updates(meta, [component])
        if meta != saved:
            srsly.write_json(file, meta)
            write_licenses(meta, path.parent)
        labels = {name: dict.fromkeys(own) for name, own in meta.get("labels", {}).items()}
        write_card(meta, labels, path.parent)


def declare_updates(meta: Meta, components: Sequence[Any]) -> None:
    """Add the lessons that `update` gave to a meta that is being saved."""
    # Any change drops the entity scores, so these are what `spacy train` has just measured.
    measured = (meta.get("performance") or {}).get("ents_annotated_per_type") or {}
    for component in filter(lambda one: _models([one]), components):
        for lesson in component.lessons:
            record = lesson.record()
            updates = meta.setdefault(META_KEY, {}).setdefault("updates", [])
            if any(record.items() <= one.items() for one in updates):
                continue
            if measured and lesson is component.task.lesson:
                scores = {label: _points(measured[label]) for label in measured}
                record |= {"scores": scores, "scored_on": "the dev data"}
            updates.append(record)


def drop_unmeasured_scores(nlp: Language) -> None:
    """`spacy train` records a zero for each score that the dev data could not give."""
    weights = nlp.config["training"]["score_weights"]
    scores = nlp.meta.get("performance") or {}
    for name in [name for name in weights if not weights[name] and scores.get(name) == 0]:
        del scores[name]


def _declare(meta: Meta, components: Sequence[Any], folder: Path | None) -> None:
    """A version that the user has pinned stays, unless it excludes this release."""
    if credit_base(meta, folder):
        _drop_entity_scores(meta)
    credit_weights(meta, _models(components))
    needed = {_name_of(requirement): requirement for requirement in _requirements(components)}
    listed = [one for one in meta.get("requirements", []) if not _excludes_this_release(one)]
    names = set(map(_name_of, listed))
    meta["requirements"] = listed + [needed[name] for name in needed if name not in names]


def _points(scores: dict[str, float]) -> dict[str, int]:
    return {name: round(100 * scores[name[0]]) for name in ("f1", "precision", "recall")}


def _drop_entity_scores(meta: Meta) -> None:
    if scores := meta.get("performance"):
        meta["performance"] = {
            name: score
            for name, score in scores.items()
            if name != "speed" and not name.startswith("ents_")
        }


def _models(components: Sequence[Any]) -> list[TaggerModel]:
    models = (getattr(component, "model", None) for component in components)
    return [model for model in models if isinstance(model, TaggerModel)]


def _requirements(components: Sequence[Any]) -> Iterator[str]:
    if _models(components) or any(isinstance(one, LabelMap | Ruler) for one in components):
        yield _OWN_REQUIREMENT
    if any(model.encoder_model.attrs["int8"] for model in _models(components)):
        yield RUNTIME_REQUIREMENT


def _excludes_this_release(requirement: str) -> bool:
    versions = split_requirement(requirement)[1] if _name_of(requirement) == PACKAGE else ""
    return bool(versions) and is_compatible_version(version(PACKAGE), versions) is False


def _name_of(requirement: str) -> str:
    return split_requirement(requirement)[0].replace("_", "-")
