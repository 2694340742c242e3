"""Short training runs on the toy language, and ways to look at their results."""

from copy import deepcopy
from functools import cache

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.util import minibatch

import spacy_crup
from spacy_crup.pipeline.learner import learners
from spacy_crup.scoring import Annotation, annotations_of, score_entities
from spacy_crup.workflow.evaluate import predict
from tests.support.tiny import prior_of, toy_docs, toy_examples

#: Enough to learn the toy language, and one step for tests that only need a changed model.
QUICK = {"epochs": 5, "batch_texts": 10, "learn_rate": 0.005}
TOKEN = {"epochs": 1, "batch_texts": 100}

SENTENCE = "Dara Okafor took aspirin in Oslo ."
OLD_ENTITIES = [("Dara Okafor", "PER"), ("Oslo", "LOC")]
ALL_ENTITIES = [("Dara Okafor", "PER"), ("aspirin", "DRUG"), ("Oslo", "LOC")]


def teach(nlp, data, *, schedule=QUICK, settings=None, measure=False, **options):
    """`learn` from docs or a path, or from toy sentences annotated for the labels in a string.

    Unless another is named, the pipeline's last component learns, or else a new `linear_ner`.
    """
    if isinstance(data, str):
        data = toy_docs(nlp.vocab, 50, data.split(), seed=sum(data.encode()))
    factories = {one.name: nlp.get_pipe_meta(one.name).factory for one in learners(nlp)}
    name = options.setdefault("component", next(reversed(factories), "linear_ner"))
    factory = factories.get(name, name)
    prior = {} if name in factories else prior_of(options.get("encoder"))
    config = {
        "learn": {} if factory == "linear_ner" else schedule,
        "components": {factory: prior | (settings or {})},
    }
    return spacy_crup.learn(nlp, data, config=config, measure=measure, **options)


def update(nlp, labels, optimizer, *, texts=400, batch_size=8, seed=0):
    """`nlp.update` on a stream of toy sentences that are annotated for `labels`."""
    losses = {}
    for batch in minibatch(toy_examples(nlp, texts, labels.split(), seed), batch_size):
        nlp.update(batch, sgd=optimizer, losses=losses)
    return losses


def worst_f1(nlp, labels):
    """As `evaluate` scores it, which spends most of its time on explaining the mistakes."""
    docs = toy_docs(nlp.vocab, 60, names := labels.split(), seed=99)
    counted = list(map(Annotation.counted, annotations_of(docs, names), predict(nlp, docs)))
    scores = score_entities(docs, counted, names)
    return min(scores.per_label[label].f1 for label in names)


@cache
def toy_texts(count):
    return [doc.text for doc in toy_docs(spacy.vocab.Vocab(), count, [], seed=98)]


def scored(doc):
    return [(e.start, e.end, e.label_, spacy_crup.confidence(e)) for e in doc.ents]


def predictions(nlp, count=30, **options):
    """Entities and exact confidences on some toy sentences."""
    return [scored(doc) for doc in nlp.pipe(toy_texts(count), **options)]


def roughly(found):
    """`predictions` whose confidences may differ by rounding."""
    return [[(*e[:3], pytest.approx(e[3], abs=1e-4)) for e in entities] for entities in found]


def learned(component):
    """All that training can change. The saved bytes also hold a path, which differs."""
    tensors = component.model.trained_state().items()
    weights = {name: tensor.cpu().numpy().tobytes() for name, tensor in tensors}
    return deepcopy((component.table, component.plan)), component.head.describe(), weights


def marked(vocab, text):
    """A gold doc from words in which an entity is written `Dara_Okafor/PER`."""
    words, entities = [], []
    for part in text.split():
        mention, _, label = part.partition("/")
        start = len(words)
        words += mention.split("_")
        entities += [(start, len(words), label)] * bool(label)
    doc = Doc(vocab, words=words)
    doc.set_ents([Span(doc, *entity) for entity in entities])
    return doc


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}
