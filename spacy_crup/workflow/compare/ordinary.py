"""The package's ordinary text, on which a pipeline is run before and after it changes."""

from collections.abc import Sequence
from itertools import takewhile

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.ordinary import read_ordinary
from spacy_crup.pipeline.ordinary_cache import preload
from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.rereading import run_pipe
from spacy_crup.pipeline.rules import Ruler
from spacy_crup.pipeline.stock import LabelMap
from spacy_crup.scoring import Prediction
from spacy_crup.words import read_words
from spacy_crup.workflow.predictions import unannotated

_OURS = (Recognizer, LabelMap, Ruler)


def ordinary_docs(nlp: Language) -> list[Doc]:
    """The part of it that no model is trained on."""
    return [nlp.make_doc(text) for text in read_ordinary(nlp.lang or "", "report")]


class OrdinaryReader:
    """Only our own components ever change, so those that come before them read the docs once."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        self._docs = docs
        self._readers: list[object] = []
        self._read_docs: list[Doc] = []

    def __call__(self, nlp: Language) -> list[Prediction]:
        pipes = [pipe for _, pipe in nlp.pipeline]
        base = list(takewhile(lambda pipe: not isinstance(pipe, _OURS), pipes))
        if self._readers != [nlp, *base]:
            self._readers, docs = [nlp, *base], [unannotated(doc, nlp) for doc in self._docs]
            self._read_docs = _run(nlp, base, docs)
        docs = _run(nlp, pipes[len(base) :], [doc.copy() for doc in self._read_docs])
        return list(map(Prediction.of, docs))


def _run(nlp: Language, pipes: Sequence[object], docs: list[Doc]) -> list[Doc]:
    for pipe in pipes if docs else ():
        if isinstance(pipe, Recognizer) and pipe.model.is_initialized:
            preload(pipe.model.encoder_model, [read_words(doc).texts for doc in ordinary_docs(nlp)])
            pipe.set_annotations(docs, pipe.decoder(docs, use_cache=True))
        else:
            docs = list(run_pipe(pipe, docs))
    return docs
