"""Labels side by side: a whole schema, labels that touch or nest, and a label over many calls."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import fmean

import numpy
from spacy.tokens import Doc

import spacy_crup
from benchmarks import metrics
from benchmarks.base_output import BaseOutput
from benchmarks.dataset import count_mentions, masked, shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_once
from benchmarks.methods import choose, teach
from benchmarks.ours import Restarting
from benchmarks.protocols.confidence import calibration_bins, judge
from benchmarks.protocols.suite import choose_labels, pool_and_scored
from benchmarks.protocols.trust import compare_sittings, corrections_in_a_row
from benchmarks.recipe import without_folder
from benchmarks.tasks import few_of_each
from spacy_crup.annotations import mentions_of
from spacy_crup.corpus import read_corpus
from spacy_crup.scoring import Prediction, Scores, score_entities

PARTS = ("one-call", "one-by-one", "schema-100", "neighbours", "calls", "corrections")

_CROSSNER = ("crossner_ai", "crossner_literature", "crossner_music")
_FILES = Path(__file__).parents[2] / "assets" / "schema"
_FEW_MENTIONS, _MANY_TEXTS = 5, 100
_THRESHOLDS = [tenths / 10 for tenths in range(1, 10)]


def run_schema(
    experiment: Experiment,
    base: str,
    parts: Sequence[str] = (),
    corpora: Sequence[str] = (),
    labels: Sequence[str] = (),
    samples: int = 3,
    corrections: int = 25,
) -> Result:
    """Whole `corpora` are learned on a blank pipeline, and single `labels` on the `base`."""
    experiment.recipe.refuse_baseline_settings()
    parts, trials = choose("part", parts, PARTS), _Trials(experiment, base, samples)
    result: Result = {"schema_5": [], "schema_100": [], "neighbours": []}
    result |= {"calls": [], "corrections": []}
    every, corrected = choose_labels(labels), choose_labels(labels or ["DRUG"])
    if "one-call" in parts or "one-by-one" in parts:
        for corpus in corpora or (*_CROSSNER, "mit_movie"):
            result["schema_5"] += trials.schema_5(corpus, parts)
    if "schema-100" in parts:
        result["schema_100"] += map(trials.schema_100, corpora or _CROSSNER)
    if "neighbours" in parts:
        result["neighbours"] += trials.neighbours()
    if "calls" in parts:
        result["calls"] += trials.each_label("calls", every, compare_sittings)
    if "corrections" in parts:
        correct = partial(corrections_in_a_row, count=corrections)
        result["corrections"] += trials.each_label(f"{corrections} corrections", corrected, correct)
    record = experiment.record("schema", "ours", (), sorted(trials.labels))
    return record | {"corpus": "suites", "base": without_folder(base), "samples": samples, **result}


class _Trials:
    """The runs. Each pipeline and corpus is loaded once, when it is first needed."""

    def __init__(self, experiment: Experiment, base: str, samples: int) -> None:
        self.experiment, self.base, self.samples = experiment, base, samples
        self.labels: set[str] = set()
        self._blank = f"blank:{experiment.lang}"
        self._load, self._dataset = cache(spacy_crup.load), cache(experiment.corpus_named)

    @cached_property
    def on_blank(self) -> Restarting:
        return Restarting(self.experiment.recipe, spacy_crup.load(self._blank))

    @cached_property
    def on_base(self) -> Restarting:
        return Restarting(self.experiment.recipe, spacy_crup.load(self.base))

    def schema_5(self, corpus: str, parts: Sequence[str]) -> Iterator[Result]:
        pool, test = self._pool_and_test(corpus, self._blank)
        self.labels.update(labels := sorted(count_mentions(pool)))
        ways = {"one-call": self._in_one_call, "one-by-one": self._one_by_one}
        for sample in range(self.samples):
            docs = few_of_each(shuffled(pool, self.experiment.seed, sample), _FEW_MENTIONS)
            row: Result = {"corpus": corpus, "sample": sample, "sentences": len(docs)}
            for part in filter(parts.__contains__, ways):
                measure = partial(ways[part], docs, labels, test)
                name = f"{corpus}, {part}, sample {sample + 1}"
                row |= self._once(name, self._blank, [*docs, *test.gold], measure)
            if "at_once" in row and "one_by_one" in row:
                row["lost"] = row["at_once"] - row["one_by_one"]
            yield row

    def schema_100(self, corpus: str) -> Result:
        dataset, split = self._dataset(corpus), self.experiment.split
        docs = dataset.training(beside_dev=split == "dev")[:_MANY_TEXTS]
        scored = dataset.scored(split)[: self.experiment.test_limit]
        self.labels.update(labels := sorted(count_mentions([*docs, *scored])))

        def measure() -> Result:
            teach(method := self.on_blank.restart(), docs, labels)
            test = BaseOutput(self._load(self._blank), scored)
            return metrics.figures_of(_flat_scores(test, test.annotate(method.nlp), labels))

        row = self._once(f"{corpus}, schema-100", self._blank, [*docs, *scored], measure)
        return {"corpus": corpus, "sentences": len(docs), **row}

    def neighbours(self) -> Iterator[Result]:
        nlp = self._load(self.base)
        clinical, scored, dose, prescription = (
            read_corpus(_FILES / f"{name}.jsonl", nlp).docs
            for name in ("clinical", "clinical_test", "dose", "prescription")
        )
        test = BaseOutput(nlp, scored)

        def measure(first: list[str], docs: list[Doc], later: str, nested: bool) -> Result:
            method, scores, kept = self.on_base.restart(), [], sorted({"DRUG", "DOSE"} - {later})
            for texts, labels in ((clinical, first), (docs, [later])):
                teach(method, texts, labels)
                predictions = map(Prediction.of, test.annotate(method.nlp))
                found = [one.mentions if nested else one.flat for one in predictions]
                scores.append(score_entities(scored, found, kept).micro.f1)
            return {"f1_before": scores[0], "f1_after": scores[1], "lost": scores[0] - scores[1]}

        every = sorted(count_mentions(clinical))
        self.labels.update(every, ["PRESCRIPTION"])
        for name, first, docs, later, nested in (
            ("DRUG to DOSE, from the same texts", ["DRUG"], clinical, "DOSE", False),
            ("DRUG to DOSE, from texts without drugs", ["DRUG"], dose, "DOSE", False),
            ("DRUG and DOSE to PRESCRIPTION", every, prescription, "PRESCRIPTION", True),
        ):
            run = partial(measure, first, docs, later, nested)
            yield {"name": name, **self._once(name, self.base, [*clinical, *docs, *scored], run)}

    def each_label(
        self, part: str, chosen: dict[str, list[str]], protocol: Callable[..., Result]
    ) -> Iterator[Result]:
        """`protocol` gets a way to start from the base, the shuffled pool, the test and a label."""
        for corpus, labels in chosen.items():
            pool, test = self._pool_and_test(corpus, self.base)
            self.labels.update(labels)
            for label in labels:
                for sample in range(self.samples):
                    drawn = shuffled(pool, self.experiment.seed, label, sample)
                    run = partial(protocol, lambda: self.on_base.restart(), drawn, test, label)
                    name = f"{label}, {part}, sample {sample + 1}"
                    row = self._once(name, self.base, [*drawn, *test.gold], run)
                    yield {"corpus": corpus, "label": label, "sample": sample, **row}

    def _in_one_call(self, docs: list[Doc], labels: list[str], test: BaseOutput) -> Result:
        teach(method := self.on_blank.restart(), docs, labels)
        row: Result = {"at_once": _flat_scores(test, test.annotate(method.nlp), labels).micro.f1}
        occurring = count_mentions(test.gold).keys() & labels
        by_threshold, best = [], dict.fromkeys(occurring, 0.0)
        for threshold in _THRESHOLDS:
            method.learner.thresholds.update(dict.fromkeys(labels, threshold))
            annotated = test.annotate(method.nlp)
            figures = metrics.figures_of(_flat_scores(test, annotated, labels))
            own = figures.pop("per_label")
            best = {label: max(f1, own[label]) for label, f1 in best.items()}
            macro_f1 = fmean(own[label] for label in occurring)
            by_threshold.append({"threshold": threshold, **figures, "macro_f1": macro_f1})
            if threshold == _THRESHOLDS[0]:
                judged = numpy.array(list(judge(test.gold, map(mentions_of, annotated))))
                row["bins"] = calibration_bins(*judged.reshape(-1, 2).T)
        return row | {"by_threshold": by_threshold, "best_macro_f1": fmean(best.values())}

    def _one_by_one(self, docs: list[Doc], labels: list[str], test: BaseOutput) -> Result:
        method = self.on_blank.restart()
        for label in labels:
            teach(method, [doc for doc in masked(docs, [label]) if doc.ents], [label])
        return {"one_by_one": _flat_scores(test, test.annotate(method.nlp), labels).micro.f1}

    def _pool_and_test(self, corpus: str, base: str) -> tuple[list[Doc], BaseOutput]:
        pool, scored = pool_and_scored(self._dataset(corpus), corpus, self.experiment.split)
        return pool, BaseOutput(self._load(base), scored[: self.experiment.test_limit])

    def _once(
        self, name: str, base: str, docs: Sequence[Doc], measure: Callable[[], Result]
    ) -> Result:
        experiment = self.experiment
        settings = (base, self._load(base).meta, experiment.recipe.describe())
        key = (name, experiment.folder_for("run", docs).name)
        row = run_once(experiment.folder_for("schema", (), settings), key, measure)
        scores = (f"{key} {100 * one:z.1f}" for key, one in row.items() if isinstance(one, float))
        experiment.log(f"{name}: {', '.join(scores)}")
        return row


def _flat_scores(test: BaseOutput, annotated: Sequence[Doc], labels: Sequence[str]) -> Scores:
    return score_entities(test.gold, [Prediction.of(doc).flat for doc in annotated], labels)
