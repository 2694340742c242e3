"""What concerns a whole pipeline: finding our components, and the hooks for `spacy train`."""

import copy
from collections.abc import Sequence

from spacy.language import Language
from spacy.strings import StringStore
from spacy.util import resolve_dot_names
from spacy.vocab import Vocab

from spacy_crup.pipeline.learner import Learner


def learners(nlp: Language) -> list[Learner]:
    """Our components in the pipeline, disabled ones included."""
    return [component for _, component in nlp.components if isinstance(component, Learner)]


def begin_task(nlp: Language, labels: Sequence[str] | None) -> None:
    """Tell each component that will be trained which labels the training corpus annotates."""
    config = nlp.config.interpolate()
    if labels is None:
        (corpus,) = resolve_dot_names(config, [config["training"]["train_corpus"]])
        labels = sorted({span.label_ for example in corpus(nlp) for span in example.reference.ents})
    for component in learners(nlp):
        if component.name not in config["training"]["frozen_components"]:
            component.begin_task(labels)


def without_words(nlp: Language) -> Language:
    """A stand-in for `nlp.to_disk` whose string store has only labels and words with vectors."""
    strings, vectors = nlp.vocab.strings, nlp.vocab.vectors
    kept = [label for labels in nlp.pipe_labels.values() for label in labels]
    kept += [strings[key] for key in vectors if key in strings]
    stand_in = copy.copy(nlp)
    stand_in.vocab = Vocab(strings=StringStore(kept), lookups=nlp.vocab.lookups)
    stand_in.meta = copy.deepcopy(nlp.meta)
    # A vocab that is given vectors takes in all their strings, and lends them its own store.
    vectors.strings = StringStore()
    stand_in.vocab.vectors = vectors
    vectors.strings = strings
    return stand_in
