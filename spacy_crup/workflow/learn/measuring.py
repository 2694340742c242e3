"""The measuring part of `learn`: a snapshot before, cross-validation, and the comparison."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import Entity, entities_of, head_of
from spacy_crup.corpus import Corpus
from spacy_crup.linear.component import LinearRecognizer
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.learner import Learner, learners
from spacy_crup.pipeline.task import Progress
from spacy_crup.report import Comparison
from spacy_crup.scoring import Annotation, Region, Scores
from spacy_crup.workflow.compare import compare_snapshots, protected_labels
from spacy_crup.workflow.compare.evidence import caveats_for
from spacy_crup.workflow.compare.intended import coming_changes
from spacy_crup.workflow.compare.ordinary import ordinary_docs
from spacy_crup.workflow.compare.snapshot import Texts, take_snapshot
from spacy_crup.workflow.learn.cross_validation import Fit, annotate, cross_validate

_CHECKED_WORDS = 2000
_MOST_CORRECTIONS = 20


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
        afresh: bool = False,
        rules: dict[str, int] | None = None,
        protect: Iterable[str] | None = None,
    ) -> None:
        self._nlp, self._taught, self._rules = nlp, taught, rules or {}
        self._intended = coming_changes(nlp, [*taught, *self._rules], parents, afresh=afresh)
        self._pairs, self._seed = list(examples), seed
        self._examples = annotate(self._pairs, taught)
        self._unscored = [label for label in taught if label not in dev.labels]
        self._scores, self._source = Scores({}), "your examples by cross-validation"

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
        self._protected = protected_labels(protect, self._before)

    def cross_validate(self, learner: Learner, fit: Fit, on_progress: Progress) -> None:
        """Score the taught labels that `dev` does not. Call it before the examples are learned."""
        mentions = Counter(entity.label for gold in self._examples for entity in gold.entities)
        # A few mentions of a known label are corrections, which were chosen for being hard.
        known = self._before.labels - self._intended.forgotten
        labels = [
            label
            for label in self._unscored
            if label not in known or mentions[label] > _MOST_CORRECTIONS
        ]
        self._scores = cross_validate(
            learner, self._pairs, labels, fit, seed=self._seed, on_progress=on_progress
        )
        if not isinstance(learner, LinearRecognizer):
            self._source = "held-out examples"

    def compare(self) -> Comparison:
        after = take_snapshot(self._nlp, self._texts)
        labels = {*self._taught, *self._rules}
        comparison = compare_snapshots(
            self._before, after, self._texts, self._intended, new_labels=labels
        )
        comparison = replace(comparison, rules=self._rules, protected=self._protected)
        # Scores on the examples themselves prove nothing, so they go even if there are no others.
        caveats = {label: caveats_for(label, self._examples) for label in self._unscored}
        return comparison.with_scores(self._scores, self._source, caveats)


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
