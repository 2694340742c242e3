"""Which of a row's keys holds the text or the spans, in formats where the project names them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

from spacy_crup.corpus.offsets import WrittenSpan, covers_words
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.spans import parse_span
from spacy_crup.errors import CrupError

TEXT_KEYS = ("text", "data", "content", "sentence", "Text", "Content", "Sentence", "full_text")
SPAN_KEYS = ("spans", "label", "labels", "entities", "annotations", "ents")

_SURVEYED_RECORDS = 1000

#: A row's place, its fields, and its spans as they are written.
Survey = Iterable[tuple[Place, dict[str, Any], list[Any]]]


def find_text_keys(survey: Survey, likely: Sequence[str], reading: Reading) -> list[str]:
    """The keys under which to look for a row's text, best first. The error says what was seen."""
    rows = [
        (place, fields, [span for value in values if (span := parse_span(value, place))])
        for place, fields, values in islice(survey, _SURVEYED_RECORDS)
    ]
    chosen = reading.options.text_key
    keys = [chosen] if chosen is not None else [*_proven(rows), *likely]
    if not rows or any(isinstance(row[1].get(key), str) for row in rows for key in keys):
        return keys
    place, first, _ = rows[0]
    has_spans = any(spans for *_, spans in rows)
    if chosen is None and not has_spans and (key := prose_key([row[1] for row in rows])):
        return [key]
    fitting = [key for key in first if _holds_text(key, rows)]
    if not fitting or not (has_spans or reading.allow_raw or chosen):
        raise place.unknown_format(f"the keys {show_all(first)}")
    raise place.error(
        f"Found no text under {show(keys[0])}: the keys are {show_all(first)}. "
        f"If the text is under {show_all(fitting)}, name its key with --text-key."
    )


def find_text(fields: dict[str, Any], keys: Sequence[str], place: Place) -> str:
    for key in keys:
        if isinstance(fields.get(key), str):
            return fields[key]
    values = (f"{show(key)} is {show(fields[key])}" for key in keys if key in fields)
    seen = next(values, f"the keys are {show_all(fields)}")
    raise place.bad(f"Found no text: {seen}.")


def only_string_keys(fields: dict[str, Any]) -> list[str]:
    """The key of the one field that is a string, or no key."""
    keys = [key for key, value in fields.items() if isinstance(value, str) and value]
    return keys if len(keys) == 1 else []


def prose_key(rows: Sequence[dict[str, Any]]) -> str | None:
    """The one key under which most rows have several words."""
    keys = [key for key in rows[0] if 2 * sum(_is_prose(row.get(key)) for row in rows) >= len(rows)]
    return keys[0] if len(keys) == 1 else None


def choose_spans_key(
    found: Collection[str], what: str, place: Place, reading: Reading
) -> str | None:
    """The one of the layers, questions or the like that `--spans-key` names, or the only one."""
    chosen = reading.options.spans_key
    if chosen in found or not found:
        return chosen
    if chosen is None and len(found) == 1:
        return next(iter(found))
    raise several_spans_keys(found, what, place)


def several_spans_keys(found: Collection[str], what: str, place: Place) -> CrupError:
    return place.error(
        f"The spans come from the {what} {show_all(found)}. Choose one with --spans-key."
    )


def _proven(rows: list[tuple[Place, dict[str, Any], list[WrittenSpan]]]) -> list[str]:
    """The key of the one field that holds what the spans quote, or no key."""
    candidates: set[str] = set()
    for _, fields, spans in rows:
        for span in spans:
            holders = {
                key
                for key, value in fields.items()
                if isinstance(value, str)
                and (quote := span.quote or span.name)
                and value.startswith(quote, span.start)
            }
            if holders:
                candidates = holders & candidates if candidates else holders
            if len(candidates) == 1:
                return list(candidates)
    return []


def _holds_text(key: str, rows: list[tuple[Place, dict[str, Any], list[WrittenSpan]]]) -> bool:
    """Whether nearly all spans cover whole words of this field."""
    if not isinstance(rows[0][1][key], str):
        return False
    fits = [covers_words(span, str(fields.get(key))) for _, fields, spans in rows for span in spans]
    return sum(fits) >= 0.9 * len(fits)


def _is_prose(value: Any) -> bool:
    """Three words rule out most names, and a letter rules out dates."""
    return isinstance(value, str) and len(value.split(None, 2)) > 2 and value != value.upper()
