"""The label suite: twelve labels from five domains, each added alone to a stock pipeline."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from spacy.tokens import Doc

import spacy_crup
from benchmarks import metrics
from benchmarks.base_output import BaseOutput
from benchmarks.baselines.stock import SecondNer
from benchmarks.dataset import Dataset, count_mentions, shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_once
from benchmarks.methods import Learns, choose, make_adder, teach
from benchmarks.ours import Ours
from benchmarks.protocols.teaching import RAW_WORDS, taught_50, terms_20
from benchmarks.recipe import without_folder
from benchmarks.tasks import first_mentions
from spacy_crup.batching import first_words
from spacy_crup.errors import CrupError
from spacy_crup.scoring import score_entities
from spacy_crup.workflow.evaluate import predict_entities
from spacy_crup.workflow.predictions import unannotated

LABELS = {
    "drugs": ["DRUG"],
    "food": ["INGRED"],
    "crossner_ai": ["algorithm", "conference"],
    "crossner_literature": ["book", "award"],
    "crossner_music": ["band", "musicgenre"],
    "mit_movie": ["DIRECTOR", "TITLE"],
    "stackoverflow": ["Language", "Library"],
}
#: Labels that are known more by their form than by their meaning.
SHAPES = {
    "somesci": ["Version", "URL", "Citation"],
    "stackoverflow": ["File_Name", "Library_Function"],
    "mit_movie": ["RATING"],
}
#: Each method's name in `methods`. The baselines start from a blank pipeline, since a base's
#: other labels are not scored here.
METHODS = {"ours": "ours", "update": "update", "ruler": "ruler", "ner": "second-ner"}
_OURS = {"ours", "update"}

#: Ten mentions fill one batch, so the usual 30 epochs would leave a new `ner` all but untrained.
_NER_OPTIONS = {"epochs": 100, "most_updates": 600, "dropout": 0.2}
_FOOD_POOL_TEXTS = 649
_SCORED_WORDS = 8000
_ORDINARY_WORDS = 20_000
_FIGURES = ("f1", "precision", "recall", "strays", "seconds")


class Regime(NamedTuple):
    """What a user gives: `teach` gets a method, the shuffled pool, the label and the base."""

    teach: Callable[[Learns, Sequence[Doc], str, str], Result]
    samples: int
    #: Those that can learn from it.
    methods: Collection[str] = tuple(METHODS)


def picked(pool: Sequence[Doc], label: str) -> list[Doc]:
    """Only texts that hold the label, until there are ten mentions."""
    return first_mentions([doc for doc in pool if count_mentions([doc])[label]], [label], 10)


def picked_10(method: Learns, pool: Sequence[Doc], label: str, base: str) -> Result:
    return teach(method, picked(pool, label), [label])


def picked_10_raw(method: Learns, pool: Sequence[Doc], label: str, base: str) -> Result:
    """The same, with the start of the pool as raw text."""
    assert isinstance(method, Ours)
    method.raw = [unannotated(doc, method.nlp) for doc in first_words(pool, RAW_WORDS)]
    return picked_10(method, pool, label, base)


def natural_50(method: Learns, pool: Sequence[Doc], label: str, base: str) -> Result:
    """Texts as they come, until there are fifty mentions."""
    return teach(method, first_mentions(pool, [label], 50), [label])


REGIMES = {
    "picked-10": Regime(picked_10, 3),
    "picked-10-raw": Regime(picked_10_raw, 3, ("ours",)),
    "natural-50": Regime(natural_50, 2),
    "terms-20": Regime(terms_20, 1, ("ours", "ruler")),
    "taught-50": Regime(taught_50, 1, ("ours",)),
    "random-50": Regime(partial(taught_50, at_random=True), 1, ("ours",)),
}


def run_suite(
    experiment: Experiment,
    base: str,
    methods: Sequence[str] = (),
    labels: Sequence[str] = (),
    regimes: Sequence[str] = (),
    samples: int | None = None,
) -> Result:
    """An empty choice stands for all. Each finished run is kept, whatever was chosen with it."""
    methods, regimes = choose("method", methods, METHODS), choose("regime", regimes, REGIMES)
    if not any(method in REGIMES[regime].methods for method in methods for regime in regimes):
        raise CrupError(f"{', '.join(methods)} cannot learn from {', '.join(regimes)}.")
    recipes = {method: replace(experiment.recipe, baseline={}) for method in methods} | {
        "ner": replace(experiment.recipe, baseline=_NER_OPTIONS | experiment.recipe.baseline)
    }
    if "ner" not in methods:
        experiment.recipe.refuse_baseline_settings()
    baseline = SecondNer.Options(**recipes["ner"].baseline).model_dump()
    chosen = choose_labels(labels)
    datasets = {corpus: experiment.corpus_named(corpus) for corpus in chosen}
    ontonotes = experiment.ontonotes(needed_for="strays")
    nlp = spacy_crup.load(base)
    ordinary = BaseOutput(nlp, first_words(ontonotes, _ORDINARY_WORDS))
    counts = {regime: samples or REGIMES[regime].samples for regime in regimes}

    def measure(method: str, regime: str, pool: list[Doc], test: BaseOutput, label: str) -> Result:
        learner = spacy_crup.load(base if method in _OURS else f"blank:{nlp.lang}")
        adder = make_adder(METHODS[method], recipes[method], learner)
        row = REGIMES[regime].teach(adder, pool, label, base)
        learner = adder.nlp if isinstance(adder, Ours) else learner
        found, elsewhere = (
            texts.predict(learner) if method in _OURS else predict_entities(learner, texts.gold)
            for texts in (test, ordinary)
        )
        row |= metrics.figures_of(score_entities(test.gold, found, [label]))
        row["strays"] = metrics.strays(ordinary.gold, elsewhere, [label])
        experiment.log(f"{label}, {regime}, {method}: {metrics.progress_line(row)}")
        return {key: row[key] for key in ("sentences", "mentions", *_FIGURES)}

    def runs_on(corpus: str) -> Iterator[Result]:
        pool, scored = pool_and_scored(datasets[corpus], corpus, experiment.split)
        test, docs = BaseOutput(nlp, scored), [*pool, *scored, *ordinary.gold]
        work = experiment.folder_for("suite", docs, base, nlp.meta, experiment.recipe.describe())
        for label, regime, method in product(chosen[corpus], regimes, methods):
            for sample in range(counts[regime] if method in REGIMES[regime].methods else 0):
                run = {"method": method, "regime": regime, "label": label, "sample": sample}
                drawn = shuffled(pool, experiment.seed, label, sample)
                key = (run, baseline if method == "ner" else None)
                row = run_once(work, key, partial(measure, method, regime, drawn, test, label))
                yield {"corpus": corpus, **run, **row}

    runs = [run for corpus in chosen for run in runs_on(corpus)]
    names = [label for own in chosen.values() for label in own]
    return experiment.record("suite", "+".join(methods), (), names) | {
        "corpus": "label suite",
        "base": without_folder(base),
        "baseline": baseline,
        "ordinary_words": sum(map(len, ordinary.gold)),
        **(
            {}
            if _OURS.intersection(methods)
            else {"component": None, "encoder": None, "settings": {}}
        ),
        **summary_of(runs),
        "runs": runs,
    }


def run_shapes(
    experiment: Experiment,
    base: str,
    methods: Sequence[str] = (),
    labels: Sequence[str] = (),
    samples: int | None = None,
) -> Result:
    """The suite's picked-10 on other labels, and by default with our method alone."""
    chosen = choose_labels(labels, SHAPES)
    names = [f"{corpus}:{label}" for corpus, own in chosen.items() for label in own]
    result = run_suite(experiment, base, methods or ["ours"], names, ["picked-10"], samples)
    return result | {"corpus": "shapes"}


