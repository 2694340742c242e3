"""The measuring part of `learn`: a snapshot before, scores of a trial run, and the comparison."""

import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity, entities_of, head_of
from spacy_crup.corpus import Corpus
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.learner import learners
from spacy_crup.report import Comparison
from spacy_crup.scoring import Annotation, Counts, Region, Scores, nesting_in
from spacy_crup.workflow.compare import compare_snapshots
from spacy_crup.workflow.compare.evidence import caveats_for
from spacy_crup.workflow.compare.intended import coming_changes
from spacy_crup.workflow.compare.snapshot import Texts, ordinary_docs, take_snapshot
from spacy_crup.workflow.evaluate import predict

_CHECKED_WORDS = 2000


class Measurement:
    """Made before `nlp` changes. Without `dev` or `raw` texts, some examples stand in for them."""

    def __init__(
        self,
        nlp: Language,
        examples: Iterable[tuple[Doc, Gold]],
        taught: Sequence[str],
        parents: Mapping[str, str],
        *,
        dev: Corpus,
        raw: Sequence[Doc],
        seed: int,
        rules: dict[str, int] | None = None,
    ) -> None:
        self._nlp, self._taught, self._rules = nlp, taught, rules or {}
        self._intended = coming_changes(nlp, [*taught, *self._rules], parents)
        examples = list(examples)
        nesting = nesting_in(doc for doc, _ in examples)
        self._examples = [
            Annotation(doc, set(taught) - gold.silent_on, nesting) for doc, gold in examples
        ]
        self._trial_scores = Scores({})
        #: Whether the taught labels have no gold but the examples, some of which a trial must miss.
        self.needs_trial = bool(taught) and set(taught).isdisjoint(dev.labels)

        checked = list(_sample(self._examples, seed))
        own = [*dev.docs, *raw]
        self._texts = Texts(
            docs=own or [gold.doc for gold in checked],
            gold_labels=dev.labels if own else taught,
            ordinary=ordinary_docs(nlp),
            examples=checked,
            trained_on={gold.doc.text for gold in self._examples} if dev.docs else (),
            only_examples=not own,
        )
        # The labels of a component that the user has only just added are not old ones.
        blank = [one.name for one in learners(nlp) if not one.is_trained]
        with nlp.select_pipes(disable=blank):
            self._before = take_snapshot(nlp, self._texts)

    def score_trial(self, held_out: Collection[int]) -> None:
        """Score the pipeline as it is now, on the examples at these positions."""
        held = [self._examples[index] for index in sorted(held_out)]
        predicted = map(Annotation.counted, held, predict(self._nlp, (gold.doc for gold in held)))
        pairs = list(zip(held, predicted, strict=True))
        for label in self._taught:
            counts = (gold.count(found, label) for gold, found in pairs)
            self._trial_scores.per_label[label] = sum(counts, Counts())

    def compare(self) -> Comparison:
        after = take_snapshot(self._nlp, self._texts)
        labels = {*self._taught, *self._rules}
        comparison = compare_snapshots(
            self._before, after, self._texts, self._intended, new_labels=labels
        )
        comparison = replace(comparison, rules=self._rules)
        if not self.needs_trial:
            return comparison
        # Without a trial there are no scores: those on the examples themselves prove nothing.
        caveats = {label: caveats_for(label, self._examples) for label in self._taught}
        return comparison.with_scores(self._trial_scores, "held-out examples", caveats)


def _sample(examples: Sequence[Annotation], seed: int) -> Iterator[Annotation]:
    """Enough of the examples to check on, in their own order. A long one is cut short."""
    chosen, words = [], 0
    for index in random.Random(seed).sample(range(len(examples)), len(examples)):
        if words < _CHECKED_WORDS:
            chosen.append(index)
            words += len(examples[index].doc)
    return (_shortened(examples[index]) for index in sorted(chosen))


def _shortened(gold: Annotation) -> Annotation:
    if len(gold.doc) <= _CHECKED_WORDS:
        return gold
    is_inside = Region(entities_of(gold.doc)).touches
    free = (
        one.i for one in gold.doc[_CHECKED_WORDS:] if not is_inside(Entity(one.idx, one.idx, ""))
    )
    return Annotation(head_of(gold.doc, next(free, len(gold.doc))), gold.labels, gold.nesting)
