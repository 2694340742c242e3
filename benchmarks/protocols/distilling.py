"""What distilling costs each label of the suite, and the base's own labels."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from spacy.tokens import Doc

import spacy_crup
from benchmarks import metrics
from benchmarks.base_output import BaseOutput
from benchmarks.dataset import count_mentions, shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_once
from benchmarks.ours import Ours
from benchmarks.protocols.suite import choose_labels, natural_50, pool_and_scored
from benchmarks.recipe import without_folder
from spacy_crup.batching import first_words
from spacy_crup.scoring import score_entities
from spacy_crup.workflow.distill.settings import read_settings
from spacy_crup.workflow.evaluate import predict_entities

_OLD_WORDS = 10_000
_FIGURES = ("teacher_f1", "student_f1", "lost", "old_lost", "words", "mentions", "seconds")


def run_distilling(
    experiment: Experiment, base: str, labels: Sequence[str], words: int, config: Path | None
) -> Result:
    """A teacher learns from 50 mentions, and labels `words` words of the pool, stripped of gold."""
    chosen, settings = choose_labels(labels), read_settings(config).model_dump()
    datasets = {corpus: experiment.corpus_named(corpus) for corpus in chosen}
    nlp = spacy_crup.load(base)
    old = BaseOutput(nlp, first_words(experiment.ontonotes(needed_for="old labels"), _OLD_WORDS))

    def measure(pool: Sequence[Doc], test: BaseOutput, label: str) -> Result:
        teacher = spacy_crup.load(base)
        natural_50(Ours(experiment.recipe, teacher), pool, label, base)
        started = time.perf_counter()
        made = spacy_crup.distill(
            teacher, first_words(pool, words), config=config, seed=experiment.seed, measure=False
        )
        seconds = time.perf_counter() - started

        def compared(texts: BaseOutput, scored: Sequence[str]) -> list[float]:
            found = texts.predict(teacher), predict_entities(made.nlp, texts.gold)
            return [score_entities(texts.gold, one, scored).micro.f1 for one in found]

        teacher_f1, student_f1 = compared(test, [label])
        row = {"teacher_f1": teacher_f1, "student_f1": student_f1, "lost": teacher_f1 - student_f1}
        if old.gold:
            before, after = compared(old, sorted(count_mentions(old.gold).keys() - {label}))
            row["old_lost"] = before - after
        experiment.log(f"{label}: F1 {100 * teacher_f1:.1f}, distilled {100 * student_f1:.1f}")
        return row | {"words": made.words, "mentions": made.mentions[label], "seconds": seconds}

    def runs_on(corpus: str) -> Iterator[Result]:
        pool, scored = pool_and_scored(datasets[corpus], corpus, experiment.split)
        test, docs = BaseOutput(nlp, scored), [*pool, *scored, *old.gold]
        work = experiment.folder_for("distill", docs, base, nlp.meta, experiment.recipe.describe())
        for label in chosen[corpus]:
            drawn = shuffled(pool, experiment.seed, label, 0)
            row = run_once(work, (label, words, settings), partial(measure, drawn, test, label))
            yield {"corpus": corpus, "label": label, **row}

    runs = [run for corpus in chosen for run in runs_on(corpus)]
    return experiment.record("distill", "ours", (), [run["label"] for run in runs]) | {
        "corpus": "label suite",
        "base": without_folder(base),
        "distill": settings,
        "summary": metrics.summarize(runs, _FIGURES),
        "runs": runs,
    }
