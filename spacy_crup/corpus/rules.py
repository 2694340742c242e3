"""Rule files: whatever a term list may hold, and regular expressions and prohibitions too."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spacy_crup.corpus.expressions import expression_faults
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.terms import TermSource, checked_term, label_of, read_entries

_LIKE_AN_EXPRESSION = re.compile(r"\\[dws][+*{]|\[(0-9|A-Z|a-z)")


class Rule(NamedTuple):
    """One line of a rule file. It has a `pattern` or a `regex`."""

    label: str
    pattern: str | list[dict[str, Any]] | None = None
    regex: str | None = None
    forbid: bool = False
    id: str = ""

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value}

    @property
    def tokens(self) -> list[dict[str, Any]]:
        """Those of a token pattern, whose keys spaCy takes in any case."""
        tokens = self.pattern if isinstance(self.pattern, list) else ()
        return [{key.upper(): value for key, value in token.items()} for token in tokens]

    @property
    def is_term(self) -> bool:
        """A string is one, and a pattern of `LOWER` words is one in any case."""
        are_words = (len(one) == 1 and isinstance(one.get("LOWER"), str) for one in self.tokens)
        return bool(self.pattern) and all(are_words)


def read_rules(
    source: TermSource, labels: Sequence[str], reading: Reading
) -> list[tuple[Place, Rule]]:
    """Each rule and where it stands. One without a label takes the only one of `labels`."""
    whole, entries = read_entries(source, labels, reading, _entry, "<rules>")
    if not (rules := [(entry[0], _rule(*entry, labels)) for entry in entries]):
        raise whole.error("There are no rules in it. Write one a line.")
    for place, rule in rules:
        if re.fullmatch(r"\^.*[^\\]\$", rule.regex or ""):
            cause = f"{show(rule.regex)} matches only a whole text. To search one, drop ^ and $."
            reading.problems.append(place.problem("anchored-rule", cause))
    return rules


def values_under(key: str, value: Any, *, is_under: bool = False) -> Iterator[str]:
    """The strings under `key`, at any depth of a token pattern."""
    if isinstance(value, str) and is_under:
        yield value
    elif isinstance(value, list | dict):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from values_under(key, inner, is_under=is_under or str(name).upper() == key)


def _entry(place: Place, item: Any) -> tuple[Place, Any, Any]:
    item = {"pattern": item} if isinstance(item, str) else item
    if not isinstance(item, Mapping) or ("pattern" in item) == isinstance(item.get("regex"), str):
        raise place.error(
            f'Expected a "label" with either a "pattern" or a "regex", but found {show(item)}.'
        )
    # spaCy passes over other keys, but a misspelt "forbid" would turn a rule into its opposite.
    for key, value in item.items():
        is_switch = isinstance(value, bool) or "forbid" in str(key).lower()
        if is_switch and not (key == "forbid" and isinstance(value, bool)):
            raise place.error(
                f'A rule cannot have {show(key)}: {show(value)}. Its one switch is "forbid": true.'
            )
    return place, item, item.get("label")


def _rule(place: Place, item: Any, label: Any, labels: Sequence[str]) -> Rule:
    if not isinstance(item, Mapping):
        if labels and label not in (None, *labels):
            raise place.error(
                f"This reads as {show(item)} with the label {show(label)}, which is not in "
                "--labels. Put quotes around a term that holds a comma, or leave --labels out."
            )
        item = {"pattern": item}
    if "pattern" not in item:
        rule = Rule(label_of(place, item["regex"], label, labels), regex=item["regex"])
    elif isinstance(text := item["pattern"], str) and _LIKE_AN_EXPRESSION.search(text):
        raise place.error(
            f"{show(text)} would match only those very characters. Give an expression as a line "
            'of JSON: {"label": "ORDER", "regex": "ORD-[0-9]+"}'
        )
    else:
        term = checked_term(place, item["pattern"], label, labels)
        rule = Rule(term.label, term.pattern or term.text)
    for source in values_under("REGEX", rule._asdict()):
        for fault in expression_faults(source, may_be_empty=bool(rule.pattern)):
            raise place.error(f"{show(source)} {fault}")
    return rule._replace(forbid=item.get("forbid", False), id=str(item.get("id") or ""))
