"""Objects with a list of words and a list of tags, as Hugging Face datasets have them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.keys import TEXT_KEYS
from spacy_crup.corpus.problems import Place, show, show_all
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.tags import MISSING_TAG, OUTSIDE_TAG, TagDecoder, mostly_tags
from spacy_crup.errors import CrupError

_WORD_KEYS = ("tokens", "words", "token", "word")
_TAG_KEYS = (
    *("ner_tags", "ner", "tags", "labels", "label", "ner_labels"),
    *("tag", "ner_tag", "bio_tags", "iob_tags", "entities"),
)


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    if not isinstance(first := rows.first, dict):
        return None
    if isinstance(first.get("full_text"), str) and "spans" in first:
        return None  # Presidio, whose tags are empty or belong to spaCy's tokens.
    chosen = reading.options.word_column
    keys = (str(chosen), *_WORD_KEYS, *TEXT_KEYS)
    if word_key := next((key for key in keys if _is_flat(first.get(key))), None):
        tag_key = _tag_key(first, word_key, reading)
        # Beside a text, a list of words may be a mere extra to spans.
        texts = map(first.get, (reading.options.text_key or "text", *TEXT_KEYS))
        if tag_key is None and any(isinstance(text, str) for text in texts):
            return None
    elif word_key := next((key for key in keys if isinstance(first.get(key), str)), None):
        # A sentence with spaces between its words will do, beside what are plainly tags.
        tag_key = _tag_key(first, word_key, reading)
        tags = _split(first[tag_key]) if tag_key else []
        if reading.texts_only or not (OUTSIDE_TAG in tags or mostly_tags(tags)):
            return None
    else:
        return None
    lacks_tags = tag_key is None and not reading.texts_only
    if lacks_tags and (refusal := _refusal(rows, word_key, reading)):
        raise refusal
    if tag_key is None or reading.texts_only:
        return rows.read_each(lambda row, place: [_untagged(row, word_key, place)], reading)
    return _read(rows, word_key, tag_key, reading)


def _read(rows: Rows, word_key: str, tag_key: str, reading: Reading) -> Iterator[TextRecord]:
    seen: Counter[str] = Counter()
    for place, row in rows:
        with reading.skipping():
            seen.update(_tags(row, tag_key, place))
    names = {str(number): name for number, name in enumerate(rows.class_names.get(tag_key, []))}
    decoder = TagDecoder(seen, reading.names or names, reading)

    def read_row(row: Any, place: Place) -> list[TextRecord]:
        words, tags = _words(row, word_key, place), _tags(row, tag_key, place)
        if len(words) != len(tags):
            reading.skip(place.bad(f"There are {len(words)} words, but {len(tags)} tags."))
            return [_untagged(row, word_key, place)]
        return [
            decoder.record(words, tags, [place] * len(words)) if words else TextRecord(place, "")
        ]

    return rows.read_each(read_row, reading)


def _untagged(row: Any, key: str, place: Place) -> TextRecord:
    words = list(filter(None, _words(row, key, place)))
    return TextRecord(place, " ".join(words), Coverage.RAW, words=words)


def _tag_key(row: dict[str, Any], word_key: str, reading: Reading) -> str | None:
    chosen = reading.options.tag_column
    for key in _TAG_KEYS if chosen is None else (str(chosen),):
        tags = row.get(key)
        if _is_flat(tags) and (tags or not row[word_key]):
            return key
        words = _split(row[word_key])
        if isinstance(tags, str) and len(tags.split()) == len(words) and mostly_tags(tags.split()):
            return key
    return None


def _refusal(rows: Rows, word_key: str, reading: Reading) -> CrupError | None:
    """The error for rows whose tags were not found, unless they hold nothing but words."""
    place, row = next(iter(rows))
    lists = {
        key: value for key, value in row.items() if isinstance(value, list) and key != word_key
    }
    aligned = {key: tags for key, tags in lists.items() if len(tags) == len(row[word_key])}
    named = [key for key in aligned if "ner" in key.lower() or mostly_tags(aligned[key])]
    if keys := [key for key in named if _is_flat(aligned[key])]:
        return place.error(
            f"Found no entity tags under their usual keys. They seem to be under {show_all(keys)}: "
            "name the key with --tag-column."
        )
    if lists or reading.options.tag_column:
        return place.unknown_format(f"the keys {show_all(row)}")
    return None


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)


def _split(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


def _list(row: Any, key: str, place: Place) -> list[Any]:
    value = _split(row.get(key)) if isinstance(row, dict) else None
    if not isinstance(value, list) or not _is_flat(value):
        raise place.bad(f"Expected a plain list under {show(key)}, but found {show(row)}.")
    return value


def _words(row: Any, key: str, place: Place) -> list[str]:
    words = _list(row, key, place)
    if strays := [word for word in words if type(word) not in (str, int)]:
        raise place.bad(
            f"A word under {show(key)} is {show(strays[0])}, not a string. "
            "A data frame does that to words such as NA: export them as text."
        )
    return list(map(str, words))


def _tags(row: Any, key: str, place: Place) -> list[str]:
    return [MISSING_TAG if tag is None else str(tag).strip() for tag in _list(row, key, place)]


FORMAT = RowFormat("Hugging Face (words and tags)", _find, order=1)
