"""A term list as one more thing to learn from, beside the annotated data."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.corpus import Problem
from spacy_crup.corpus.terms import Term
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.gold import Gold, in_parts
from spacy_crup.pipeline.label_table import as_labels
from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.predictor import Predictor
from spacy_crup.pipeline.task import Run
from spacy_crup.report.terms import TermFindings
from spacy_crup.workflow.learn.dead_rules import dead_patterns
from spacy_crup.workflow.learn.distant import (
    MOST_BARE_TERMS,
    TermExamples,
    examples_from_terms,
    sort_terms,
)
from spacy_crup.workflow.terms import TermMatcher, findings, sample_text
from spacy_crup.workflow.unused import UNUSED


class Gazetteer:
    """Terms, and the raw text in which they were looked for. Without terms, it changes nothing."""

    def __init__(
        self,
        nlp: Language,
        terms: Sequence[Term] = (),
        problems: Sequence[Problem] = (),
        raw: Iterable[Doc] = (),
    ) -> None:
        self.terms = terms
        self.labels = as_labels(term.label for term in terms)
        self.sample = sample_text(raw, TermMatcher(nlp, terms))
        self.problems = [
            *problems,
            *dead_patterns(nlp, terms),
            *self._shortfalls(),
            *self._unused(),
        ]
        self._examples: TermExamples | None = None

    def fit(
        self,
        learner: Learner,
        golds: Sequence[Gold],
        run: Run,
        *,
        raw: Sequence[Gold] = (),
        **options: Any,
    ) -> int:
        """`learner.fit`, with the terms' examples added to `golds`."""
        if not self.terms:
            return learner.fit(golds, run, raw=raw, **options)
        if self._examples is None:
            self._examples = examples_from_terms(learner, self.terms, self.sample)
        matched, negatives = self._examples.beside(golds)
        parts = [part for part in in_parts(matched) if part.entities]
        taught = {label for gold in (*golds, *parts) for label in gold.labels}
        if lacking := [label for label in self.labels if label not in {*taught, *learner.labels}]:
            raise CrupError(
                f"The terms give no example of {', '.join(lacking)}: none of its patterns matches "
                "the raw text, or each of its terms has another label too. Add terms, or --text."
            )
        # Matches alone say nothing of what is not a mention. Annotated texts say it better.
        if _mentions(parts) > _mentions(golds):
            options["negatives"], raw = in_parts(negatives), ()
        return learner.fit([*golds, *parts], run, raw=raw, **options)

    def findings(self, learner: Learner) -> TermFindings | None:
        """What `learner` now finds in the raw text beyond the list."""
        if not self.terms:
            return None
        guesses = Predictor([learner], self.labels)(self.sample.docs, use_cache=True)
        return findings(self.terms, self.sample, guesses)

    def _unused(self) -> Iterable[Problem]:
        terms = sort_terms(self.terms, self.sample)
        reasons = {
            f"only {MOST_BARE_TERMS:,} are learned without a match in the raw text": terms.surplus,
            "a pattern teaches only by its matches in the raw text": terms.unmatched_patterns,
            "a term under two labels teaches neither": terms.ambiguous,
        }
        for reason, count in reasons.items():
            if count:
                yield Problem(
                    UNUSED, f"{count:,} of {len(self.terms):,} terms went unused: {reason}."
                )

    def _shortfalls(self) -> Iterable[Problem]:
        advice = "Give --text with sentences that use them, of the kind that the model will see."
        if self.terms and not self.sample.docs:
            cause = "There is no raw text, so the terms are learned without any context."
            yield Problem("terms-unseen", cause, advice)
            return
        seen = {term.label for term in self.terms if self.sample.counts[term.text]}
        for label in (label for label in self.labels if label not in seen):
            cause = f"No {label} term occurs in the raw text, so they are learned without context."
            yield Problem("terms-unseen", cause, advice)


def _mentions(golds: Sequence[Gold]) -> int:
    return sum(len(gold.entities) for gold in golds)
