"""The hooks for `spacy train`."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.util import dot_to_object, resolve_dot_names

from spacy_crup.pipeline.gold import Gold, read_examples
from spacy_crup.pipeline.guard import guard_training
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.saving import guard_saving


def begin_task(nlp: Language, labels: Sequence[str] | None) -> None:
    """Have each component that will be trained begin a task on the training corpus."""
    labels, golds = read_training_corpus(nlp, labels)
    guard_training(nlp)
    guard_saving(nlp)
    frozen = nlp.config.interpolate()["training"]["frozen_components"]
    for component in learners(nlp):
        component.nlp = nlp  # A sourced component still belongs to its source.
        if labels and component.name not in frozen:
            component.plan_task(labels, golds)
            # A stock `ner` brings this weight. On data for new labels, forgetting raises `ents_f`.
            weights = nlp.config["training"]["score_weights"]
            if component.is_trained and weights["ents_retained_f"]:
                weights["ents_f"] = 0.0


def read_training_corpus(
    nlp: Language, labels: Sequence[str] | None
) -> tuple[Sequence[str], list[Gold]]:
    """The labels that the config's corpus is annotated for, and its texts unless it is streamed."""
    config = nlp.config.interpolate()
    training = config["training"]
    # `spacy assemble` needs no corpus, while `spacy train` has insisted on one by now.
    if dot_to_object(config, training["train_corpus"]).get("path", "") is None:
        return [], []
    (corpus,) = resolve_dot_names(config, [training["train_corpus"]])
    # A streamed corpus may not fit in memory, or have no end.
    is_streamed = training["max_epochs"] == -1
    examples = () if is_streamed and labels else corpus(nlp)
    found, golds = read_examples(examples, keep=not is_streamed)
    return found if labels is None else labels, golds
