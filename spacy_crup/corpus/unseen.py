"""The parts of an export that no annotator had reached when it was made."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from spacy_crup.corpus.records import TextRecord

_SHORTEST_RUN = 3
#: A run is unseen if chance explains it less often than this. Work begins and stops at an end,
#: while in the middle the texts of one dull document make long runs too.
_CHANCE_AT_AN_END = 0.05
_CHANCE_IN_THE_MIDDLE = 0.001


def leaving_out_unseen(records: Iterable[TextRecord]) -> Iterator[TextRecord]:
    """The same records, with each run of untouched ones that is too long for chance left out."""
    for _, collection in groupby(records, attrgetter("collection")):
        held: list[TextRecord] = []
        for record in collection:
            if held or record.words is None:
                held.append(record)
            else:
                yield record  # Token rows are never untouched, and may be too many to hold.
        _leave_out_runs(held)
        yield from held


def _leave_out_runs(records: list[TextRecord]) -> None:
    groups = groupby(records, attrgetter("is_untouched"))
    runs = [list(run) for is_untouched, run in groups if is_untouched]
    touched = sum(not record.is_untouched for record in records)
    # One unseen run makes another look likelier, so the rest are judged again without it.
    while True:
        untouched, rest = sum(map(len, runs)), []
        for run in runs:
            others = untouched - len(run)
            chance = ((others + 1) / (others + touched + 2)) ** len(run)
            is_at_an_end = run[0] is records[0] or run[-1] is records[-1]
            limit = _CHANCE_AT_AN_END if is_at_an_end else _CHANCE_IN_THE_MIDDLE / len(runs)
            if len(run) < _SHORTEST_RUN or chance >= limit:
                rest.append(run)
                continue
            omission = (
                f"None of {len(run):,} texts in a row has been touched, as in an unfinished "
                'project. If they were judged, give them as JSON rows with "answer": "accept".'
            )
            for record in run:
                record.left_out(omission)
        if len(rest) == len(runs):
            return
        runs = rest
