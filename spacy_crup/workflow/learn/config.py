"""What `learn` takes from a config: our component's settings, and the `[learn]` section."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.util import load_config

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.settings import LearnSettings
from spacy_crup.workflow.learn.choice import FACTORIES, LINEAR

ConfigSource = str | Path | Mapping[str, Any] | None


@dataclass(frozen=True)
class LearnConfig:
    factory: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    learn: LearnSettings = field(default_factory=LearnSettings)

    def check(self, factory: str) -> None:
        """Refuse what a component of this factory would not read."""
        if self.factory not in (None, factory):
            raise CrupError(f"The config is for {self.factory}, but the component is {factory}.")
        if factory == LINEAR and (given := self.learn.model_dump(exclude_defaults=True)):
            raise CrupError(
                f"[learn] {', '.join(given)} is for gradient steps, and {LINEAR} takes none. "
                f"Take it out, or choose the component crup_ner or fscil_crf_ner."
            )


def open_config(source: str | Path | Mapping[str, Any]) -> Mapping[str, Any]:
    try:
        return source if isinstance(source, Mapping) else load_config(source, interpolate=True)
    except Exception as error:  # configparser and confection have several kinds each.
        raise CrupError(f"Cannot read the config {source}: {str(error).strip()}") from error


def read_config(source: ConfigSource) -> LearnConfig:
    """From a spaCy config file, or a mapping with the same sections."""
    if source is None:
        return LearnConfig()
    name = "The config" if isinstance(source, Mapping) else str(source)
    config = open_config(source)
    ours = [
        {**block, "factory": factory}
        for key, block in config.get("components", {}).items()
        if (factory := block.get("factory", key)) in FACTORIES
    ]
    if len(ours) > 1 or not (ours or "learn" in config):
        raise CrupError(
            f"{name} has {len(ours)} blocks for our components. It needs one, such as "
            f"[components.{LINEAR}], or a [learn] section."
        )
    settings = ours[0] if ours else {}
    factory = settings.pop("factory", None)
    return LearnConfig(factory, settings, LearnSettings.of(config, "learn", name))
