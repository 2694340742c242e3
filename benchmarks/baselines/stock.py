"""The four ways in which a spaCy user adds a label to a stock pipeline without this package."""

import math
import random
from collections.abc import Sequence
from typing import Any, cast

from pydantic import NonNegativeFloat, PositiveInt
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from benchmarks.ours import example_of
from benchmarks.recipe import Recipe
from spacy_crup.settings import Settings
from spacy_crup.workflow.predictions import unannotated


class StockRecipe:
    """Changes `nlp` in place."""

    class Options(Settings):
        """From `--set baseline.KEY=VALUE`."""

    def __init__(self, recipe: Recipe, nlp: Language) -> None:
        self.nlp, self.seed = nlp, recipe.seed
        self.options = self.Options(**recipe.baseline)
        #: Where a new component goes.
        self.before = "ner" if "ner" in nlp.pipe_names else None

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        raise NotImplementedError


class Ruler(StockRecipe):
    """Every annotated mention becomes a pattern, whatever its case, ahead of the `ner`."""

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        ruler = self.nlp.add_pipe("entity_ruler", "new_ruler", before=self.before)
        mentions = sorted(
            {(e.label_, *(word.lower_ for word in e)) for doc in docs for e in doc.ents}
        )
        patterns = [
            {"label": label, "pattern": [{"LOWER": word} for word in words]}
            for label, *words in mentions
        ]
        cast(Any, ruler).add_patterns(patterns)
        return {}


class Resume(StockRecipe):
    """The `ner` goes on training, on data in which its old entities are O."""

    class Options(StockRecipe.Options):
        epochs: PositiveInt = 30
        most_updates: PositiveInt = 2000
        batch_texts: PositiveInt = 8
        dropout: NonNegativeFloat = 0.5
        learn_rate: NonNegativeFloat = 1e-3

    options: Options

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        fix_random_seed(self.seed)
        options, examples = self.options, self.examples(docs)
        ner = self.recognizer(examples, labels)
        optimizer = self.nlp.create_optimizer()
        optimizer.learn_rate = options.learn_rate
        batches = math.ceil(len(examples) / options.batch_texts)
        epochs = min(options.epochs, math.ceil(options.most_updates / batches))
        generator = random.Random(self.seed)
        for _ in range(epochs):
            for batch in minibatch(generator.sample(examples, len(examples)), options.batch_texts):
                ner.update(batch, sgd=optimizer, drop=options.dropout)
        return {"training_steps": epochs * batches}

    def examples(self, docs: Sequence[Doc]) -> list[Example]:
        return [example_of(doc, self.nlp) for doc in docs]

    def recognizer(self, examples: Sequence[Example], labels: Sequence[str]) -> Any:
        # On a shared encoder, training the `ner` would harm the tagger and parser too.
        for name in listened_to_by_ner(self.nlp):
            self.nlp.replace_listeners(name, "ner", ["model.tok2vec"])
        ner = cast(Any, self.nlp.get_pipe("ner"))
        for label in labels:
            ner.add_label(label)
        return ner


class Rehearsal(Resume):
    """As `Resume`, with the base's own entities added to the texts wherever the gold has none."""

    def examples(self, docs: Sequence[Doc]) -> list[Example]:
        guessed = self.nlp.pipe(unannotated(doc, self.nlp) for doc in docs)
        return super().examples(list(map(_with_guesses, docs, guessed)))


class SecondNer(Resume):
    """A new `ner` for the new labels, ahead of the old one, which respects its entities."""

    def recognizer(self, examples: Sequence[Example], labels: Sequence[str]) -> Any:
        ner = cast(Any, self.nlp.add_pipe("ner", "new_ner", before=self.before))
        ner.initialize(lambda: examples, nlp=self.nlp)
        return ner


def listened_to_by_ner(nlp: Language) -> list[str]:
    # Each library's encoder component has this attribute, and they share no base class.
    return [name for name, one in nlp.pipeline if "ner" in getattr(one, "listening_components", ())]


def _with_guesses(gold: Doc, guessed: Doc) -> Doc:
    merged = gold.copy()
    free = [
        Span(merged, guess.start, guess.end, guess.label_)
        for guess in guessed.ents
        if not any(token.ent_type for token in gold[guess.start : guess.end])
    ]
    merged.set_ents(free, default="unmodified")
    return merged
