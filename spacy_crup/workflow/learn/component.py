"""Find, or add, the component that will learn."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import torch
from confection import Config, ConfigValidationError
from spacy.language import Language

from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.callbacks import learners
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.stock import stock_labels
from spacy_crup.settings import Settings
from spacy_crup.workflow.learn.config import FACTORIES, LearnConfig

DEFAULT_FACTORY = "fscil_crf_ner"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Labels that start from the prior seldom stray, so they need less confidence to replace a guess.
_PRIOR_OVERWRITE_THRESHOLD = 0.5
# Not the setting's default, which pipelines that were saved without the setting also take.
_PASSAGE = 48


def find_component(nlp: Language, wanted: str | None) -> Learner | None:
    """The last of our components whose name, or else whose factory, is `wanted`."""
    ours = learners(nlp)
    named = [one for one in ours if wanted in (None, one.name)]
    made = [one for one in ours if nlp.get_pipe_meta(one.name).factory == wanted]
    return next(reversed(named or made), None)


def choose_component(
    nlp: Language,
    *,
    wanted: str | None,
    encoder: str | None,
    config: LearnConfig,
    seed: int,
    undo: ExitStack | None = None,
) -> Learner:
    """The component, ready to learn. Closing `undo` takes back this and all that it learns."""
    undo = undo or ExitStack()
    component = find_component(nlp, wanted or config.factory)
    factory = wanted or config.factory or DEFAULT_FACTORY
    if component is not None:
        factory = nlp.get_pipe_meta(component.name).factory
    if factory not in FACTORIES:
        raise CrupError(f"There is no component '{factory}'. Choose {' or '.join(FACTORIES)}.")
    if config.factory not in (None, factory):
        raise CrupError(f"The config is for {config.factory}, but the component is {factory}.")

    with torch.random.fork_rng(), _valid_settings():
        torch.manual_seed(seed)
        if component is None:
            component = _add(nlp, factory, encoder, config.settings)
            undo.callback(nlp.remove_pipe, component.name)
        elif changed := _changed_config(nlp, component, encoder, config.settings):
            unchanged, saved = nlp.get_pipe_config(component.name), component.to_bytes()
            component = _replace(nlp, component.name, changed, saved)
            undo.callback(_replace, nlp, component.name, unchanged, saved)
        component.load_encoder()
    undo.callback(component.undo_point())
    return component


def _add(nlp: Language, factory: str, encoder: str | None, settings: dict[str, Any]) -> Learner:
    config = Config({"overwrite_labels": sorted(stock_labels(nlp))})
    config = config.merge({"model": {"encoder": {"passage": _PASSAGE}}})
    if nlp.lang != "en":
        config = config.merge({"model": {"encoder": {"name": MULTILINGUAL_ENCODER}}})
    config = config.merge(settings)
    if encoder is not None:
        config = config.merge({"model": {"encoder": {"name": encoder}}})
    if factory == DEFAULT_FACTORY and _takes_shipped_prior(config):
        config = Config({"overwrite_threshold": _PRIOR_OVERWRITE_THRESHOLD}).merge(config)
    # Coming after the other recognizers, ours cannot change what they decide elsewhere.
    recognizers = [n for n in nlp.component_names if "doc.ents" in nlp.get_pipe_meta(n).assigns]
    after = recognizers[-1] if recognizers else None
    return cast(Learner, nlp.add_pipe(factory, after=after, config=dict(config)))


def _takes_shipped_prior(config: Config) -> bool:
    name = config.get("model", {}).get("encoder", {}).get("name")
    return (
        name in (None, EncoderSettings.defaults()["name"]) and config.get("prior", "") is not None
    )


def _changed_config(
    nlp: Language, component: Learner, encoder: str | None, settings: dict[str, Any]
) -> Config | None:
    """The component's config with those of `settings` that can change, if that is any change."""
    name = component.name
    current = Config(nlp.get_pipe_config(name))
    if encoder not in (None, own_encoder := current["model"]["encoder"]["name"]):
        raise CrupError(
            f"'{name}' was built on {own_encoder} and cannot move to {encoder}. "
            f"Leave the encoder out, or start again from blank:{nlp.lang}."
        )
    if name in nlp.disabled:
        raise CrupError(f"The component '{name}' is disabled. Enable it before it learns.")
    model, own = settings.get("model", {}), current["model"]
    changes = _changeable(model | {"encoder": own["encoder"]}, own, component.head.settings)
    offered = model.get("encoder", {}) | ({"name": encoder} if encoder else {})
    changes["encoder"] = _changeable(
        offered, own["encoder"], component.model.encoder_model.settings
    )
    config = current.merge(settings | {"model": changes})
    return None if config == current else config


def _changeable(offered: dict[str, Any], own: dict[str, Any], kind: Settings) -> dict[str, Any]:
    """Those of the `offered` settings that a built model can take, with a warning for the rest."""
    taken = {key: value for key, value in offered.items() if key in kind.changeable()}
    for key, value in offered.items():
        if key not in taken and value != own.get(key):
            message = f"{key} = {value!r} has no effect on a component that is built already."
            warnings.warn(message, stacklevel=2)
    return taken


def _replace(nlp: Language, name: str, config: Config, saved: bytes) -> Learner:
    """Put in `name`'s place a component that is made from `config` and has the `saved` state."""
    settings = dict(config)
    factory = settings.pop("factory")
    # Bad settings must show before the trained component is taken out.
    nlp.create_pipe(factory, name, config=settings)
    return cast(Learner, nlp.replace_pipe(name, factory, config=settings)).from_bytes(saved)


@contextmanager
def _valid_settings() -> Iterator[None]:
    try:
        yield
    except ConfigValidationError as error:
        raise CrupError(f"The config has bad settings.\n{str(error).strip()}") from error
