"""How one doc's entities changed, and which of the changes gold, a rule or a parent explains."""

from spacy_crup.annotations import Entity
from spacy_crup.scoring import Annotation, Prediction, Region
from spacy_crup.workflow.compare.intended import IntendedChanges


class Difference:
    """The entities of `gold.doc`, as the old pipeline (`earlier`) and the new one found them.

    Attributes:
        lost: Each entity that is gone without explanation, with the one now in its place.
        added: The entities that appeared without explanation.
        explained: The other entities that went or came.
        moved: The entities that left `doc.ents` for one that nests with them, and still count.
        undone: `later`, as it would be if no label had inherited an entity that might be right.
    """

    def __init__(
        self,
        gold: Annotation,
        earlier: Prediction,
        later: Prediction,
        intended: IntendedChanges,
    ) -> None:
        self.gold, self._ours = gold, {*earlier.mentions, *later.mentions}
        self.earlier, self.later = set(gold.counted(earlier)), set(gold.counted(later))
        self.moved = later.hidden.intersection(earlier.flat, self.later)
        # Whether such a mention counts may have changed, but only through its neighbours.
        still_hidden = earlier.hidden & later.hidden
        gone = self.earlier - self.later - still_hidden
        come = self.later - self.earlier - still_hidden
        anything, taught = Region(come), Region(new for new in come if new.label in intended.taught)
        successors = {
            old: taught.counterpart(old) or anything.counterpart(old) for old in sorted(gone)
        }
        heirs = {
            old: new
            for old, new in successors.items()
            # Gold that knows both labels decides between them.
            if new and intended.inherits(new, old) and not (self.is_right(old) and gold.scores(new))
        }
        wrong = {old for old in gone if self.is_right(old) is False}
        if unjudged := [old for old in gone if self.is_right(old) is None]:
            wrong.update(filter(intended.ruling(gold.doc).forbids, unjudged))
        # What is left of a wrong entity, once a part of it is mended, is no new claim.
        mended = Region(wrong)

        self.lost = {
            old: new for old, new in successors.items() if old not in wrong and old not in heirs
        }
        self.added = {
            new
            for new in come - set(heirs.values())
            if (right := self.is_right(new)) is False or not (right or mended.touches(new))
        }
        self.explained = (gone | come) - self.lost.keys() - self.added
        self.undone = (self.later - set(heirs.values())) | (heirs.keys() - wrong)

    def is_right(self, entity: Entity) -> bool | None:
        """Only our components can keep an entity inside another."""
        return self.gold.is_right(entity, can_nest=entity in self._ours)
