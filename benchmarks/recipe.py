"""What a run trains: a component, an encoder, a config, and single settings changed on top."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import spacy
from confection import Config, ConfigValidationError

from spacy_crup.encoding.settings import default_encoder, full_name
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.settings import LearnSettings
from spacy_crup.saved.settings import OF_CRUP, OF_FSCIL
from spacy_crup.workflow.learn.choice import FACTORIES, LINEAR
from spacy_crup.workflow.learn.config import read_config


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The three mappings hold only what differs from the defaults."""

    component: str = LINEAR
    encoder: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    learn: dict[str, Any] = field(default_factory=dict)
    baseline: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    lang: str = "en"

    @classmethod
    def read(
        cls, config: Path | None, *, component: str | None, default: str = LINEAR, **fields: Any
    ) -> Self:
        """`default` is the component if neither the config nor `component` names one."""
        read = read_config(config)
        component = component or read.factory or default
        if component not in FACTORIES:
            raise CrupError(f"There is no component '{component}'. Use {', '.join(FACTORIES)}.")
        if read.factory not in (None, component):
            raise CrupError(f"{config} is for {read.factory}, but the component is {component}.")
        learn = read.learn.model_dump(exclude_unset=True)
        return cls(component=component, settings=read.settings, learn=learn, **fields)

    @property
    def config(self) -> dict[str, Any]:
        """In the form that `learn` takes."""
        return {"components": {self.component: deepcopy(self.settings)}, "learn": self.learn}

    @property
    def learn_settings(self) -> LearnSettings:
        return LearnSettings.of(self.config, "learn")

    @property
    def filled_settings(self) -> dict[str, Any]:
        """Every setting of the component, as spaCy validates and completes them."""
        nlp = spacy.blank("xx")
        nlp.add_pipe(self.component, config=deepcopy(self.settings))
        filled = json.loads(json.dumps(nlp.get_pipe_config(self.component)))
        encoder = filled["model"]["encoder"]
        encoder["name"] = full_name(self.encoder or encoder["name"] or default_encoder(self.lang))
        return filled

    def changed(self, assignments: Sequence[str]) -> Self:
        """With each KEY=VALUE applied: a component's dotted setting, `learn.*` or `baseline.*`."""
        if not assignments:
            return self
        own = {"settings": self.settings, "learn": self.learn, "baseline": self.baseline}
        try:
            text = Config({"settings": _sections(self.filled_settings)}).merge(own).to_str()
            changed = Config().from_str(text, overrides=dict(map(_parse, assignments)))
            recipe = replace(self, **changed)
            _ = recipe.filled_settings, recipe.learn_settings  # A mistake shows before any work.
        except ConfigValidationError as error:
            raise CrupError(f"--set has a bad setting.\n{str(error).strip()}") from error
        return recipe

    def refuse_baseline_settings(self) -> None:
        if self.baseline:
            raise CrupError(f"This method has no setting baseline.{min(self.baseline)}.")

    def describe(self) -> dict[str, Any]:
        return describe_component(self.filled_settings) | {"learn": self.learn}


def describe_component(config: Mapping[str, Any]) -> dict[str, Any]:
    settings = json.loads(json.dumps(config))
    settings = {
        name: value
        for name, value in settings.items()
        if name not in OF_CRUP | OF_FSCIL or value is not None
    }
    encoder = without_folder(settings["model"]["encoder"].pop("name"))
    return {"component": settings.pop("factory"), "encoder": encoder, "settings": settings}


def without_folder(model: str) -> str:
    """A local model's base name, so that results hold no machine's paths. Hub names stay whole."""
    return Path(model).resolve().name if Path(model).exists() else model


def _parse(assignment: str) -> tuple[str, Any]:
    key, equals, value = assignment.partition("=")
    if not (key and equals):
        raise CrupError(f"Cannot read the setting '{assignment}'. Write it as KEY=VALUE.")
    key = key if key.startswith(("learn.", "baseline.")) else f"settings.{key}"
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _sections(block: Mapping[str, Any]) -> dict[str, Any]:
    """The block's sections without their values: an override needs its section to exist."""
    return {key: _sections(inner) for key, inner in block.items() if isinstance(inner, dict)}
