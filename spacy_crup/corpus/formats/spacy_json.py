"""spaCy's JSON: `[text, {"entities": ...}]` pairs, and the training format of version 2."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus.detection import Content, RowFormat, Rows
from spacy_crup.corpus.keys import several_spans_keys
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import add_spans, is_span
from spacy_crup.corpus.tags import MISSING_TAG, TagDecoder, mostly_tags
from spacy_crup.errors import CrupError


def _find(rows: Rows, reading: Reading) -> Content | None:
    key = reading.options.spans_key or "entities"
    if isinstance(rows.first, dict) and "paragraphs" in rows.first:
        return _read_version_2(rows, reading)
    if not isinstance(rows.first, list):
        return None
    if any(_has_tags(row, key) for row in rows.sample):
        return Rows(lambda: ((place, _as_object(row, key)) for place, row in rows))
    if not reading.texts_only and not any(_spans(row, key) is not None for row in rows.sample):
        raise _refusal(rows)
    return rows.read_each(lambda row, place: [_read_pair(row, place, key, reading)], reading)


def _has_tags(row: Any, key: str) -> bool:
    """`Example.from_dict` takes one tag a word as well as offsets."""
    match row:
        case [str(), dict(annotations)] if isinstance(annotations.get(key), list):
            return mostly_tags(annotations[key])
    return False


def _as_object(row: Any, key: str) -> Any:
    match row:
        case [str(text), dict(annotations)]:
            return {"tokens": annotations.get("words", text.split()), "tags": annotations.get(key)}
    return row


def _spans(row: Any, key: str) -> list[Any] | None:
    match row:
        case [str(), dict(annotations)] if not annotations or key in annotations:
            spans = annotations.get(key) or []
            return spans if isinstance(spans, list) else None
        case [str(), list(spans)]:
            return spans
    return None


def _refusal(rows: Rows) -> CrupError:
    place, row = next(iter(rows))
    match row:
        case [str(), dict(annotations)]:
            lists = {key: value for key, value in annotations.items() if isinstance(value, list)}
            if keys := [key for key, value in lists.items() if any(map(is_span, value))]:
                return several_spans_keys(keys, "keys", place)
    return place.unknown_format(show(row))


def _read_pair(row: Any, place: Place, key: str, reading: Reading) -> TextRecord:
    match row:
        case [str(text), _] if reading.texts_only:
            return TextRecord(place, text, Coverage.RAW)
        case [str(text), dict(annotations)] if annotations.get(key) is None and not any(
            isinstance(value, list) and any(map(is_span, value)) for value in annotations.values()
        ):
            # spaCy too takes that for missing annotation, and only an empty list for none.
            return TextRecord(place, text).left_out(f"The record has no {show(key)}.")
    if (spans := _spans(row, key)) is None:
        raise place.bad(
            f'Expected [text, {{"{key}": [[start, end, label], ...]}}], but found {show(row)}.'
        )
    return add_spans(TextRecord(place, row[0]), spans, reading)


def _read_version_2(rows: Rows, reading: Reading) -> Iterator[TextRecord]:
    def sentences() -> Iterator[tuple[Place, list[str], list[str]]]:
        for place, row in rows:
            with reading.skipping():
                yield from ((place, words, tags) for words, tags in _sentences(row, place))

    seen = Counter(tag for *_, tags in sentences() for tag in tags)
    decoder = TagDecoder(seen, reading.names, reading)
    for place, words, tags in sentences():
        record = decoder.record(words, tags, [place] * len(words))
        if set(tags) == {MISSING_TAG}:
            record.coverage = Coverage.RAW
        yield record


def _sentences(row: Any, place: Place) -> list[tuple[list[str], list[str]]]:
    """Words and tags. Sentences stay together where an entity runs from one into the next."""
    sentences: list[tuple[list[str], list[str]]] = []
    try:
        for paragraph in row["paragraphs"]:
            inside_entity = False
            for sentence in paragraph["sentences"]:
                if not (tokens := sentence["tokens"]):
                    continue
                tags = [str(token.get("ner") or MISSING_TAG) for token in tokens]
                if not (inside_entity and tags[0].startswith(("I-", "L-"))):
                    sentences.append(([], []))
                sentences[-1][0].extend(str(token["orth"]) for token in tokens)
                sentences[-1][1].extend(tags)
                inside_entity = tags[-1].startswith(("B-", "I-"))
    except (KeyError, TypeError, AttributeError):
        raise place.bad(
            "Expected paragraphs of sentences of tokens, each with 'orth' and 'ner', "
            f"but found {show(row)}."
        ) from None
    return sentences


FORMAT = RowFormat("spaCy (JSON, TRAIN_DATA)", _find)
