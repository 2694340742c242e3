"""Whether learning damages a model, whether a correction mends it, and whether sittings add up."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import filterfalse, islice, pairwise
from math import ceil
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

import spacy_crup
from benchmarks import metrics
from benchmarks.base_output import BaseOutput
from benchmarks.dataset import count_mentions, masked, shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.journal import run_once
from benchmarks.methods import choose, teach
from benchmarks.ours import Ours
from benchmarks.recipe import without_folder
from benchmarks.tasks import first_mentions
from spacy_crup.corpus import read_corpus
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.learner import learners
from spacy_crup.scoring import Counts, score_entities
from spacy_crup.workflow.evaluate import entity_labels, predict_entities

PARTS = ("typed", "drug-corrections", "stock-corrections", "sittings")

_DRUG = "DRUG"
_MENTIONS_BEFORE_CORRECTING = 50
_SITTINGS, _SITTING_MENTIONS = 4, 25
#: By a label's false positives and false negatives in a text.
_MISTAKES = {(1, 0): "false alarm", (0, 1): "miss"}
_SEARCHED_AT_ONCE = 64


def run_trust(
    experiment: Experiment,
    base: str,
    parts: Sequence[str] = (),
    typed: Sequence[Path] = (),
    ordinary: Path | None = None,
    corrections: int = 10,
    samples: int = 3,
) -> Result:
    """`corrections` is the number of each kind of mistake, on each of the two models."""
    experiment.recipe.refuse_baseline_settings()
    parts, trials = choose("part", parts, PARTS), _Trials(experiment, base)
    result: Result = {"typed": [], "corrections": [], "sittings": []}
    if "typed" in parts:
        result["typed"] = [trials.typed(path, ordinary) for path in typed]
    if "drug-corrections" in parts:
        result["corrections"] += trials.drug_corrections(corrections)
    if "stock-corrections" in parts:
        result["corrections"] += trials.stock_corrections(corrections)
    if "sittings" in parts:
        result["sittings"] = [trials.sittings(sample) for sample in range(samples)]
    labels = [label for row in result["typed"] for label in row["labels"]]
    labels += [_DRUG] * any(part in parts for part in ("drug-corrections", "sittings"))
    record = experiment.record("trust", "ours", (), list(dict.fromkeys(labels)))
    return record | {"corpus": "ontonotes5 and drugs", "base": without_folder(base), **result}


def find_mistakes(
    nlp: Language, docs: Sequence[Doc], labels: Sequence[str], count: int
) -> list[tuple[str, str, Doc]]:
    """The kind, label and text of the first `count` false alarms and as many misses.

    Each has a text of its own, in which it is the only mistake of its label.
    """
    found: list[tuple[str, str, Doc]] = []
    wanted = dict.fromkeys(_MISTAKES.values(), count)
    for batch in minibatch(docs, _SEARCHED_AT_ONCE):
        for doc, predicted in zip(batch, predict_entities(nlp, batch), strict=True):
            for label, counts in score_entities([doc], [predicted], labels).per_label.items():
                if wanted.get(kind := _MISTAKES.get(_errors(counts), "")):
                    found.append((kind, label, doc))
                    wanted[kind] -= 1
                    break
        if not any(wanted.values()):
            break
    return found


def compare_sittings(
    start: Callable[[], Ours], pool: Sequence[Doc], test: BaseOutput, label: str
) -> Result:
    """The same texts, in one `learn` and in four. A small pool gives the mentions that it has."""
    mentions = min(_SITTINGS * _SITTING_MENTIONS, count_mentions(pool)[label]) or 1
    totals = [ceil(mentions * (sitting + 1) / _SITTINGS) for sitting in range(_SITTINGS)]
    ends = [len(first_mentions(pool, [label], total)) for total in totals]

    def f1_after(bounds: Sequence[int]) -> float:
        method = start()
        for first, end in pairwise(bounds):
            teach(method, pool[first:end], [label])
        return _f1(method, test, label)

    at_once, in_sittings = f1_after([0, ends[-1]]), f1_after([0, *ends])
    row = {"mentions": count_mentions(pool[: ends[-1]])[label], "at_once": at_once}
    return row | {"in_sittings": in_sittings, "lost": at_once - in_sittings}


def corrections_in_a_row(
    start: Callable[[], Ours], pool: Sequence[Doc], test: BaseOutput, label: str, *, count: int
) -> Result:
    """Each is the next text of the pool that the model, as it is by then, gets wrong."""
    first = first_mentions(pool, [label], _MENTIONS_BEFORE_CORRECTING)
    teach(method := start(), first, [label])

    def is_right(doc: Doc) -> bool:
        return _errors(score_entities([doc], method.predict([doc]), [label]).micro) == (0, 0)

    before, corrected, mended = _f1(method, test, label), [], 0
    for doc in islice(filterfalse(is_right, pool[len(first) :]), count):
        method.learn(masked([doc], [label]), [label])
        corrected.append(doc)
        mended += is_right(doc)
    holding = sum(map(is_right, corrected))
    _forget_texts(method)
    return {
        "corrections": len(corrected),
        "mended_at_once": mended,
        "holding": holding,
        "holding_by_weights": sum(map(is_right, corrected)),
        "f1_before": before,
        "f1_after": _f1(method, test, label),
    }


class _Trials:
    """The runs, and the texts that they share, each read when it is first needed."""

    def __init__(self, experiment: Experiment, base: str) -> None:
        self.experiment, self.base, self.nlp = experiment, base, spacy_crup.load(base)
        self.stock_labels = sorted(entity_labels(self.nlp))

    @cached_property
    def ontonotes(self) -> BaseOutput:
        docs = self.experiment.ontonotes(needed_for="the scores of the base's own labels")
        # The first half of dev is where corrections come from.
        scored = docs[len(docs) // 2 :] if self.experiment.split == "dev" else docs
        return BaseOutput(self.nlp, scored[: self.experiment.test_limit])

    @cached_property
    def drugs(self) -> tuple[list[Doc], BaseOutput]:
        """The pool, and the scored texts."""
        dataset, split = self.experiment.corpus_named("drugs"), self.experiment.split
        scored = dataset.scored(split)[: self.experiment.test_limit]
        return dataset.training(beside_dev=split == "dev"), BaseOutput(self.nlp, scored)

    def typed(self, path: Path, ordinary: Path | None) -> Result:
        """A file NAME_test beside NAME, if there is one, scores what was learned."""
        docs, test = read_corpus(path, self.nlp).docs, path.with_stem(f"{path.stem}_test")
        labels = sorted(count_mentions(docs))
        new = [label for label in labels if label not in self.stock_labels]
        lines = read_corpus([ordinary], self.nlp, allow_raw=True).docs if ordinary and new else []
        scored = read_corpus(test, self.nlp).docs if test.exists() else []

        def measure() -> Result:
            method, old = self._method(self.base), self.ontonotes
            method.learn(docs, labels)
            row: Result = {"file": path.name, "labels": labels}
            if old.gold:
                predicted = old.predict(method.nlp)
                before, after = (
                    metrics.figures_of(score_entities(old.gold, found, self.stock_labels))
                    for found in (old.before, predicted)
                )
                row |= {"old_f1_before": before["f1"], "old_f1": after["f1"]}
                row |= {"lost": before["f1"] - after["f1"], "per_label": after["per_label"]}
                row["strays"] = metrics.strays(old.gold, predicted, new) if new else None
            if lines:
                marked = [any(e.label in new for e in found) for found in method.predict(lines)]
                row |= {"lines": len(lines), "marked_lines": sum(marked)}
            if scored:
                row["f1"] = score_entities(scored, method.predict(scored), labels).micro.f1
            return row

        return self._once(path.name, [*docs, *lines, *scored, *self.ontonotes.gold], measure)

    def drug_corrections(self, count: int) -> Iterator[Result]:
        pool, test = shuffled(self.drugs[0], self.experiment.seed), self.drugs[1]
        first = first_mentions(pool, [_DRUG], _MENTIONS_BEFORE_CORRECTING)
        teach(method := self._method(self.base), first, [_DRUG])
        with tempfile.TemporaryDirectory() as folder:
            method.save(Path(folder))
            yield from self._corrections(_DRUG, folder, pool[len(first) :], test, [_DRUG], count)

    def stock_corrections(self, count: int) -> Iterator[Result]:
        if (test := self.ontonotes).gold:
            dev = self.experiment.corpus_named("ontonotes5").scored("dev")
            # Tuning never sees the corrections that the test makes.
            texts = dev[self.experiment.split == "dev" : len(dev) // 2 : 2]
            yield from self._corrections("stock", self.base, texts, test, self.stock_labels, count)

    def sittings(self, sample: int) -> Result:
        pool, test = shuffled(self.drugs[0], self.experiment.seed, sample), self.drugs[1]
        measure = partial(compare_sittings, partial(self._method, self.base), pool, test, _DRUG)
        return self._once(f"Sittings, sample {sample + 1}", [*pool, *test.gold], measure)

    def _corrections(
        self,
        group: str,
        model: str,
        docs: list[Doc],
        test: BaseOutput,
        labels: list[str],
        count: int,
    ) -> Iterator[Result]:
        """Each correction is one text with its gold for one label, given to a fresh `model`."""

        def test_f1(nlp: Language) -> float:
            return score_entities(test.gold, test.predict(nlp), labels).micro.f1

        def correct(doc: Doc, label: str) -> Result:
            method = self._method(model)
            try:
                method.learn(masked([doc], [label]), [label])
            except CrupError as error:
                self.experiment.log(f"Refused: {error}")
                return {"refused": True, "mended": False, "lost": 0.0}
            _forget_texts(method)
            mended = _errors(score_entities([doc], method.predict([doc]), [label]).micro) == (0, 0)
            return {"refused": False, "mended": mended, "lost": before - test_f1(method.nlp)}

        before = test_f1(nlp := spacy_crup.load(model))
        for kind, label, doc in find_mistakes(nlp, docs, labels, count):
            name = f"A {kind} of {label}"
            row = self._once(name, [doc, *test.gold], partial(correct, doc, label))
            yield {"group": group, "kind": kind, "label": label, "f1_before": before, **row}

    def _method(self, model: str) -> Ours:
        return Ours(self.experiment.recipe, spacy_crup.load(model))

    def _once(self, name: str, docs: Sequence[Doc], measure: Callable[[], Result]) -> Result:
        experiment = self.experiment
        settings = (self.base, self.nlp.meta, experiment.recipe.describe())
        key = experiment.folder_for(name, docs).name
        row = run_once(experiment.folder_for("trust", (), settings), key, measure)
        mended = {True: ", mended", False: ", not mended", None: ""}[row.get("mended")]
        lost = f", {100 * row['lost']:z.1f} F1 lost" if "lost" in row else ""
        experiment.log(name + mended + lost)
        return row


def _f1(method: Ours, test: BaseOutput, label: str) -> float:
    return score_entities(test.gold, test.predict(method.nlp), [label]).micro.f1


def _errors(counts: Counts) -> tuple[int, int]:
    return counts.false_positives, counts.false_negatives


def _forget_texts(method: Ours) -> None:
    """A corrected text that is on record is right in any case. This leaves it to the weights."""
    for component in learners(method.nlp):
        component.table.corrected.clear()
