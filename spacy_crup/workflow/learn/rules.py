"""What one call of `learn` does to a pipeline's rules."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from spacy.language import Language

from spacy_crup.corpus import Problem, ReadOptions
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.rules import read_rules
from spacy_crup.corpus.terms import TermSource
from spacy_crup.pipeline.label_table import twin_of
from spacy_crup.pipeline.lessons import checksum
from spacy_crup.pipeline.rules import RULES, rules_of, set_rules
from spacy_crup.report import Comparison
from spacy_crup.workflow.evaluate import entity_labels
from spacy_crup.workflow.history import record_step
from spacy_crup.workflow.learn.dead_rules import refuse_dead_rules
from spacy_crup.workflow.learn.spelling import Speller
from spacy_crup.workflow.outcome import outcome


class RuleChange:
    """The rules of `source` join the pipeline's own."""

    def __init__(
        self,
        nlp: Language,
        source: TermSource | None,
        speller: Speller,
        options: ReadOptions | None,
        *,
        labels: Sequence[str] | None,
        taught: Sequence[str],
    ) -> None:
        self._nlp, self._old, reading = nlp, rules_of(nlp), Reading(options or ReadOptions())
        read = [] if source is None else read_rules(source, labels or (), reading)
        read = [(place, rule._replace(label=speller.label(rule.label))) for place, rule in read]
        if read:
            refuse_dead_rules(nlp, read, {*entity_labels(nlp), *taught})
        self._new, self.problems = [rule for _, rule in read], reading.problems
        #: The number of given rules, by label.
        self.counts = dict(Counter(rule.label for rule in self._new))
        for label in self.counts:
            if (twin := twin_of(label, [*taught, *self.counts])) not in (label, None):
                cause = f"The rules have the label {label}, beside {twin}."
                self.problems.append(Problem("similar-labels", cause, "If it is one, spell it so."))

    def apply(self, undo: ExitStack, *, afresh: bool) -> None:
        """Even without a change, this puts the rules after a recognizer that was added by hand."""
        undo.callback(set_rules, self._nlp, self._old)
        kept = [rule for rule in self._old if not (afresh and rule.label in self.counts)]
        set_rules(self._nlp, [*kept, *self._new])

    def record(self, comparison: Comparison | None) -> None:
        if self.counts:
            added = sorted(self.counts.keys() - {rule.label for rule in self._old})
            facts = {"checksum": checksum((), self._new), **outcome(comparison, self.counts)}
            record_step(self._nlp, "learn", RULES, added=added, rules=self.counts, **facts)
