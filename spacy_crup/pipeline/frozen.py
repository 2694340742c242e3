"""A pipeline as it is now, while one of its components goes on learning."""

from collections.abc import Iterable
from copy import copy

from spacy.tokens import Doc

from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.rereading import run_pipe


class FrozenPipeline:
    """Reads from the encoder's cache, so it is for texts that are read again and again."""

    def __init__(self, learner: Recognizer) -> None:
        self._learner, self._twin, self._decoder = learner, None, None
        if learner.model.is_initialized:
            self._decoder = decoder = learner.decoder.snapshot()
            self._twin = copy(learner)
            self._twin.head, self._twin.table = decoder.head, decoder.table

    def __call__(self, texts: Iterable[Doc]) -> list[Doc]:
        docs = list(texts)
        for _, pipe in self._learner.nlp.pipeline:
            if pipe is not self._learner:
                docs = list(run_pipe(pipe, docs))
            elif self._twin and self._decoder:
                self._twin.set_annotations(docs, self._decoder(docs, use_cache=True))
        return docs
