"""Get the chosen component ready to learn: find it, add it, or convert a saved one."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any, cast

from confection import Config, ConfigValidationError
from spacy.language import Language

from spacy_crup.encoding.settings import full_name
from spacy_crup.errors import CrupError
from spacy_crup.nn.seeding import seeded
from spacy_crup.pipeline.learner import Learner, learners
from spacy_crup.pipeline.rules import RULES, last_recognizer
from spacy_crup.prior.files import choose_tuning
from spacy_crup.saved.conversion import is_solved, linear_config, move_scores
from spacy_crup.settings import Settings
from spacy_crup.workflow.learn.choice import LINEAR, Present, TaskFacts, choose_component
from spacy_crup.workflow.learn.config import LearnConfig
from spacy_crup.workflow.learn.task_labels import known_labels


def prepare_component(
    nlp: Language,
    task: TaskFacts,
    *,
    config: LearnConfig,
    seed: int,
    undo: ExitStack,
    wanted: str | None = None,
    encoder: str | None = None,
) -> tuple[Learner, str | None]:
    """The component, and the name of the saved one that it was converted from, if any.

    Closing `undo` takes back this, and all that the component learns.
    """
    present = [_describe(nlp, component) for component in learners(nlp)]
    wanted = wanted or config.factory
    factory, name = choose_component(present, task, known=known_labels(nlp), wanted=wanted)
    config.check(factory)
    if name in nlp.disabled:
        raise CrupError(f"The component '{name}' is disabled. Enable it before it learns.")
    converted = name if name and nlp.get_pipe_meta(name).factory != factory else None
    with seeded(seed), _valid_settings():
        if name is None:
            component = _add(nlp, factory, encoder, config.settings, undo)
        else:
            component = (
                _convert(nlp, name, undo) if converted else cast(Learner, nlp.get_pipe(name))
            )
            if changed := _changed_config(nlp, component, encoder, config.settings):
                component = _reconfigure(nlp, component, changed, undo)
        component.load_encoder()
    undo.callback(component.undo_point())
    return component, converted


def _describe(nlp: Language, component: Learner) -> Present:
    own = [label for label in component.labels if component.table.own_indices([label])]
    present = Present(component.name, nlp.get_pipe_meta(component.name).factory, own)
    if not component.is_trained:
        return present._replace(state="new")
    if getattr(component.head, "imported", None) is not None:
        return present._replace(state="imported")
    return present._replace(state="solved") if is_solved(component) else present


def _add(
    nlp: Language, factory: str, encoder: str | None, settings: dict[str, Any], undo: ExitStack
) -> Learner:
    config = Config(settings)
    if encoder is not None:
        config = config.merge({"model": {"encoder": {"name": encoder}}})
    is_default = factory == LINEAR and not config.keys() & {"model", "prior"}
    if lender := _encoder_lender(nlp) if is_default else None:
        own = lender.model.encoder_model.settings
        fixed = own.model_dump(exclude=set(own.changeable()))
        config = config.merge({"prior": lender.settings.prior, "model": {"encoder": fixed}})
    # Coming after the other recognizers, ours cannot change what they decide elsewhere.
    after, name = last_recognizer(nlp), _free_name(nlp, factory)
    before = RULES if after is None and RULES in nlp.component_names else None
    added = nlp.add_pipe(factory, name, before=before, after=after, config=dict(config))
    component = cast(Learner, added)
    undo.callback(nlp.remove_pipe, name)
    if lender is not None:
        component.copy_encoder(lender)
    return component


def _encoder_lender(nlp: Language) -> Learner | None:
    """The last of our components, unless its encoder has no prior and the pipeline is English.

    With a copy of its encoder, a pipeline goes on learning offline, on what its user chose.
    """
    last = next((one for one in reversed(learners(nlp)) if one.is_trained), None)
    if last is None or nlp.lang != "en" or last.find_prior() is not None:
        return last
    return last if choose_tuning(last.settings.prior, last.model.encoder) else None


def _convert(nlp: Language, name: str, undo: ExitStack) -> Learner:
    solved, config = cast(Learner, nlp.get_pipe(name)), nlp.get_pipe_config(name)
    undo.callback(_replace, nlp, name, config, solved.to_bytes())
    move_scores(solved, linear := _replace(nlp, name, linear_config(config)))
    if name == config["factory"]:
        nlp.rename_pipe(name, renamed := _free_name(nlp, LINEAR))
        undo.callback(nlp.rename_pipe, renamed, name)
        linear.name = renamed
    return linear


def _reconfigure(nlp: Language, component: Learner, config: Config, undo: ExitStack) -> Learner:
    name, saved = component.name, component.to_bytes()
    unchanged = nlp.get_pipe_config(name)
    # Without weights there are only labels to keep, and the model itself may change.
    changed = _replace(nlp, name, config, saved if component.model.is_initialized else None)
    changed.table.names = list(component.table.names)
    undo.callback(_replace, nlp, name, unchanged, saved)
    return changed


def _free_name(nlp: Language, name: str) -> str:
    names = (name + f"_{number}" * (number > 1) for number in count(1))
    return next(one for one in names if one not in nlp.component_names)


def _changed_config(
    nlp: Language, component: Learner, encoder: str | None, settings: dict[str, Any]
) -> Config | None:
    """The component's config with those of `settings` that can change, if that is any change."""
    name = component.name
    current = Config(nlp.get_pipe_config(name))
    own_encoder = component.model.encoder_model
    if not component.model.is_initialized:
        config = current.merge(settings).merge(
            {"model": {"encoder": {"name": encoder}}} if encoder else {}
        )
        return None if config == current else config
    if encoder and full_name(encoder) != own_encoder.source:
        raise CrupError(
            f"'{name}' was built on {own_encoder.source} and cannot move to {encoder}. "
            f"Leave the encoder out, or start again from blank:{nlp.lang}."
        )
    model, own = settings.get("model", {}), current["model"]
    of_head = getattr(component.head, "settings", Settings())
    changes = _changeable(model | {"encoder": own["encoder"]}, own, of_head)
    built = own["encoder"] | {"name": own_encoder.source}
    offered = dict(model.get("encoder", {}))
    if named := encoder or offered.get("name"):
        offered["name"] = full_name(named)
    changes["encoder"] = _changeable(offered, built, own_encoder.settings)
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


def _replace(
    nlp: Language, name: str, config: Mapping[str, Any], saved: bytes | None = None
) -> Learner:
    """Put in `name`'s place a component that is made from `config`, and has any `saved` state."""
    settings = dict(config)
    factory = settings.pop("factory")
    # Bad settings must show before the trained component is taken out.
    nlp.create_pipe(factory, name, config=settings)
    component = cast(Learner, nlp.replace_pipe(name, factory, config=settings))
    return component if saved is None else component.from_bytes(saved)


@contextmanager
def _valid_settings() -> Iterator[None]:
    try:
        yield
    except ConfigValidationError as error:
        raise CrupError(f"The config has bad settings.\n{str(error).strip()}") from error
