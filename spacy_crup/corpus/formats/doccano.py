"""doccano's rows, in which a text that nobody has seen looks like one without entities."""

from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.spans import add_spans

_SHORTEST_SUSPECT_RUN = 5


def records(
    place: Place, text: str, row: dict[str, Any], spans: list[Any], reading: Reading
) -> Iterator[TextRecord]:
    """One record a user: old exports put the spans of all users in one list."""
    by_user: dict[str | None, list[Any]] = {}
    for span in spans or [None]:
        user = span.get("user") if isinstance(span, dict) else None
        user = row.get("annotator") if user is None else user
        own_spans = by_user.setdefault(None if user in (None, "") else str(user), [])
        own_spans += [span] if spans else []
    for user, own_spans in by_user.items():
        own = TextRecord(place, text, annotator=user, maybe_unseen=True)
        yield add_spans(own, own_spans, reading)


class UnseenTail:
    """Notices an export that was made before the annotator reached the end."""

    def __init__(self) -> None:
        self._records = self._empty = self._run = 0
        self._start = Place()

    def add(self, record: TextRecord) -> None:
        self._records += 1
        if record.entities or not record.maybe_unseen:
            self._empty += self._run
            self._run = 0
            return
        if not self._run:
            self._start = record.place
        self._run += 1

    def report(self, reading: Reading) -> None:
        empty_rate = (self._empty + 1) / (self._records - self._run + 2)
        if self._run >= _SHORTEST_SUSPECT_RUN and empty_rate**self._run < 0.05:
            reading.report(
                self._start,
                "maybe-unannotated",
                f"The last {self._run} texts have no spans, and count as having no entities.",
                "If nobody has annotated them yet, export only the approved texts.",
            )
