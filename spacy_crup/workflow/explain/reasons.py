"""A decision as a cause and a sentence."""

from collections.abc import Mapping
from typing import NamedTuple

from spacy_crup.annotations import Entity
from spacy_crup.pipeline.trace import Decision, Outcome
from spacy_crup.report.candidates import Cause, probability_text
from spacy_crup.workflow.explain.stage import Stage


class Reason(NamedTuple):
    cause: Cause
    sentence: str


class Reasons:
    """For what `stage` decides in `text`. `sources` says what put each entity forward."""

    def __init__(self, text: str, stage: Stage, sources: Mapping[Entity, Reason]) -> None:
        self._text, self._stage, self._sources = text, stage, sources

    def gain(self, decision: Decision) -> Reason:
        label = decision.entity.label
        if decision.outcome is Outcome.MATCHED:
            return Reason("rule", f"It matches the rule {decision.rule}.")
        if decision.outcome is Outcome.IN_CORRECTED_TEXT:
            return Reason("correction", "It was marked when this text was corrected.")
        if label in self._stage.inherited:
            return Reason("correction", f"The corrections to {label} add it.")
        if parent := self._stage.parents.get(label):
            return Reason("threshold", f"It was found as {parent}, and is more likely {label}.")
        if decision.needed:
            return Reason("threshold", f"It reaches the threshold of {decision.needed:g}.")
        return Reason("threshold", "It is on the model's best path, and has no threshold.")

    def unrecorded_gain(self, entity: Entity) -> Reason:
        stage = self._stage
        if entity.label in stage.renames.values():
            return Reason("stock", "The stock recognizer found it, under a label since renamed.")
        kind = {"stock": "stock recognizer", "rule": "ruler"}.get(stage.cause, "component")
        return Reason(stage.cause, f"The {kind} '{stage.name}' found it.")

    def loss(self, entity: Entity, decision: Decision | None, taker: Entity | None) -> Reason:
        """`taker` is what the doc now has in the entity's place."""
        if taker and taker[:2] == entity[:2] and self._stage.parents.get(taker.label) == entity[2]:
            return Reason("parent", f"Its child label {taker.label} took it over.")
        if decision is None:
            return self._unrecorded_loss(entity, taker)
        label, rival = entity.label, decision.rival
        match decision.outcome:
            case Outcome.BELOW_THRESHOLD:
                return Reason("threshold", f"It is under the threshold of {decision.needed:g}.")
            case Outcome.FORBIDDEN:
                return Reason("rule", f"The rule {decision.rule} forbids it.")
            case Outcome.NOT_IN_CORRECTED_TEXT:
                return Reason("correction", "It was not marked when this text was corrected.")
            case Outcome.LEFT_TO_PARENT:
                return Reason("parent", f"It is more likely to stay {self._stage.parents[label]}.")
            case Outcome.PARENT_NOT_KEPT:
                return Reason("parent", f"Its {self._stage.parents[label]} entity was not kept.")
            case Outcome.OUTCLAIMED if rival:
                return Reason("rival", f"{self._named(rival)} fits its own examples better.")
            case Outcome.BLOCKED if rival:
                return self._blocked(rival, decision.needed)
            case Outcome.CROWDED_OUT if rival:
                return Reason("rival", f"{self._named(rival)} has its place in doc.ents.")
            case _ if label in self._stage.inherited and entity in self._sources:
                return Reason("correction", f"The corrections to {label} remove it.")
        if rival is None:
            return Reason("unlikely", f"The model's best path has no {label} here.")
        if rival.label == label:
            return Reason("boundary", f"The model prefers {self._named(rival)}.")
        return Reason("rival", f"The model prefers {self._named(rival)}.")

    def _blocked(self, rival: Entity, needed: float | None) -> Reason:
        if not rival.label:
            return Reason("other", "An earlier component keeps these words out of doc.ents.")
        source = self._sources[rival].cause if rival in self._sources else "rival"
        cause: Cause = source if source in ("stock", "rule", "other") else "rival"
        whose = {"stock": "the stock entity", "rule": "the ruler's"}.get(cause, "the earlier")
        if needed is None:
            return Reason(cause, f"It may not replace {whose} {self._named(rival)}.")
        least = probability_text(needed)
        return Reason(cause, f"It needs {least} to replace {whose} {self._named(rival)}.")

    def _unrecorded_loss(self, entity: Entity, taker: Entity | None) -> Reason:
        stage = self._stage
        if entity.label in stage.renames:
            name = stage.renames[entity.label]
            return Reason("other", f"The label was {f'renamed to {name}' if name else 'removed'}.")
        if taker is None:
            return Reason(stage.cause, f"The component '{stage.name}' removed it.")
        if taker.label in stage.inherited:
            return Reason("correction", f"A correction gives its place to {self._named(taker)}.")
        if stage.cause == "rule":
            return Reason("rule", f"A rule gives its place to {self._named(taker)}.")
        return Reason(stage.cause, f"{self._named(taker)} took its place.")

    def _named(self, entity: Entity) -> str:
        return f'{entity.label} "{" ".join(self._text[entity.start : entity.end].split())}"'
