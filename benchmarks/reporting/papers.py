"""Each paper's own figure, beside ours and beside the best of its baselines as we run them."""

from collections.abc import Sequence

from benchmarks.experiment import Result
from benchmarks.reporting.comparison import comparison_rows, quoted_tables
from benchmarks.reporting.results import Scenario, by_scenario, name_of
from benchmarks.reporting.tables import HEADINGS, show
from spacy_crup.errors import CrupError
from spacy_crup.report.layout import Table

_PUBLISHED, _DEFAULT, _BASELINE = _KINDS = ("Our published config", "Our default", "Best baseline")


def papers_table(results: Sequence[Result]) -> Table:
    rows = [_row(scenario, own) for scenario, own in by_scenario(results).items()]
    return Table("**The papers' own tests**", ["Paper", "Figure", "As quoted", *_KINDS], rows)


def _row(scenario: Scenario, results: Sequence[Result]) -> list[str]:
    if (table := next(quoted_tables(scenario), None)) is None:
        raise CrupError(f"No paper has a figure for {scenario.title}.")
    # A paper lists its own method last.
    key, quoted = table["figures"][0], [*table["rows"].values()][-1][0]

    def figure_of(result: Result) -> float:
        return comparison_rows(scenario, [result], [])[0][key]["mean"]

    def best(kind: str) -> str:
        if not (own := [one for one in results if _kind_of(one) == kind]):
            return ""
        result = max(own, key=figure_of)
        names = [name_of(result)] * (kind == _BASELINE) + [result["encoder"].rpartition("/")[2]]
        return f"{show(figure_of(result))} ({', '.join(names)})"

    figure = f"{HEADINGS[key.partition('@')[0]]} on {scenario.corpus}"
    return [table["paper"], figure, show(quoted / 100), *map(best, _KINDS)]


def _kind_of(result: Result) -> str:
    if result["method"] != "ours":
        return _BASELINE
    return _PUBLISHED if result.get("config") else _DEFAULT
