"""Languages: the suite's picked-10 on the same queries in several languages, from a blank base."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from spacy.tokens import Doc

import spacy_crup
from benchmarks import metrics
from benchmarks.dataset import shuffled, without_texts
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_once
from benchmarks.methods import teach
from benchmarks.ours import Restarting
from benchmarks.protocols.suite import picked, summary_of
from spacy_crup.scoring import score_entities

LANGUAGES = ("de", "it", "tr", "ar", "zh")
LABELS = ("artist", "object_name", "weather/attribute", "datetime")


def run_languages(
    experiment: Experiment,
    languages: Sequence[str] = (),
    labels: Sequence[str] = (),
    samples: int = 3,
) -> Result:
    """For dev, the rest of the pool is scored, and no test text is used."""
    experiment.recipe.refuse_baseline_settings()
    languages, labels = languages or LANGUAGES, labels or LABELS
    runs = [run for lang in languages for run in _runs(_in(experiment, lang), labels, samples)]
    record = _in(experiment, languages[0]).record("suite", "ours", (), labels)
    return record | {"corpus": "languages", **summary_of(runs), "runs": runs}


def _in(experiment: Experiment, lang: str) -> Experiment:
    return replace(experiment, lang=lang, configured=replace(experiment.configured, lang=lang))


def _runs(experiment: Experiment, labels: Sequence[str], samples: int) -> Iterator[Result]:
    dataset, lang = experiment.corpus_named("xsid"), experiment.lang
    pool = dataset.read(f"{lang}_pool.jsonl")
    test = dataset.read(f"{lang}_test.jsonl") if experiment.split == "test" else []
    method = Restarting(experiment.recipe, spacy_crup.load(f"blank:{lang}"))
    work = experiment.folder_for("languages", [*pool, *test], experiment.recipe.describe())

    def measure(examples: Sequence[Doc], label: str) -> Result:
        row, scored = (
            teach(method.restart(), examples, [label]),
            test or without_texts(pool, examples),
        )
        row |= metrics.figures_of(score_entities(scored, method.predict(scored), [label]))
        experiment.log(f"{label}, {lang}: {metrics.progress_line(row)}")
        return {key: row[key] for key in ("sentences", "f1", "precision", "recall", "seconds")}

    for label, sample in product(labels, range(samples)):
        run = {"method": "ours", "regime": "picked-10", "label": label, "sample": sample}
        examples = picked(shuffled(pool, experiment.seed, label, sample), label)
        yield {"corpus": lang, **run, **run_once(work, run, partial(measure, examples, label))}
