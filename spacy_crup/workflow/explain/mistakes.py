"""The cause of a false alarm or a miss."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spacy.language import Language

from spacy_crup.annotations import Entity
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.stock import stock_labels
from spacy_crup.report.candidates import Candidate
from spacy_crup.report.mistakes import Mistake
from spacy_crup.workflow.explain.reasons import Reason
from spacy_crup.workflow.explain.stage import RULERS


class Causes:
    def __init__(
        self, nlp: Language, known: set[str], candidates: Sequence[Mapping[Entity, Candidate]]
    ) -> None:
        """`known` holds the pipeline's labels, and `candidates` those of each text."""
        tables = [one.table for one in learners(nlp) if one.name not in nlp.disabled]
        self._known, self._candidates = known, candidates
        self._learned = {
            one for table in tables for one in table.labels if table.own_indices([one])
        }
        self._parents = {key: one for table in tables for key, one in table.child_labels.items()}
        rulers = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, RULERS))
        self._ruled = {label for ruler in rulers for label in ruler.labels}
        self._stock = set(stock_labels(nlp).values())

    def added_to(self, mistake: Mistake) -> Mistake:
        entity = Entity(mistake.start, mistake.end, mistake.label)
        if (candidate := self._candidates[mistake.index].get(entity)) is None:
            cause, reason = self._never_considered(mistake)
            return replace(mistake, cause=cause, reason=reason)
        # A false alarm is the fault of what found it, even if it is only nested.
        found_by = candidate.source if mistake.kind == "false_alarm" else None
        return replace(
            mistake,
            cause=found_by or candidate.cause,
            reason=candidate.reason,
            probability=candidate.probability,
        )

    def _never_considered(self, mistake: Mistake) -> Reason:
        label = mistake.label
        if label not in self._known:
            return Reason("other", f"The pipeline has no label {label}.")
        if parent := self._parents.get(label):
            if Entity(mistake.start, mistake.end, parent) not in self._candidates[mistake.index]:
                return Reason("parent", f"It was not found as {parent}, of which it is a kind.")
        elif label not in self._learned:
            if label in self._stock:
                return Reason("stock", "The stock recognizer did not find it.")
            if label in self._ruled:
                return Reason("rule", "No rule matches these words.")
            return Reason("other", "No component found it.")
        if mistake.instead_label == label:
            return Reason("boundary", "The model draws other boundaries.")
        return Reason("unlikely", "The model gives it almost no chance.")
