"""Keep a pipeline's meta true as our components come, change and go. spaCy lists the labels."""

import re
from collections.abc import Iterator
from importlib.metadata import version

from spacy.language import Language
from spacy.util import is_compatible_version, split_requirement

from spacy_crup.encoding.int8.runtime import REQUIREMENT as RUNTIME_REQUIREMENT
from spacy_crup.pipeline.model import TaggerModel
from spacy_crup.pipeline.stock import LabelMap

_PACKAGE = "spacy-crup"
# It has no upper bound, since every later release opens what this one saves.
_OWN_REQUIREMENT = f"{_PACKAGE}>={version(_PACKAGE)}"
# How the descriptions of spaCy's own pipelines end.
_COMPONENT_LIST = re.compile(r"(?<=Components: ).*(?=\.$)")


def refresh_meta(nlp: Language) -> None:
    """Call after any change to the entities that `nlp` finds. Other components' scores stay."""
    meta = nlp.meta
    if scores := meta.get("performance"):
        meta["performance"] = {
            name: score
            for name, score in scores.items()
            if name != "speed" and not name.startswith("ents_")
        }
    components = ", ".join(nlp.component_names)
    meta["description"] = _COMPONENT_LIST.sub(lambda _: components, meta["description"] or "")
    declare_requirements(nlp)


def declare_requirements(nlp: Language) -> None:
    """List what our components need. A version that the user has pinned stays while it is used."""
    needed = {_name_of(requirement): requirement for requirement in _requirements(nlp)}
    unneeded = {_PACKAGE, _name_of(RUNTIME_REQUIREMENT)} - needed.keys()
    listed = [one for one in nlp.meta.get("requirements", []) if _name_of(one) not in unneeded]
    listed = [one for one in listed if not _excludes_this_release(one)]
    names = set(map(_name_of, listed))
    nlp.meta["requirements"] = listed + [needed[name] for name in needed if name not in names]


def _requirements(nlp: Language) -> Iterator[str]:
    for _, component in nlp.components:
        model = getattr(component, "model", None)
        if isinstance(model, TaggerModel) or isinstance(component, LabelMap):
            yield _OWN_REQUIREMENT
        if isinstance(model, TaggerModel) and model.encoder_model.attrs["int8"]:
            yield RUNTIME_REQUIREMENT


def _excludes_this_release(requirement: str) -> bool:
    versions = split_requirement(requirement)[1] if _name_of(requirement) == _PACKAGE else ""
    return bool(versions) and is_compatible_version(version(_PACKAGE), versions) is False


def _name_of(requirement: str) -> str:
    return split_requirement(requirement)[0].replace("_", "-")