def pool_and_scored(dataset: Dataset, corpus: str, split: str) -> tuple[list[Doc], list[Doc]]:
    """For dev, a third of the pool at most is held out and scored, and no test text is used."""
    if corpus == "food":
        docs = dataset.read("food_data.jsonl")
        pool, test = (shuffled(docs[:_FOOD_POOL_TEXTS]), shuffled(docs[_FOOD_POOL_TEXTS:]))
    else:
        extra = dataset.part("dev") if corpus.startswith("crossner") else []
        pool = shuffled([*dataset.part("train"), *extra])
        test = dataset.part("test") if split == "test" else []
    if split == "test":
        return pool, first_words(test, _SCORED_WORDS)
    held_out = first_words(pool, min(_SCORED_WORDS, sum(map(len, pool)) // 3))
    return pool[len(held_out) :], held_out


def choose_labels(
    names: Sequence[str], suite: dict[str, list[str]] = LABELS
) -> dict[str, list[str]]:
    """By corpus. A name is one of the suite's labels or corpora, or any CORPUS:LABEL."""
    pairs = [(corpus, label) for corpus, labels in suite.items() for label in labels]
    chosen: dict[str, list[str]] = {}
    for name in names or suite:
        corpus, _, label = name.partition(":")
        matching = [(corpus, label)] if label else [pair for pair in pairs if name in pair]
        if not matching:
            known = ", ".join(label for _, label in pairs)
            raise CrupError(
                f"The suite has no label '{name}'. Give CORPUS:LABEL, or any of {known}."
            )
        for corpus, label in matching:
            chosen[corpus] = list(dict.fromkeys([*chosen.get(corpus, ()), label]))
    return chosen


def summary_of(runs: Sequence[Result]) -> Result:
    """A mean is over the labels, and its deviation over the samples."""
    by_sample = [
        row | {key: row[key]["mean"] for key in _FIGURES if key in row}
        for row in metrics.summarize_by(runs, ["method", "regime", "sample"], _FIGURES)
    ]
    return {
        "means": metrics.summarize_by(by_sample, ["method", "regime"], _FIGURES),
        "by_label": metrics.summarize_by(runs, ["method", "regime", "corpus", "label"], _FIGURES),
    }
