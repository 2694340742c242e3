"""Counts, and the problems that only the corpus as a whole shows."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from spacy.tokens import Doc

from spacy_crup.annotations import entities_of, longest
from spacy_crup.corpus.problems import Problem, show, show_all

FEW_MENTIONS = 10


@dataclass
class CorpusSummary:
    """What a corpus holds after merging, and what is wrong with it."""

    texts: int = 0
    #: How many of the texts are known to hold no entity.
    negatives: int = 0
    #: Entities for each label, those that cut a token included.
    mentions: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    #: How many of the mentions overlap a longer one.
    nested: int = 0

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(self.mentions))


def count_doc(doc: Doc, summary: CorpusSummary) -> None:
    entities = entities_of(doc)
    summary.texts += 1
    summary.mentions.update(entity.label for entity in entities)
    summary.nested += len(entities) - len(longest(entities))
    if not entities and len(doc) and doc.has_annotation("ENT_IOB", require_complete=True):
        summary.negatives += 1


def corpus_problems(summary: CorpusSummary) -> list[Problem]:
    if not summary.mentions:
        fix = "Check that this is the export with the annotations."
        return [Problem("no-entities", "The data marks no entity.", fix)]
    problems = []
    if not summary.negatives:
        cause = (
            "No text is marked as free of entities, so a model may learn to see them everywhere."
        )
        problems.append(Problem("no-negatives", cause, "Add some ordinary texts that have none."))
    spellings = defaultdict(list)
    for label in summary.labels:
        spelling = unicodedata.normalize("NFKC", label).casefold()
        spellings[re.sub(r"[-_.\s\u200b]", "", spelling)].append(label)
    for labels in spellings.values():
        if len(labels) > 1:
            cause = f"The labels {show_all(labels)} look alike, but count as different types."
            problems.append(Problem("similar-labels", cause, "If they are one, spell it one way."))
    for label in summary.labels:
        if (count := summary.mentions[label]) < FEW_MENTIONS:
            cause = f"{show(label)} has only {count} mention{'s' * (count > 1)}."
            problems.append(Problem("few-mentions", cause, f"Annotate at least {FEW_MENTIONS}."))
    return problems
