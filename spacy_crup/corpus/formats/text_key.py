"""Which of a record's fields is the text, in formats where the project names it."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Reading

_SURVEYED_RECORDS = 1000


def proven_text_key(records: Iterable[tuple[dict[str, Any], list[Any]]]) -> str | None:
    """The one field that holds what the spans quote, given records' fields and spans."""
    candidates: set[str] | None = None
    for fields, spans in islice(records, _SURVEYED_RECORDS):
        for span in spans:
            match span:
                case {"start": int(start), "text": str(quote)} if quote:
                    holders = {
                        key
                        for key, value in fields.items()
                        if isinstance(value, str) and value.startswith(quote, start)
                    }
                    if holders:
                        candidates = holders & candidates if candidates else holders
                    if candidates and len(candidates) == 1:
                        return candidates.pop()
    return None


def find_text(
    fields: dict[str, Any], likely_keys: Iterable[str | None], place: Place, reading: Reading
) -> str:
    """The text under `--text-key`, or else under the first of `likely_keys` that has one."""
    chosen = reading.options.text_key
    for key in likely_keys if chosen is None else [chosen]:
        if key is not None and isinstance(fields.get(key), str):
            return fields[key]
    key = chosen or "text"
    seen = (
        f"{show(key)} is {show(fields[key])}"
        if key in fields
        else f"the keys are {show_all(fields)}"
    )
    raise place.error(f"Found no text: {seen}. Name the key of the text with --text-key.")


def only_string_key(fields: dict[str, Any]) -> str | None:
    keys = [key for key, value in fields.items() if isinstance(value, str) and value]
    return keys[0] if len(keys) == 1 else None
