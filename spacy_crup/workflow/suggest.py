"""Choose the raw texts whose annotation would teach a pipeline most."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import confidence
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.callbacks import learners

# Texts are ranked on their own first, and this many for each one wanted go on to be compared.
_SHORTLIST = 10
# Reading a text costs an annotator its words, and this many more for getting started.
_STARTING_COST = 20


def suggest(
    nlp: Language, texts: Iterable[str], *, count: int = 50, labels: Collection[str] | None = None
) -> list[dict[str, Any]]:
    """The `count` texts with the most doubt for their length, as records for an annotation tool.

    Doubt about a mention counts once, so the texts do not all ask about the same word.
    """
    known = [label for component in learners(nlp) for label in component.labels]
    if not known or not set(labels or ()) <= set(known):
        raise CrupError(
            f"Cannot suggest texts for {', '.join(labels or ['this pipeline'])}: only the labels "
            f"of crup_ner and fscil_crf_ner have a confidence ({', '.join(known) or 'none here'})."
        )
    records = (_record(doc, labels or known) for doc in nlp.pipe(texts))
    shortlist = heapq.nlargest(count * _SHORTLIST, records, key=lambda one: _worth(one, ()))
    return list(_pick(list({one["text"]: one for one in shortlist}.values()), count))


def _record(doc: Doc, labels: Collection[str]) -> dict[str, Any]:
    """Prodigy reads `spans`, doccano reads `label`, and Label Studio takes the `text`."""
    spans = [
        {"start": span.start_char, "end": span.end_char, "label": span.label_, "score": score}
        for span in doc.ents
        if span.label_ in labels and (score := confidence(span)) is not None
    ]
    triples = [[span["start"], span["end"], span["label"]] for span in spans]
    return {"text": doc.text, "spans": spans, "label": triples}


def _doubts(record: dict[str, Any]) -> dict[str, float]:
    text = record["text"]
    return {
        text[span["start"] : span["end"]].lower(): 1 - span["score"] for span in record["spans"]
    }


def _worth(record: dict[str, Any], asked: Collection[str]) -> float:
    doubt = sum(doubt for mention, doubt in _doubts(record).items() if mention not in asked)
    return doubt / (len(record["text"].split()) + _STARTING_COST)


def _pick(records: list[dict[str, Any]], count: int) -> Iterator[dict[str, Any]]:
    """Greedily. A text's worth only falls as others are picked, so old values are upper bounds."""
    asked: set[str] = set()
    queue = [(-_worth(record, asked), index) for index, record in enumerate(records)]
    heapq.heapify(queue)
    while queue and count:
        stale, index = heapq.heappop(queue)
        if (fresh := -_worth(records[index], asked)) > stale:
            heapq.heappush(queue, (fresh, index))
            continue
        asked.update(_doubts(records[index]))
        count -= 1
        yield records[index]
