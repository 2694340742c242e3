"""Choose the raw texts whose annotation would teach a pipeline most."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Token
from spacy.util import minibatch

from spacy_crup.corpus import guesses
from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.tokenizing import tokenize
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.label_table import as_labels
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.predictor import Guess, Predictor
from spacy_crup.pipeline.splitting import split_tokens
from spacy_crup.workflow.rulings import overruled
from spacy_crup.workflow.selection import Asked, select

# Texts are ranked on their own first, and this many for each one wanted go on to be compared.
_SHORTLIST = 10
_BATCH_TEXTS = 256


def suggest(
    nlp: Language,
    texts: Iterable[str],
    *,
    count: int = 50,
    labels: Collection[str] | None = None,
    exclude: Iterable[str] = (),
) -> list[dict[str, Any]]:
    """Pick the texts with the most uncertainty for their length, as `teach` does.

    Uncertainty about a word counts once, so the texts do not all ask about the same one.

    nlp: A pipeline that has learned the labels.
    texts: The raw texts, as a list or a stream.
    count: The most texts to pick.
    labels: The labels to improve; by default, all that our components have.
    exclude: Texts that are annotated already. Neither they nor their near-duplicates are picked.
    RETURNS: Records in Prodigy's format, with the model's guesses. `learn` leaves one out until
        its spans change, it gets an `answer`, or it loses its `unreviewed` key.
    """
    if isinstance(texts, str) or isinstance(exclude, str) or count < 1:
        raise CrupError("suggest takes a list or stream of texts, and a count of 1 or more.")
    labels = as_labels(labels or ())
    known = [label for component in learners(nlp) for label in component.labels]
    if not known or not set(labels) <= set(known):
        raise CrupError(
            f"Cannot suggest texts for {', '.join(labels or ['this pipeline'])}: only the labels "
            f"of our components have a confidence ({', '.join(known) or 'none here'})."
        )
    annotated = list(exclude)
    asked, predictor = Asked(annotated), Predictor(learners(nlp), labels or known)
    docs = (tokenize(nlp, text) for text in _distinct(texts, annotated, nlp.max_length))
    candidates = (
        overruled(nlp, doc, guess, labels or known)
        for batch in minibatch(docs, _BATCH_TEXTS)
        for doc, guess in zip(batch, predictor(batch), strict=True)
    )
    shortlist = heapq.nlargest(count * _SHORTLIST, candidates, key=asked.worth)
    return [_record(nlp, guess) for guess in islice(select(shortlist, asked), count)]


def for_doccano(record: dict[str, Any]) -> dict[str, Any]:
    """Tools export the keys that they do not know, so a record must hold its guesses only once."""
    triples = [[span["start"], span["end"], span["label"]] for span in record["spans"]]
    return {"text": record["text"], "label": triples, guesses.KEY: record[guesses.KEY]}


def _distinct(texts: Iterable[str], annotated: Iterable[str], max_length: int) -> Iterator[str]:
    seen = {hash(text.strip()) for text in annotated}
    for number, text in enumerate(texts, 1):
        if len(text) > max_length:
            raise CrupError(
                f"Text {number:,} has {len(text):,} characters, and the pipeline's limit is "
                f"{max_length:,}. Split it into paragraphs."
            )
        if (key := hash(text.strip())) not in seen:
            seen.add(key)
            yield text


def _record(nlp: Language, guess: Guess) -> dict[str, Any]:
    spans = [entity._asdict() | {"score": score} for entity, score in guess.scores.items()]
    record = {"text": guess.text, "spans": spans, guesses.KEY: guesses.mark_of(spans, Place())}
    doc = tokenize(nlp, guess.text)
    count = len(doc)
    split_tokens(doc, (edge for start, end, _ in guess.scores for edge in (start, end)))
    if len(doc) > count:
        # Prodigy refuses a span that cuts one of its tokens, unless the record brings its own.
        record["tokens"] = list(map(_prodigy_token, doc))
        firsts = {token.idx: token.i for token in doc}
        lasts = {token.idx + len(token): token.i for token in doc}
        for span, (start, end, _) in zip(spans, guess.scores, strict=True):
            span |= {"token_start": firsts[start], "token_end": lasts[end]}
    return record


def _prodigy_token(token: Token) -> dict[str, Any]:
    extent = {"start": token.idx, "end": token.idx + len(token)}
    return {"text": token.text, **extent, "id": token.i, "ws": bool(token.whitespace_)}
