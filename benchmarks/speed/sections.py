"""The comparisons. In each table, the first row is the one that the others are measured by."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import cycle
from time import perf_counter
from typing import Any, cast

import torch
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from benchmarks.cache import sharing_features
from benchmarks.dataset import count_mentions, masked
from benchmarks.experiment import Result
from benchmarks.methods import choose
from benchmarks.ours import example_of
from benchmarks.provenance import provenance
from benchmarks.recipe import without_folder
from benchmarks.speed import peers
from benchmarks.speed.bench import Bench, Subject, annotating, copy_of, f1_on, optimized
from benchmarks.speed.race import Contender, race, seconds_of
from benchmarks.speed.shipping import ways_to_ship
from benchmarks.tasks import few_of_each
from spacy_crup.encoding.int8.runtime import import_runtime
from spacy_crup.encoding.transformer import TransformerEncoder
from spacy_crup.pipeline.learner import learners
from spacy_crup.report.wording import counted
from spacy_crup.workflow.evaluate import entity_labels, predict_entities
from spacy_crup.workflow.learn import learn
from spacy_crup.workflow.learn.choice import FACTORIES, LINEAR
from spacy_crup.workflow.load import import_classifier, load
from spacy_crup.workflow.predictions import unannotated

#: Titles and their rows.
Tables = Iterator[tuple[str, list[dict[str, Any]]]]

_LIBRARIES = ("spacy", "spacy-transformers", "torch", "transformers", "onnxruntime")
_STOCK = "transformer + ner"
_OURS = [Subject(name, optimized) for name in FACTORIES for optimized in (False, True)]
_DEFAULT = [Subject(LINEAR, optimized) for optimized in (False, True)]
_SHALLOW = Subject(LINEAR, optimized=True, depths=(0.0, 0.17))
_DOCUMENT_WORDS = 500
_STEPS, _STEP_TEXTS = 2, 32
_MANY_LABELS = 66
_SCHEMA_LABELS, _SCHEMA_MENTIONS = 50, 5
# The slow sections time this part of the words.
_SLOW_PART = 5


def stock(bench: Bench) -> Tables:
    peer = annotating(_STOCK, bench.stock, bench.sentences)
    ours = [bench.contender(subject, bench.sentences, scored=True) for subject in _OURS]
    yield "Sentences, against the stock pipeline", race([peer, *ours], bench.repeats)


def cnn(bench: Bench) -> Tables:
    peer = annotating("spaCy's ner", peers.only_ner(bench.baseline), bench.sentences)
    subjects = (_DEFAULT[1], _SHALLOW)
    ours = [bench.contender(subject, bench.sentences, scored=True) for subject in subjects]
    yield "Sentences, against the baseline's ner", race([peer, *ours], bench.repeats)


def imported(bench: Bench) -> Tables:
    docs = bench.test_words(bench.limit // _SLOW_PART)
    plain = import_classifier(bench.classifier, lang=bench.lang)
    contenders = [peers.transformers_pipeline(bench.classifier, docs)]
    for name, nlp in {"imported": plain, "imported, optimized": optimized(plain)}.items():
        contenders.append(annotating(name, nlp, docs, f1_on(nlp, bench.sentences)))
    yield "An imported classifier", race(contenders, bench.repeats)


def step(bench: Bench) -> Tables:
    docs = bench.training[: _STEPS * _STEP_TEXTS]
    ((label, _),) = count_mentions(bench.training).most_common(1)
    batches = list(minibatch(masked(docs, [label]), _STEP_TEXTS))
    nlp = copy_of(bench.pipeline(Subject("crup_ner")))
    (component,) = learners(nlp)
    component.begin_task([label])
    optimizer = nlp.create_optimizer()
    plain_step = peers.fine_tuning_step(bench.encoder, [label])

    def plain_epoch() -> None:
        for batch in batches:
            plain_step(batch)

    def later_epoch() -> None:
        for batch in batches:
            nlp.update([example_of(doc, nlp) for doc in batch], sgd=optimizer)

    def first_epoch() -> None:
        component.model.encoder.cache.clear()
        later_epoch()

    epochs = {
        "plain fine-tuning": plain_epoch,
        "crup_ner, first epoch": first_epoch,
        "crup_ner, later epochs": later_epoch,
    }
    contenders = [Contender(name, run, sum(map(len, docs))) for name, run in epochs.items()]
    yield f"Training steps of {_STEP_TEXTS} sentences", race(contenders, bench.repeats)


def length(bench: Bench) -> Tables:
    words = bench.limit // _SLOW_PART
    for name in FACTORIES:
        nlp = bench.pipeline(Subject(name))
        contenders = [
            annotating(f"{size:,} words", nlp, bench.documents(words=size, count=1))
            for size in (words, 10 * words)
        ]
        yield f"One document, ten times as long: {name}", race(contenders, bench.repeats)


def labels(bench: Bench) -> Tables:
    for name in FACTORIES:
        few = bench.pipeline(Subject(name))
        many = copy_of(few)
        bench.log(f"Adding labels to {name}")
        _add_labels(many, name, bench.training, _MANY_LABELS)
        contenders = [
            annotating(f"{len(entity_labels(nlp))} labels", nlp, bench.sentences)
            for nlp in (few, many)
        ]
        yield f"Labels added one task at a time: {name}", race(contenders, bench.repeats)


def schema(bench: Bench) -> Tables:
    names = bench.dataset.choose_labels(None, _SCHEMA_LABELS)
    pipelines = {}
    with sharing_features(None):  # Only while they learn.
        for count in (1, _SCHEMA_LABELS):
            bench.log(f"Training {LINEAR} on {counted(count, 'label')}")
            docs = few_of_each(masked(bench.training, names[:count]), _SCHEMA_MENTIONS)
            learn(nlp := load(f"blank:{bench.lang}"), docs, encoder=bench.encoder, measure=False)
            _add_labels(nlp, LINEAR, bench.training, count)
            pipelines[counted(count, "label")] = nlp
    in_batches = [annotating(name, nlp, bench.sentences) for name, nlp in pipelines.items()]
    yield "A schema against one label, in batches", race(in_batches, bench.repeats)
    yield "A schema against one label, one sentence a call", _one_a_call(bench, pipelines)


def documents(bench: Bench) -> Tables:
    docs = _documents(bench)
    ours = [bench.contender(subject, docs) for subject in _DEFAULT]
    contenders = [annotating(_STOCK, bench.stock, docs), *ours]
    yield f"Documents of {_DOCUMENT_WORDS} words", race(contenders, bench.repeats)


def shipping(bench: Bench) -> Tables:
    def raced(contenders: list[Contender]) -> list[dict[str, Any]]:
        rows = race(contenders, bench.repeats)
        for row in rows:
            del row["time_ratio"], row["peak_megabytes"]
        return rows

    (label, forms), docs, posts = ways_to_ship(bench), _documents(bench), _documents(bench, "\n")
    rows = raced([annotating(name, nlp, docs, figures) for name, nlp, figures in forms])
    yield f"The baseline with {label}, on documents of {_DOCUMENT_WORDS} words", rows
    rows = raced([annotating(name, nlp, posts) for name, nlp, _ in forms])
    yield "The same, with a line break after each of the corpus's texts", rows


def latency(bench: Bench) -> Tables:
    pipelines = {_STOCK: bench.stock} | {str(one): bench.pipeline(one) for one in _OURS}
    yield "One sentence a call, tokenizing included", _one_a_call(bench, pipelines)


def products(bench: Bench) -> Tables:
    rows = [
        {"name": name, "product_share": _product_share(bench.pipeline(Subject(name)), bench)}
        for name in FACTORIES
    ]
    yield "Time in the encoder's linear layers", rows


SECTIONS: dict[str, Callable[[Bench], Tables]] = {
    section.__name__: section
    for section in (
        *(stock, cnn, imported, step, length, labels, schema),
        *(documents, shipping, latency, products),
    )
}


def run_sections(bench: Bench, names: Sequence[str] | None) -> Iterator[Result]:
    """The result so far, after each table: a later section that fails loses nothing."""
    names = choose("section", names or (), SECTIONS)
    import_runtime("The speed benchmark")
    bench.dataset.choose_labels(None)  # Refuses a corpus without entities.
    result: Result = {
        "protocol": "speed",
        "corpus": bench.dataset.name,
        "encoder": without_folder(bench.encoder),
        "classifier": without_folder(bench.classifier),
        "baseline": without_folder(bench.baseline),
        "training_words": sum(map(len, bench.training)),
        "scored_words": sum(map(len, bench.scored)),
        "repeats": bench.repeats,
        "versions": {library: version(library) for library in ("spacy-crup", *_LIBRARIES)},
        **provenance(),
        "tables": [],
    }
    for name in names:
        for title, rows in SECTIONS[name](bench):
            result["tables"].append({"section": name, "title": title, "rows": rows})
            yield result


def _one_a_call(bench: Bench, pipelines: dict[str, Language]) -> list[dict[str, Any]]:
    docs = bench.test_words(bench.limit // _SLOW_PART)

    def one_by_one(name: str, nlp: Language) -> Contender:
        return replace(annotating(name, nlp, docs), run=lambda: [nlp(doc.text) for doc in docs])

    rows = race([one_by_one(*entry) for entry in pipelines.items()], bench.repeats)
    for row in rows:
        row["milliseconds"] = 1000 * row["seconds"] / len(docs)
    return rows


def _documents(bench: Bench, separator: str = "") -> list[Doc]:
    count = max(bench.limit // _DOCUMENT_WORDS, 1)
    return bench.documents(words=_DOCUMENT_WORDS, count=count, separator=separator)


def _add_labels(nlp: Language, component: str, docs: Sequence[Doc], count: int) -> None:
    """Each new label is one word, taught for one step. That costs as much to run as a real one."""
    # Replay changes nothing about the result's size, and would take minutes over so many tasks.
    no_replay = {"replay_weight": 0.0} if component == "fscil_crf_ner" else {}
    one_step = {} if component == LINEAR else {"epochs": 1}
    config = {"components": {component: no_replay}, "learn": one_step}
    numbers = range(len(entity_labels(nlp)), count)
    for number, doc in zip(numbers, cycle(docs)):
        example = unannotated(doc, nlp)
        longest = max(example, key=len).i
        example.set_ents([Span(example, longest, longest + 1, f"LABEL{number}")])
        learn(nlp, [example], config=config, measure=False)


def _product_share(nlp: Language, bench: Bench) -> float:
    (component,) = learners(nlp)
    stack = cast(TransformerEncoder, component.model.encoder).lower
    linears = [module for module in stack.modules() if isinstance(module, torch.nn.Linear)]
    starts: list[float] = []
    ends: list[float] = []
    predict_entities(nlp, bench.sentences[:_STEP_TEXTS])
    hooks = []
    for linear in linears:
        hooks.append(linear.register_forward_pre_hook(lambda *_: starts.append(perf_counter())))
        hooks.append(linear.register_forward_hook(lambda *_: ends.append(perf_counter())))
    seconds = seconds_of(lambda: predict_entities(nlp, bench.sentences))
    for hook in hooks:
        hook.remove()
    return (sum(ends) - sum(starts)) / seconds
