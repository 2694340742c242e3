"""What `compare` returns."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Self

from spacy_crup.report import layout
from spacy_crup.report.harm import standings
from spacy_crup.report.html import render_page
from spacy_crup.report.measurements import Caveat, Measurements, Sample
from spacy_crup.report.notes import warnings_for
from spacy_crup.report.verdict import Verdict, decide
from spacy_crup.report.wording import listed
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

    @property
    def unwatched(self) -> list[str]:
        """The old labels that nothing could clear."""
        return sorted(one.label for one in standings(self) if one.status == "unwatched")

    @property
    def taught_f1(self) -> dict[str, float | None]:
        """The F1 of each label that is new or was taught again, or None if it was not measured."""
        again = {row.label: row.after for row in self.retention if row.measure == "f1"}
        counts = again | {label: new.fair for label, new in self.new_labels.items()}
        labels = sorted(self.taught | self.new_labels.keys())
        return {label: own.f1 if (own := counts.get(label)) else None for label in labels}

    def with_scores(self, scores: Scores, source: str, caveats: Caveats) -> Self:
        """A copy in which the labels of `caveats` take their scores, if any, from `source`."""
        new_labels = dict(self.new_labels)
        for label, own in caveats.items():
            counts = scores.per_label.get(label, Counts())
            scored = counts if counts.support else None
            # The earlier F1 was measured on other texts, so it is no longer a baseline.
            new_labels[label] = replace(
                new_labels[label], scores=scored, f1_before=None, caveats=own
            )
        if any(new.scores for label, new in new_labels.items() if label not in caveats):
            others = [label for label in caveats if new_labels[label].scores]
            source = self.scored_on + (f", and {listed(others)} on {source}" if others else "")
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
            "unwatched": self.unwatched,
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
