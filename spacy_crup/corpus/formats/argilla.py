"""Argilla's records. What users submitted is gold, and suggestions and predictions are not."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

from spacy_crup.corpus import keys
from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import add_spans, is_span

_LEGACY_KEYS = {"prediction", "annotation_agent", "prediction_agent", "status"}
_FLAT_SUFFIX = ".responses"
_NOT_SUBMITTED = ("draft", "discarded", "pending", "edited")


class _Response(NamedTuple):
    question: str
    value: Any
    user: Any
    status: Any


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    if not isinstance(first := rows.first, dict):
        return None
    is_nested = isinstance(first.get("fields"), dict) and (
        "responses" in first or "status" in first
    )
    is_flat = any(key.endswith((_FLAT_SUFFIX, ".suggestion")) for key in first)
    is_legacy = {"text", "annotation"} <= first.keys() and not _LEGACY_KEYS.isdisjoint(first)
    if not (is_nested or is_flat or (is_legacy and isinstance(first["annotation"], list | None))):
        return None

    def survey() -> Iterator[tuple[Place, dict[str, Any], list[_Response]]]:
        for place, row in rows:
            with reading.skipping():
                yield place, *_parse(row, place)

    place, question = next(iter(rows))[0], None
    if not reading.texts_only:
        questions = {
            r.question: None for *_, own in survey() for r in own if any(map(is_span, r.value))
        }
        question = keys.choose_spans_key(questions, "questions", place, reading)
    spans = (
        (place, fields, [span for r in own if r.question == question for span in r.value])
        for place, fields, own in survey()
    )
    likely = [*keys.TEXT_KEYS, *keys.only_string_keys(_parse(first, place)[0])]
    text_keys = keys.find_text_keys(spans, likely, reading)

    def read_row(row: Any, place: Place) -> Iterator[TextRecord]:
        fields, responses = _parse(row, place)
        text = keys.find_text(fields, text_keys, place)
        responses = [response for response in responses if response.question == question]
        if not responses:
            yield TextRecord(place, text, Coverage.LEFT_OUT)
        for response in responses:
            user = None if response.user is None else str(response.user)
            record = TextRecord(place, text, annotator=user, task=str(place))
            yield add_spans(record, response.value, reading)

    return rows.read_each(read_row, reading)


def _parse(row: Any, place: Place) -> tuple[dict[str, Any], list[_Response]]:
    """The fields, and the submitted responses that are lists."""
    try:
        responses = [
            response
            for response in _responses(row)
            if isinstance(response.value, list)
            # Version 2 exports drafts too, and unless it is flattened only a record has a status.
            and str(response.status or row.get("status")).lower() not in _NOT_SUBMITTED
        ]
        return dict(row.get("fields", row)), responses
    except (LookupError, TypeError, AttributeError, ValueError):
        raise place.bad(f"Expected an Argilla record, but found {show(row)}.") from None


def _responses(row: dict[str, Any]) -> Iterator[_Response]:
    nested = row.get("responses") or ()
    if isinstance(nested, dict):  # Version 2.
        for question, answers in nested.items():
            for own in answers or ():
                yield _Response(question, own["value"], own.get("user_id"), own.get("status"))
    else:  # Feedback datasets of version 1.
        for own in nested:
            for question, answer in (own.get("values") or {}).items():
                yield _Response(question, answer["value"], own.get("user_id"), own.get("status"))
    for key in (key for key in row if key.endswith(_FLAT_SUFFIX)):  # Version 2, flattened.
        users, states = (
            chain(row.get(f"{key}.{x}") or (), repeat(None)) for x in ("users", "status")
        )
        question = key.removesuffix(_FLAT_SUFFIX)
        yield from map(_Response, repeat(question), row[key] or (), users, states)
    # Token classification in version 1, where a record that nobody has validated is "Default".
    if (spans := row.get("annotation")) or (spans == [] and row.get("status") != "Default"):
        value = [[*span[1:3], span[0]] if _has_label_first(span) else span for span in spans]
        yield _Response("annotation", value, row.get("annotation_agent"), row.get("status"))


def _has_label_first(span: Any) -> bool:
    return isinstance(span, list) and len(span) > 2 and isinstance(span[0], str)


FORMAT = RowFormat("Argilla", _find)
