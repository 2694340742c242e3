"""The suite's regimes that start from terms and raw text, and not from annotated texts."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy.tokens import Doc, Span

import spacy_crup
from benchmarks.experiment import Result
from benchmarks.methods import Learns, teach
from benchmarks.ours import Ours
from spacy_crup.annotations import Entity, entities_of, longest
from spacy_crup.batching import first_words
from spacy_crup.words import read_words
from spacy_crup.workflow.passages import split_passages
from spacy_crup.workflow.teach import Notebook, Session, Trainee

RAW_WORDS = 20_000
_ANSWERS = 50
#: On the page it relearns after every answer that it has time for, which would be slow to run.
_ANSWERS_BETWEEN_RELEARNING = 10


def terms_20(method: Learns, pool: Sequence[Doc], label: str, base: str) -> Result:
    """Twenty distinct mentions as a term list, and the start of the pool as raw text."""
    terms, raw = _first_terms(pool, label, 20), first_words(pool, RAW_WORDS)
    if not isinstance(method, Ours):
        return teach(method, [term.as_doc() for term in terms], [label])
    recipe, start = method.recipe, time.perf_counter()
    spacy_crup.learn(
        method.nlp,
        terms=[term.text for term in terms],
        labels=[label],
        text=[method.nlp.make_doc(text) for text in split_passages(doc.text for doc in raw)],
        encoder=recipe.encoder,
        config=recipe.config,
        seed=recipe.seed,
        measure=False,
    )
    return {"sentences": 0, "mentions": len(terms), "seconds": time.perf_counter() - start}


def taught_50(
    method: Learns, pool: Sequence[Doc], label: str, base: str, *, at_random: bool = False
) -> Result:
    """Five terms and that raw text. Then the gold answers fifty questions, or random passages."""
    assert isinstance(method, Ours)
    recipe, raw, start = method.recipe, first_words(pool, RAW_WORDS), time.perf_counter()
    gold = dict(_passages(raw, label))
    trainee = Trainee(
        base,
        gold,
        labels=[label],
        terms=[term.text for term in _first_terms(pool, label, 5)],
        encoder=recipe.encoder,
        config=recipe.config,
        seed=recipe.seed,
    )
    with tempfile.TemporaryDirectory() as folder, Notebook(Path(folder, "a"), [label]) as notebook:
        session = Session(trainee, notebook)
        for number, text in enumerate(trainee.pool.passages[:_ANSWERS]):
            if not at_random:
                if number % _ANSWERS_BETWEEN_RELEARNING == 0:
                    session.relearn()
                    while session.reread():
                        pass
                if (asked := session.asked()) is None:
                    break
                text = asked
            session.answer(text, _on_whole_words(trainee.pool.doc(text), gold[text]))
        progress = session.progress()
        method.nlp, _ = session.lesson().learn(measure=False)
    seconds = time.perf_counter() - start
    return {"sentences": progress.answered, "mentions": progress.mentions, "seconds": seconds}


def _first_terms(pool: Sequence[Doc], label: str, count: int) -> list[Span]:
    distinct: dict[str, Span] = {}
    for mention in (entity for doc in pool for entity in doc.ents if entity.label_ == label):
        distinct.setdefault(mention.text.lower(), mention)
    return list(distinct.values())[:count]


def _passages(docs: Sequence[Doc], label: str) -> Iterator[tuple[str, list[Entity]]]:
    """Each passage as `teach` cuts it, with the part of each gold mention that lies in it."""
    for doc in docs:
        text, offset = doc.text, 0
        mentions = [entity for entity in entities_of(doc) if entity.label == label]
        for passage in split_passages([text]):
            offset = text.index(passage, offset)
            shifted = (
                Entity(max(start - offset, 0), min(end - offset, len(passage)), label)
                for start, end, _ in mentions
            )
            yield passage, [entity for entity in shifted if entity.start < entity.end]
            offset += len(passage)


def _on_whole_words(doc: Doc, entities: Sequence[Entity]) -> list[Entity]:
    """As near to the gold as the page lets a user mark."""
    words = read_words(doc)
    places = ((words.touching(start, end), label) for start, end, label in entities)
    return longest(Entity(*words.characters(*at), label) for at, label in places if at[0] < at[1])
