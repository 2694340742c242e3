"""One tag a token in, entities out: IO, IOB1, IOB2, BIOES and BILUO."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate

from spacy_crup.annotations import Entity
from spacy_crup.corpus.problems import BadRecordError, Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord, checked_label

OUTSIDE_TAG = "O"
MISSING_TAG = "-"
PREFIXED = re.compile(r"(?P<role>[BIESLUM])[-_](?P<label>.*)", re.IGNORECASE)
#: What people, data frames and spreadsheets write where nobody has decided.
PLACEHOLDER = re.compile(r"none|null|nan|#?n/?a|<na>|_|\?+|todo|[<\[]pad[>\]]", re.IGNORECASE)
NUMBER = re.compile(r"-?[0-9]+(\.0)?")

_SUFFIXED = re.compile(r"(?P<label>.+)-(?P<role>[BIESLU])")
_IGNORE_INDEX = "-100"  # What PyTorch's losses skip.
OPENING_ROLES, CLOSING_ROLES = frozenset("BSU"), frozenset("ELSU")
_TAG = re.compile(r"[Oo]|[BIESLUM][-_]\d*[^\W\d].*|[bi]-[^\W\d].*|[^\W\d].*-[BI]")
_SKIPPED = "?"  # The role of a placeholder, or of a tag that `--skip-bad` passed over.


def is_tag(cell: str) -> bool:
    """Whether `cell` is unmistakably a tag, which a bare label is not."""
    return _TAG.fullmatch(cell) is not None


def mostly_tags(cells: Collection[object]) -> bool:
    return 2 * sum(isinstance(cell, str) and is_tag(cell) for cell in cells) > len(cells)


def is_placeholder(written: str, reading: Reading) -> bool:
    is_named = written in reading.names or written in reading.names.values()
    return not is_named and PLACEHOLDER.fullmatch(written) is not None


def report_placeholder(written: str, place: Place, text: str, reading: Reading) -> None:
    cause = f"{show(written)} is a placeholder, so the words that have it count as unknown."
    fix = f"If it means something, say what, as in --tag-names {show(written + '=O')}."
    reading.report(place, "placeholder", cause, fix, text)


class TagDecoder:
    """Reads one file's tags. It needs them all first: alone, `E-mail` could mean two things."""

    def __init__(self, tags: Counter[str], names: dict[str, str], reading: Reading) -> None:
        self._names = names
        self._reading = reading
        self._parsed: dict[str, tuple[str, str]] = {}
        self._labelled: Counter[str] = Counter()
        self._marks_every_start = False  # As all schemes but IO and IOB1 do.
        self._has_outside = any(self._name(tag) in (OUTSIDE_TAG, "o") for tag in tags)
        self._placeholders = {tag for tag in tags if is_placeholder(tag, reading)}
        for tag, count in tags.items():
            name = self._name(tag)
            if name not in (OUTSIDE_TAG, "o", MISSING_TAG, "") and tag not in self._placeholders:
                self._labelled[name] += count
        self._pattern = next(filter(self._is_usual, (PREFIXED, _SUFFIXED)), None)

    @property
    def has_bare_labels(self) -> bool:
        return self._pattern is None

    def record(
        self, words: Sequence[str], tags: Sequence[str | None], places: Sequence[Place]
    ) -> TextRecord:
        """The record of one sentence. The three sequences run in step, and are not empty.

        The tag of a row that was skipped is None.
        """
        kept = [word for word in words if word]
        record = TextRecord(places[0], " ".join(kept), words=kept)
        if self._reading.texts_only:
            record.coverage = Coverage.RAW
            return record
        if self._has_outside and all(tag == "" or tag in self._placeholders for tag in tags):
            return record.left_out("No word of the sentence has been given a tag.")
        starts = accumulate((len(word) + bool(word) for word in words), initial=0)
        open_label = None
        parsed = self._parse_all(words, tags, places)
        for word, tag, place, start, (role, label) in zip(
            words, tags, places, starts, parsed, strict=False
        ):
            continues = label == open_label and role not in OPENING_ROLES
            if not word:
                cause = f"A token tagged {show(tag)} has no text, and was dropped."
                self._reading.report(place, "empty-token", cause, "Check that no word was lost.")
                open_label = open_label if continues and role not in CLOSING_ROLES else None
                continue
            end = start + len(word)
            if role == MISSING_TAG:
                record.unknown.append((start, end))
            elif continues:
                record.entities[-1] = record.entities[-1]._replace(end=end)
            elif role != OUTSIDE_TAG:
                record.entities.append(Entity(start, end, label))
                if label != open_label:
                    self._check_start(role, word, tag, place)
            open_label = label if label and role not in CLOSING_ROLES else None
        return record

    def _parse_all(
        self, words: Sequence[str], tags: Sequence[str | None], places: Sequence[Place]
    ) -> list[tuple[str, str]]:
        parsed: list[tuple[str, str]] = []
        for word, tag, place in zip(words, tags, places, strict=True):
            try:
                if tag is not None and tag not in self._parsed:
                    self._parsed[tag] = self._parse(tag, place)
                role, label = (_SKIPPED, "") if tag is None else self._parsed[tag]
                if role == "I" and not label:  # A bare I continues whatever is open.
                    before, label = parsed[-1] if parsed else (OUTSIDE_TAG, "")
                    if not label and before != _SKIPPED:
                        raise place.bad("The tag 'I' has no label, and continues no entity.")
            except BadRecordError as error:
                self._reading.skip(error, word)
                role, label = _SKIPPED, ""
            parsed.append((role, label))
        if at := [index for index, tag in enumerate(tags) if tag in self._placeholders]:
            report_placeholder(str(tags[at[0]]), places[at[0]], words[at[0]], self._reading)
        return _without_cut_entities(parsed) if (_SKIPPED, "") in parsed else parsed

    def _name(self, tag: str) -> str:
        key = tag.removesuffix(".0") if NUMBER.fullmatch(tag) else tag
        return self._names.get(key, MISSING_TAG if key == _IGNORE_INDEX else tag)

    def _is_usual(self, pattern: re.Pattern[str]) -> bool:
        """Most tokens may have one stray tag, so the distinct tags have a vote too."""
        matches = [match for tag in self._labelled if (match := pattern.fullmatch(tag))]
        if {match["role"].upper() for match in matches}.isdisjoint({*OPENING_ROLES, "I"}):
            return False
        tokens = sum(self._labelled[match[0]] for match in matches)
        has_most_tokens = 2 * tokens >= self._labelled.total() - self._labelled["I"]
        return has_most_tokens or 2 * len(matches) > len(self._labelled)

    def _check_start(self, role: str, word: str, tag: str | None, place: Place) -> None:
        if role in OPENING_ROLES:
            self._marks_every_start = True
        elif self._marks_every_start:
            cause = f"The tag {show(tag)} continues nothing, so it starts an entity."
            self._reading.report(place, "stray-tag", cause, "Check the token before it.", word)

    def _parse(self, written: str, place: Place) -> tuple[str, str]:
        """The tag's role (a prefix letter, outside or missing) and its label."""
        tag = self._name(written)
        if tag in (OUTSIDE_TAG, MISSING_TAG):
            return tag, ""
        if tag == "o":
            return OUTSIDE_TAG, ""
        if written in self._placeholders:
            if not self._has_outside:
                raise place.error(
                    f"The file has the tag {show(tag)} and no O. Say whether it means no entity or "
                    f"unknown, with --tag-names {show(tag + '=O')} or {show(tag + '=-')}."
                )
            return _SKIPPED, ""
        if self._pattern and (match := self._pattern.fullmatch(tag)):
            return match["role"].upper(), checked_label(match["label"], place)
        if NUMBER.fullmatch(tag):
            raise place.error(
                f"The tag {tag} is a number without a name. List all the names in the dataset's "
                "own order, as in --tag-names O,B-PER,I-PER. A model's order may differ."
            )
        if not tag:
            hint = "" if self._has_outside else " If every empty tag means O, pass --tag-names =O."
            raise place.bad(f"A token has no tag. Tag it O, or - if it is unknown.{hint}")
        if tag == "I" and self._pattern is PREFIXED:
            return "I", ""
        if tag == "I" or (tag == "B" and "I" in self._labelled) or set(self._labelled) == {"B"}:
            raise place.error(
                f"The tag {show(tag)} has no label. Name it, as in --tag-names B=B-DRUG,I=I-DRUG."
            )
        match = PREFIXED.fullmatch(tag)
        if self._pattern or (match and match["label"] in self._labelled):
            others = (other for other, _ in self._labelled.most_common() if other != tag)
            raise place.bad(
                f"The tag {show(tag)} is not written like the file's other tags, such as "
                f"{show(next(others, OUTSIDE_TAG))}. "
                f"Mend it, or say what it means, as in --tag-names {show(tag + '=O')}."
            )
        return "I", checked_label(tag, place)


def _without_cut_entities(parsed: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Skipped tags become missing, and so does an entity that plainly runs through one."""
    result = list(parsed)
    for index in (index for index, (role, _) in enumerate(parsed) if role == _SKIPPED):
        start, end = index, index + 1
        while end < len(parsed) and parsed[end][0] in ("I", "M", "E", "L"):
            end += 1
        is_cut = end > index + 1
        while is_cut and start and parsed[start - 1][0] in ("B", "I", "M", _SKIPPED):
            start -= 1
            is_cut = parsed[start][0] != "B"
        result[start:end] = [(MISSING_TAG, "")] * (end - start)
    return result
