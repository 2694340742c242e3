"""The figures of a comparison. Scores are in [0, 1]; drops are in points, 0 to 100."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from spacy_crup.annotations import Entity
from spacy_crup.report.estimate import estimate
from spacy_crup.report.mistakes import Mistake
from spacy_crup.report.terms import TermFindings
from spacy_crup.scoring import Counts

Caveat = Literal["picked", "seen"]
Measure = Literal["f1", "agreement"]

#: Per 1,000 words. That is about all four CoNLL labels together, in text dense with names.
FLOOD_RATE = 100


@dataclass(frozen=True)
class NewLabel:
    """How well a taught label works, and how often it fires."""

    #: None where there is no gold mention of the label to score against.
    scores: Counts | None
    #: The old pipeline's F1 on the same gold, if it already had the label.
    f1_before: float | None
    predictions: int
    per_thousand_words: float
    flood: bool
    #: Why the scores flatter it: "picked" texts are nearly all about it, "seen" ones trained it.
    caveats: tuple[Caveat, ...] = ()
    #: The old label that most of its gold mentions had, unless that is its parent already.
    carved_from: str | None = None

    @property
    def fair(self) -> Counts | None:
        """The scores, unless they come from texts that it learned from."""
        return None if "seen" in self.caveats else self.scores

    @property
    def drop(self) -> float | None:
        if self.scores is None or self.f1_before is None:
            return None
        return _points(self.f1_before - self.scores.f1)

    def to_dict(self) -> dict[str, Any]:
        scores = None if self.scores is None else self.scores.to_dict()
        likely = self.fair and estimate(self.fair)._asdict()
        derived = {"caveats": list(self.caveats), "drop": self.drop, "estimate": likely}
        return {**asdict(self), "scores": scores, **derived}


@dataclass(frozen=True)
class Retention:
    """How a label of the old pipeline fared, counting every change that nothing explains."""

    label: str
    measure: Measure
    #: Against gold or, for agreement, against the old pipeline's entities.
    before: Counts
    after: Counts
    #: Changes that gold, a rule or a parent accounts for.
    explained: int = 0
    #: How many of the lost entities each taught label took.
    taken_by: dict[str, int] = field(default_factory=dict)
    #: The part of `after`'s errors that is just what the user taught, and so no damage.
    as_taught: Counts = field(default_factory=Counts)

    @property
    def score_before(self) -> float:
        return self.before.f1 if self.measure == "f1" else 1.0

    @property
    def lost(self) -> int:
        return self.after.false_negatives - self.before.false_negatives

    @property
    def added(self) -> int:
        return self.after.false_positives - self.before.false_positives

    @property
    def loss(self) -> float:
        """In points; a gain is negative."""
        return _points(self.score_before - self.after.f1) if self.after != Counts() else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "measure": self.measure,
            "before": self.score_before,
            "after": self.after.f1,
            "loss": self.loss,
            "support": self.before.support,
            "lost": self.lost,
            "added": self.added,
            "explained": self.explained,
            "taken_by": self.taken_by,
        }


class ChangedWords(NamedTuple):
    """Words that lost, gained or changed their label. None stands for no entity."""

    text: str
    before: str | None
    after: str | None
    #: The later entity's words, where they differ from `text`.
    after_text: str | None
    times: int


class Watch(NamedTuple):
    """What an old label keeps of its examples says about it, without any text."""

    status: Literal["held", "unclear", "harmed"]
    #: The taught label that is the cause, unless that is the label itself.
    rival: str | None = None


@dataclass(frozen=True)
class Cost:
    """What it takes to run a pipeline."""

    words_per_second: float
    size_bytes: int


@dataclass(frozen=True)
class Change:
    """A sentence whose entities differ. Offsets are into `text`."""

    text: str
    before: tuple[Entity, ...]
    after: tuple[Entity, ...]

    def to_dict(self) -> dict[str, Any]:
        before, after = ([one._asdict() for one in side] for side in (self.before, self.after))
        return {"text": self.text, "before": before, "after": after}


@dataclass(frozen=True)
class Sample:
    """What changed on one body of text."""

    #: How the report refers to it, such as "your text".
    name: str
    texts: int
    words: int
    retention: tuple[Retention, ...]
    #: The changes that nothing explains, the most frequent first.
    changed_words: tuple[ChangedWords, ...] = field(repr=False)
    changed_sentences: int
    #: Some of the changed sentences, starting with those where an old label changed.
    changes: tuple[Change, ...] = field(repr=False)
    #: By label, the entities that gave their place in `doc.ents` to one that nests with them.
    moved: dict[str, int]


@dataclass(frozen=True)
class OrdinarySample(Sample):
    """What changed on the text that ships with the package."""

    #: Each new label's predictions, apart from those that it inherits from its parent.
    strays: dict[str, int]

    def stray_rate(self, label: str) -> float:
        """Per 1,000 words."""
        return 1000 * self.strays.get(label, 0) / self.words


@dataclass(frozen=True)
class Fit:
    """How many of the texts that were learned from come out exactly as they are annotated."""

    texts: int
    right_before: int
    right_after: int
    mistakes: tuple[Mistake, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "mistakes": [asdict(mistake) for mistake in self.mistakes]}


@dataclass(frozen=True)
class Names:
    """What the user calls the pipelines and files, for the command that the verdict suggests."""

    old: str = "OLD"
    new: str = "NEW"
    #: A folder that does not exist yet.
    again: str = "OUTPUT"
    text: tuple[str, ...] = ("TEXT",)
    data: tuple[str, ...] = ("DATA",)
    #: Those of the user's options that each command should be given.
    learn_options: tuple[str, ...] = ()
    compare_options: tuple[str, ...] = ()
    evaluate_options: tuple[str, ...] = ()
    #: The texts and options of `teach`, if that made the new pipeline.
    teach_arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measurements(Sample):
    """What changed between two pipelines. As a sample, it is the user's text."""

    new_labels: dict[str, NewLabel]
    #: What the new labels' scores were measured on.
    scored_on: str
    before: Cost
    after: Cost
    #: The labels that the old pipeline had, and those that are known to have been taught since.
    known: frozenset[str]
    taught: frozenset[str]
    #: None for a language that has no ordinary text.
    ordinary: OrdinarySample | None
    #: Only `learn` has examples.
    examples: Fit | None
    names: Names = Names()
    #: Only `learn` with a term list has these.
    terms: TermFindings | None = None
    #: The number of rules that `learn` was given, by label.
    rules: dict[str, int] = field(default_factory=dict)
    #: A sentence for each part of the input that was not used.
    unused: tuple[str, ...] = ()
    #: The old labels that can be judged without any text that mentions them.
    watched: dict[str, Watch] = field(default_factory=dict)
    #: The old labels that the user has limited the verdict to.
    protected: frozenset[str] | None = None

    @property
    def samples(self) -> list[Sample]:
        if self.ordinary is None:
            return [self]
        # Rules alone may come without any text.
        return [self, self.ordinary] if self.texts else [self.ordinary]

    @property
    def covered(self) -> frozenset[str]:
        """The old labels that the verdict and the gate are about."""
        return self.known if self.protected is None else self.protected

    @property
    def largest_loss(self) -> float | None:
        """The most points a covered label lost in any text; None if unmeasured."""
        rows = (row for sample in self.samples for row in sample.retention)
        losses = [row.loss for row in rows if row.label in self.covered]
        return max(0.0, *losses) if losses else None


def _points(difference: float) -> float:
    # Rounded, so that a drop of exactly the allowed size is not pushed over by float error.
    return round(100 * difference, 6)
