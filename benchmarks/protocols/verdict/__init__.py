"""The verdict of `learn`, against what each lesson truly did to the old and the new labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import product

from spacy.tokens import Doc

from benchmarks.cache import sharing_designs
from benchmarks.dataset import Dataset, shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_once
from benchmarks.methods import choose
from benchmarks.protocols import suite
from benchmarks.protocols.verdict.lessons import Lesson, read_lessons
from benchmarks.protocols.verdict.trial import Classroom, Trial
from benchmarks.recipe import without_folder

PARTS = ("lessons", "estimates")


def run_verdict(
    experiment: Experiment, base: str, parts: Sequence[str] = (), samples: int = 2
) -> Result:
    """English lessons start from `base`, and the others from a blank pipeline."""
    experiment.recipe.refuse_baseline_settings()
    parts, school = choose("part", parts, PARTS), School(experiment, base)
    result: Result = {"lessons": [], "estimates": []}
    with sharing_designs():
        if "lessons" in parts:
            result["lessons"] = [school.judged(one) for one in read_lessons(experiment.split)]
        if "estimates" in parts:
            result["estimates"] = list(school.estimates(samples))
    labels = dict.fromkeys(row["label"] for rows in result.values() for row in rows)
    record = experiment.record("verdict", "ours", (), list(labels))
    return record | {"corpus": "lessons", "base": without_folder(base), **result}


class School:
    """The pipelines and the texts, each loaded when a lesson first needs it."""

    def __init__(self, experiment: Experiment, base: str) -> None:
        self._experiment, self._base = experiment, base
        self._texts, self._room = cache(self._read_texts), lru_cache(1)(self._open_room)

    def trial(self, lesson: Lesson, sample: int = 0) -> Trial:
        pool, scored = self._texts(lesson.corpus, lesson.lang)
        drawn = shuffled(pool, self._experiment.seed, lesson, sample)
        return Trial(self._room(lesson.lang), lesson, drawn, scored)

    def judged(self, lesson: Lesson) -> Result:
        row = self._once(lesson, 0, Trial.judge)
        self._experiment.log(f"{lesson}: {row['status']}, {100 * row['cost']:.1f} F1 lost")
        return row

    def estimates(self, samples: int) -> Iterator[Result]:
        """Each label of the suite, from texts as they come and without dev data."""
        pairs = [(corpus, label) for corpus, own in suite.LABELS.items() for label in own]
        for (corpus, label), sample in product(pairs, range(1, samples + 1)):
            lesson = Lesson(corpus, "en", "natural", label, None, "nothing")
            row = self._once(lesson, sample, Trial.estimate)
            self._experiment.log(f"{lesson}: F1 {100 * row['f1']:.1f}")
            yield row

    def _once(self, lesson: Lesson, sample: int, measure: Callable[[Trial], Result]) -> Result:
        experiment, (pool, scored) = self._experiment, self._texts(lesson.corpus, lesson.lang)
        settings = (self._base, experiment.recipe.describe(), len(pool))
        folder = experiment.folder_for("verdict", scored, *settings)
        row = run_once(folder, (lesson, sample), lambda: measure(self.trial(lesson, sample)))
        return lesson._asdict() | row

    def _read_texts(self, corpus: str, lang: str) -> tuple[list[Doc], list[Doc]]:
        """The pool that lessons draw from, and the texts that give the truth."""
        dataset = self._experiment.corpus_named(corpus)
        if lang == "en":
            return suite.pool_and_scored(dataset, corpus, self._experiment.split)
        dataset = Dataset(self._experiment.corpus / corpus, lang=lang)
        names = ["pool.jsonl", "test.jsonl"] if corpus == "xsid" else ["dev.txt.gz"]
        docs = shuffled([doc for name in names for doc in dataset.read(f"{lang}_{name}")])
        return docs[len(docs) // 3 :], docs[: len(docs) // 3]

    def _open_room(self, lang: str) -> Classroom:
        recipe = replace(self._experiment.recipe, lang=lang)
        if lang != "en":
            return Classroom(recipe, f"blank:{lang}", ())
        gold = self._experiment.ontonotes(needed_for="the losses of the base's labels")
        return Classroom(recipe, self._base, gold)
