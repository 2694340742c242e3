"""doccano's rows, in which a text that nobody has seen looks like one without entities."""

from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus import guesses
from spacy_crup.corpus.problems import Place
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.spans import add_spans


def records(
    place: Place, text: str, row: dict[str, Any], spans: list[Any], reading: Reading
) -> Iterator[TextRecord]:
    """One record a user: old exports put the spans of all users in one list."""
    is_guess = guesses.is_unchanged(row, spans, place)
    # doccano numbers every row that it exports.
    if is_guess and "id" not in row:
        yield TextRecord(place, text).left_out(guesses.UNREVIEWED)
        return
    by_user: dict[str | None, list[Any]] = {}
    for span in spans or [None]:
        user = span.get("user") if isinstance(span, dict) else None
        user = row.get("annotator") if user is None else user
        own_spans = by_user.setdefault(None if user in (None, "") else str(user), [])
        own_spans += [span] if spans else []
    for user, own_spans in by_user.items():
        own = TextRecord(place, text, annotator=user, maybe_unseen=True)
        own.is_untouched = is_guess if guesses.KEY in row else not spans and _is_unfilled(row)
        yield add_spans(own, own_spans, reading)


def _is_unfilled(row: dict[str, Any]) -> bool:
    """An empty list in a row without an id was written by someone who meant it."""
    return "id" in row or [] not in row.values()
