"""The component that follows all recognizers, and overrules them by the user's rules."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, cast

import regex
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_crup.annotations import MENTIONS_KEY
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.rule_matcher import RuleMatcher
from spacy_crup.pipeline.ruling import Ruling
from spacy_crup.pipeline.storage import damaged

RULES = "crup_rules"
_FILE = "rules.jsonl"


class Ruler(Pipe):
    def __init__(self, vocab: Vocab, name: str, rules: Sequence[Rule] = ()) -> None:
        self.vocab, self.name, self.matcher = vocab, name, RuleMatcher(vocab, rules)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(rule.label for rule in self.matcher.rules if not rule.forbid))

    def __call__(self, doc: Doc) -> Doc:
        if (matches := list(self.matcher(doc))) or MENTIONS_KEY not in doc.spans:
            Ruling(matches).annotate(doc)
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        lines = (json.dumps(rule.to_dict(), ensure_ascii=False) for rule in self.matcher.rules)
        return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        rules = [Rule(**json.loads(line)) for line in bytes_data.splitlines()]
        self.matcher = RuleMatcher(self.vocab, rules)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        try:
            return self.from_bytes(Path(path, _FILE).read_bytes())
        except (TypeError, ValueError, regex.error):
            raise damaged(str(path), "its rules are cut short or not ours") from None


def rules_of(nlp: Language) -> list[Rule]:
    has_rules = RULES in nlp.component_names
    return list(cast(Ruler, nlp.get_pipe(RULES)).matcher.rules) if has_rules else []


def active_rules(nlp: Language) -> list[Rule]:
    return [] if RULES in nlp.disabled else rules_of(nlp)


def last_recognizer(nlp: Language) -> str | None:
    """The last component that sets entities, apart from the rules."""
    names = (name for name in reversed(nlp.component_names) if name != RULES)
    return next((name for name in names if "doc.ents" in nlp.get_pipe_meta(name).assigns), None)


def set_rules(nlp: Language, rules: Sequence[Rule]) -> None:
    """Make these all of the pipeline's rules. Without any, it has no component for them."""
    latest = {repr(rule): rule for rule in reversed(rules)}
    matcher, is_disabled = RuleMatcher(nlp.vocab, [*latest.values()][::-1]), RULES in nlp.disabled
    if RULES in nlp.component_names:
        nlp.remove_pipe(RULES)
    if rules:
        cast(Ruler, nlp.add_pipe(RULES, after=last_recognizer(nlp))).matcher = matcher
        if is_disabled:
            nlp.disable_pipe(RULES)
