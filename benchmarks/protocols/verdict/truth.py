"""What a lesson really did, by gold that neither the model nor the verdict has seen."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_crup.annotations import Entity
from spacy_crup.scoring import Annotation, Counts
from spacy_crup.workflow.evaluate import predict


def counts_of(
    nlp: Language,
    docs: Sequence[Doc],
    labels: Collection[str],
    parents: Mapping[str, str] | None = None,
) -> dict[str, Counts]:
    """Each label as `evaluate` scores it. A child's entities count for its parent too."""
    counts, parents = dict.fromkeys(labels, Counts()), parents or {}
    for doc, prediction in zip(docs, predict(nlp, docs), strict=True) if labels else ():
        gold = Annotation(doc, labels)
        found = gold.counted(prediction)
        found += [Entity(*one[:2], parents[one.label]) for one in found if one.label in parents]
        counts = {label: own + gold.count(found, label) for label, own in counts.items()}
    return counts


def f1_of(
    nlp: Language,
    docs: Sequence[Doc],
    labels: Collection[str],
    parents: Mapping[str, str] | None = None,
) -> dict[str, float]:
    return {label: own.f1 for label, own in counts_of(nlp, docs, labels, parents).items()}


class RememberingNer:
    """A stock `ner` that reads each text once, since no lesson changes it."""

    def __init__(self, ner: Any) -> None:
        self._ner = ner
        self._found: dict[bytes, list[tuple[int, int, str]]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ner, name)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], **ignored: Any) -> Iterator[Doc]:
        docs = [(doc.to_array(["ORTH", "NORM"]).tobytes(), doc) for doc in stream]
        unread = {key: doc for key, doc in docs if key not in self._found}
        for key, doc in zip(unread, self._ner.pipe(unread.values()), strict=True):
            self._found[key] = [(one.start, one.end, one.label_) for one in doc.ents]
        for key, doc in docs:
            doc.set_ents([Span(doc, *one) for one in self._found[key]], default="outside")
            yield doc
