"""`spacy train` on a base whose components a config cannot know beforehand."""

from collections.abc import Sequence
from contextlib import ExitStack

from spacy.language import Language

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.callbacks import read_training_corpus
from spacy_crup.pipeline.guard import guard_training
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.meta import refresh_meta
from spacy_crup.pipeline.saving import guard_saving
from spacy_crup.workflow.learn.choice import TaskFacts
from spacy_crup.workflow.learn.component import prepare_component
from spacy_crup.workflow.learn.config import LearnConfig
from spacy_crup.workflow.load import load


def extend_base(
    nlp: Language, base: str | None, wanted: str | None, labels: Sequence[str] | None
) -> None:
    """Fill the empty `nlp` with `base`, and freeze all but the component that will learn."""
    if base is None or nlp.component_names:
        raise CrupError(
            "spacy_crup.extend_base.v1 needs a base, as in --paths.base en_core_web_sm, "
            "and a config with `pipeline = []`."
        )
    _take_over(nlp, load(base))
    labels, golds = read_training_corpus(nlp, labels)
    # A streamed corpus is not counted, and is taken to be large.
    mentions = sum(len(gold.only(labels).entities) for gold in golds) if golds else None
    training, facts = nlp.config["training"], TaskFacts(labels, mentions)
    learner, _ = prepare_component(
        nlp, facts, wanted=wanted, config=LearnConfig(), seed=training["seed"], undo=ExitStack()
    )
    learner.plan_task(labels, golds)
    training["frozen_components"] = [name for name in nlp.component_names if name != learner.name]
    own_weights = nlp.get_pipe_meta(learner.name).default_score_weights or {}
    training["score_weights"] = dict.fromkeys(nlp.config["training"]["score_weights"]) | own_weights
    # The saved pipeline has its components, and must not fetch them again.
    nlp.config["initialize"]["after_init"] = None


def _take_over(nlp: Language, base: Language) -> None:
    if base.lang != nlp.lang:
        raise CrupError(f"The base's language is {base.lang}. Add --nlp.lang {base.lang}.")
    refresh_meta(base)
    nlp.vocab, nlp.tokenizer, nlp.meta = base.vocab, base.tokenizer, base.meta
    nlp.config["nlp"]["tokenizer"] = base.config.interpolate()["nlp"]["tokenizer"]
    for name in base.component_names:
        nlp.add_pipe(name, source=base)
    for name in base.disabled:
        nlp.disable_pipe(name)
    for component in learners(nlp):
        component.nlp = nlp
    guard_training(nlp)
    guard_saving(nlp)
