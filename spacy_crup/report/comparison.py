"""What `compare` returns."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Self

from spacy_crup.report import layout
from spacy_crup.report.html import render_page
from spacy_crup.report.measurements import Caveat, Measurements, Sample
from spacy_crup.report.notes import warnings_for
from spacy_crup.report.verdict import Verdict, decide
from spacy_crup.scoring import Counts, Scores

#: How many of the changed words the page and the JSON list for each body of text.
_LISTED_WORDS = 100

Caveats = Mapping[str, tuple[Caveat, ...]]


class Comparison(Measurements):
    """The measurements, with what they mean and the forms in which they are shown."""

    @property
    def verdict(self) -> Verdict:
        """Whether the new pipeline is safe to ship, a draft or damaged, and what to do next."""
        return decide(self)

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        return list(warnings_for(self))

    def with_scores(self, scores: Scores, source: str, caveats: Caveats | None = None) -> Self:
        """A copy whose new labels take their scores from `source`, such as "held-out examples"."""
        new_labels = {}
        for label, result in self.new_labels.items():
            counts, own = scores.per_label.get(label, Counts()), (caveats or {}).get(label, ())
            supported = counts if counts.support else None
            # The earlier F1 was measured on other texts, so it is no longer a baseline.
            new_labels[label] = replace(result, scores=supported, f1_before=None, caveats=own)
        return replace(self, new_labels=new_labels, scored_on=source)

    def to_dict(self) -> dict[str, Any]:
        """The fields that `--json` prints."""
        scored = any(result.scores for result in self.new_labels.values())
        ordinary = self.ordinary
        return {
            "verdict": asdict(self.verdict),
            **_sample_fields(self),
            "new_labels": {label: result.to_dict() for label, result in self.new_labels.items()},
            "scored_on": self.scored_on if scored else None,
            "largest_loss": self.largest_loss,
            "ordinary_text": ordinary and {"strays": ordinary.strays, **_sample_fields(ordinary)},
            "examples": self.examples and self.examples.to_dict(),
            "terms": self.terms and asdict(self.terms),
            "rules": dict(self.rules),
            "before": asdict(self.before),
            "after": asdict(self.after),
            "unused": list(self.unused),
            "warnings": self.warnings,
        }

    def to_html(self) -> str:
        """A page that needs no network and no script."""
        return render_page(
            "comparison",
            comparison=self,
            subject=layout.subject(self.names),
            warnings=self.warnings,
            overview=layout.overview(self),
            bars=list(layout.bars(self)),
            tables=layout.comparison_tables(self, most_words=_LISTED_WORDS // 4),
            lists=layout.example_lists(self),
        )


def _sample_fields(sample: Sample) -> dict[str, Any]:
    return {
        "texts": sample.texts,
        "words": sample.words,
        "retention": [row.to_dict() for row in sample.retention],
        "moved": sample.moved,
        "changed_words": [words._asdict() for words in sample.changed_words[:_LISTED_WORDS]],
        "changed_words_total": len(sample.changed_words),
        "changed_sentences": sample.changed_sentences,
        "changes": [change.to_dict() for change in sample.changes],
    }
