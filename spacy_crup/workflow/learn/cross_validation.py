"""Score labels on their own examples, each by a fit that did not see it."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from spacy.tokens import Doc

from spacy_crup.linear.component import LinearRecognizer
from spacy_crup.pipeline.frozen import FrozenPipeline
from spacy_crup.pipeline.gold import Gold, in_parts
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.task import Progress
from spacy_crup.scoring import Annotation, Counts, Prediction, Scores, nesting_in
from spacy_crup.workflow.predictions import unannotated

FOLDS = 4
#: With this many mentions of each label scored, further folds would hardly narrow the interval.
_ENOUGH_MENTIONS = 500

#: Teaches the learner these texts, just as it will be taught all of them.
Fit = Callable[[Sequence[Gold], Progress], object]


def cross_validate(
    learner: Learner,
    examples: Sequence[tuple[Doc, Gold]],
    labels: Collection[str],
    fit: Fit,
    *,
    seed: int = 0,
    on_progress: Progress = lambda done, total: None,
) -> Scores:
    """The counts of `labels`, summed over the folds. The learner ends as it began.

    Call it before the examples are learned, and within `learner.caching`, so that each text is
    encoded once. A component that trains by gradient steps can afford only the first fold.
    """
    golds, annotations = [gold for _, gold in examples], annotate(examples, labels)
    folds = deal(golds, labels, seed)[: FOLDS if isinstance(learner, LinearRecognizer) else 1]
    counts = dict.fromkeys(sorted(labels), Counts())
    for number, held in enumerate(folds):

        def show(done: int, total: int, number: int = number) -> None:
            on_progress(number * total + done, len(folds) * total)

        undo = learner.undo_point()
        try:
            fit(in_parts(gold for index, gold in enumerate(golds) if index not in held), show)
            scored = [annotations[index] for index in sorted(held)]
            docs = FrozenPipeline(learner)(unannotated(gold.doc, learner.nlp) for gold in scored)
            for gold, doc in zip(scored, docs, strict=True):
                found = gold.counted(Prediction.of(doc))
                counts = {label: own + gold.count(found, label) for label, own in counts.items()}
        finally:
            undo()
        if all(own.support >= _ENOUGH_MENTIONS for own in counts.values()):
            break
    return Scores(counts)


def annotate(examples: Sequence[tuple[Doc, Gold]], labels: Collection[str]) -> list[Annotation]:
    """What each example says about `labels`."""
    nesting = nesting_in(doc for doc, _ in examples)
    return [Annotation(doc, set(labels) - gold.silent_on, nesting) for doc, gold in examples]


def deal(golds: Sequence[Gold], labels: Collection[str], seed: int) -> list[set[int]]:
    """The texts' indices by fold, or none if under two have a mention. Repeats go together."""
    repeats: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, gold in enumerate(golds):
        repeats[tuple(gold.words)].append(index)

    def labels_in(group: list[int]) -> list[str]:
        return sorted({label for one in group for label in golds[one].labels if label in labels})

    # Dealt out in this order, texts with the same labels are spread evenly.
    groups = sorted(random.Random(seed).sample([*repeats.values()], len(repeats)), key=labels_in)
    count = min(FOLDS, sum(bool(labels_in(group)) for group in groups))
    folds = [{index for group in groups[turn::count] for index in group} for turn in range(count)]
    return folds if count > 1 else []
