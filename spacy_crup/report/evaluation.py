"""What `evaluate` returns."""

from dataclasses import dataclass, field

from spacy_crup.report.curves import Curve
from spacy_crup.report.diagnosis import causes_table, confusions_table, findings
from spacy_crup.report.html import render_page
from spacy_crup.report.layout import Table, mistake_lists, scores_table, subject
from spacy_crup.report.measurements import Names
from spacy_crup.report.mistakes import Mistake
from spacy_crup.scoring import Scores


@dataclass(frozen=True)
class Evaluation(Scores):
    """Scores, with the mistakes behind them."""

    mistakes: tuple[Mistake, ...] = field(repr=False, compare=False)
    #: False if the data marks no word as outside an entity, so that no stray can count as wrong.
    has_negatives: bool = field(repr=False, compare=False)
    curves: tuple[Curve, ...] = field(default=(), repr=False, compare=False)
    warnings: tuple[str, ...] = field(default=(), repr=False, compare=False)
    #: What the reader said of the data.
    problems: tuple[str, ...] = field(default=(), repr=False, compare=False)
    names: Names = field(default=Names(), repr=False, compare=False)

    @property
    def table(self) -> Table:
        return scores_table(self, shows_precision=self.has_negatives)

    def to_html(self) -> str:
        """A page that needs no network and no script."""
        return render_page(
            "evaluation",
            evaluation=self,
            subject=subject(self.names),
            findings=list(findings(self, self.mistakes, shows_precision=self.has_negatives)),
            warnings=self.warnings,
            tables=[causes_table(self.mistakes), confusions_table(self.mistakes)],
            lists=mistake_lists(self.mistakes),
        )
