"""The package's ordinary text, on which a pipeline is run before and after it changes."""

from collections.abc import Sequence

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
    """If components are only appended to a stock pipeline, that reads the docs once.

    Its docs are handed on, and not copied, since a component may have put anything into them.
    """

    def __init__(self, docs: Sequence[Doc]) -> None:
        self._docs = docs
        #: A pipeline and its components, none of which learning changes, and what they have read.
        self._readers: list[object] = []
        self._read_docs: list[Doc] = []

    def __call__(self, nlp: Language) -> list[Prediction]:
        readers: list[object] = [nlp, *(pipe for _, pipe in nlp.pipeline)]
        done, docs = self._readers, self._read_docs
        if not done or readers[: len(done)] != done:
            done, docs = [nlp], [unannotated(doc, nlp) for doc in self._docs]
        self._read_docs = _run(nlp, readers[len(done) :], docs)
        self._readers = [] if any(isinstance(one, _OURS) for one in readers) else readers
        return list(map(Prediction.of, self._read_docs))


def _run(nlp: Language, pipes: Sequence[object], docs: list[Doc]) -> list[Doc]:
    for pipe in pipes if docs else ():
        if isinstance(pipe, Recognizer) and pipe.model.is_initialized:
            # Read afresh, so that no other docs' features can reach the disk.
            preload(pipe.model.encoder_model, [read_words(doc).texts for doc in ordinary_docs(nlp)])
            pipe.set_annotations(docs, pipe.decoder(docs, use_cache=True))
        else:
            docs = list(run_pipe(pipe, docs))
    return docs
