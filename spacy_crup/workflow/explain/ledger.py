"""One text's candidates as it passes the components.

A status is always read from the doc. The recorded decisions only say how it came about.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from spacy_crup.annotations import Entity, mentions_of
from spacy_crup.pipeline.trace import Decision, Outcome
from spacy_crup.report.candidates import Candidate, Status
from spacy_crup.scoring import Region
from spacy_crup.workflow.explain.reasons import Reason, Reasons
from spacy_crup.workflow.explain.stage import Stage


class Ledger:
    def __init__(self, text: str) -> None:
        self._text = text
        self._statuses: dict[Entity, Status] = {}
        self._probabilities: dict[Entity, float] = {}
        self._gains: dict[Entity, Reason] = {}
        self._losses: dict[Entity, Reason] = {}

    def update(self, stage: Stage, doc: Doc, decisions: Iterable[Decision]) -> None:
        """Take in what `stage` has just done to `doc`."""
        before, after = self._statuses, _statuses(doc)
        reasons, present = Reasons(self._text, stage, self._gains), Region(after)
        by_entity: dict[Entity, list[Decision]] = defaultdict(list)
        for decision in decisions:
            by_entity[decision.entity].append(decision)
        changed = {one for one in {*before, *after} if before.get(one) != after.get(one)}
        losses = {}
        for entity in changed.union(by_entity):
            gain, loss = _deciding(by_entity[entity])
            is_known = entity in self._gains or entity in self._losses
            if is_known and not gain and entity not in changed:
                continue
            if (last := gain or loss) and last.probability is not None:
                self._probabilities[entity] = last.probability
            # One that a model merely leaves in place is still its finder's.
            if gain and (before.get(entity) != "entity" or gain.outcome is Outcome.MATCHED):
                self._gains[entity] = reasons.gain(gain)
            elif entity in after and entity not in self._gains:
                self._gains[entity] = reasons.unrecorded_gain(entity)
            self._losses.pop(entity, None)
            if after.get(entity) != "entity":
                losses[entity] = loss
        # A loss may name its rival's source, so all gains come first.
        for entity, loss in losses.items():
            others = (one for one in present.touching(entity) if one != entity)
            order = {
                one: (one[:2] != entity[:2], one not in changed, after[one] != "entity")
                for one in others
            }
            taker = min(order, key=order.__getitem__, default=None)
            self._losses[entity] = reasons.loss(entity, loss, taker)
        self._statuses = after

    def candidates(self) -> list[Candidate]:
        candidates = []
        for entity in sorted({*self._gains, *self._losses}):
            gain, loss = self._gains.get(entity), self._losses.get(entity)
            steps = [step for step in (gain, loss) if step]
            candidates.append(
                Candidate(
                    self._text[entity.start : entity.end],
                    *entity,
                    probability=self._probabilities.get(entity),
                    status=self._statuses.get(entity, "lost"),
                    cause=steps[-1].cause,
                    reason=" ".join(step.sentence for step in steps),
                    source=gain.cause if gain else None,
                )
            )
        return candidates


def _statuses(doc: Doc) -> dict[Entity, Status]:
    statuses: dict[Entity, Status] = dict.fromkeys(mentions_of(doc), "nested")
    return statuses | dict.fromkeys(map(Entity.of, doc.ents), "entity")


def _deciding(decisions: Sequence[Decision]) -> tuple[Decision | None, Decision | None]:
    """The decision that last put an entity forward, and the first against it since."""
    gain = loss = None
    for decision in decisions:
        if not decision.outcome.is_gain:
            loss = loss or decision
        elif loss or not gain:
            gain, loss = decision, None
    return gain, loss
