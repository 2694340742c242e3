"""Rules as spaCy's own rulers, which match tokens and never the text between them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.corpus.expressions import bounded, reads_context
from spacy_crup.corpus.problems import show_all
from spacy_crup.corpus.rules import Rule, values_under
from spacy_crup.pipeline.rule_matcher import RuleMatcher
from spacy_crup.pipeline.rules import RULES, Ruler, active_rules

ERASED: dict[Any, Any] = {"ENT_TYPE": "", "ENT_IOB": "O"}
# A match replaces the entities that it overlaps. With `overwrite`, all the others would go too.
_OVERRULING = {
    "spans_key": None,
    "annotate_ents": True,
    "overwrite": False,
    "ents_filter": {"@misc": "spacy.prioritize_new_ents_filter.v1"},
}


def add_rulers(student: Language, rules: Sequence[Rule], add: Callable[..., Any]) -> None:
    """`add` puts a component into the student, where the teacher has the one that is named."""
    forms = [(rule, form) for rule in rules if (form := _as_tokens(student, rule))]
    # Of rules for the same words, the last wins.
    latest = {repr(form): (rule, rule.pattern or form) for rule, form in forms if not rule.forbid}
    if patterns := [{"label": r.label, "pattern": p, "id": r.id} for r, p in latest.values()]:
        ruler = add("span_ruler", "rules", RULES, **_OVERRULING)
        # The ruler would run the components before it on each term.
        with ruler.nlp.select_pipes(disable=ruler.nlp.pipe_names):
            ruler.add_patterns(patterns)
    if bans := [(form, rule.label) for rule, form in forms if rule.forbid]:
        ruler = add("attribute_ruler", "forbidding_rules", RULES)
        for form, label in sorted(bans, key=lambda ban: len(ban[0])):
            _forbid(ruler.add, form, label)


def _forbid(add: Callable[..., None], tokens: list[dict[str, Any]], label: str) -> None:
    """Erase the label in each match, then put back the entities that run out of it.

    A pattern cannot say that no token follows. The ruler finds all matches before it sets any.
    """
    begin, inside = ({"ENT_TYPE": label, "ENT_IOB": tag} for tag in "BI")
    within = [token | inside for token in tokens]
    for at, token in enumerate(tokens):
        before, after = tokens[:at], tokens[at + 1 :]
        add([[*before, token | {"ENT_TYPE": label}, *after]], ERASED, at)
        add([[*within[: at + 1], *after]], inside, at)
        for own in (begin, inside):
            add([[*before, token | own, *within[at + 1 :], inside]], own, at)


def rules_to_learn(teacher: Language, student: Language, docs: Iterable[Doc]) -> Ruler:
    """The rules that spaCy's rulers cannot keep, as far as `docs` in the student's tokens show."""

    def names_a_cut_token(rule: Rule) -> bool:
        words = (one for key in ("ORTH", "TEXT", "LOWER") for one in values_under(key, rule.tokens))
        return any(len(teacher.make_doc(one)) == 1 < len(student.make_doc(one)) for one in words)

    rules = active_rules(teacher)
    matcher = RuleMatcher(teacher.vocab, [rule for rule in rules if rule.regex])
    longer = {
        rule.regex
        for doc in docs
        for rule, (start, end, _) in matcher(doc)
        if len(doc.char_span(start, end, alignment_mode="expand") or ()) > 1
    }
    inexact = [
        rule
        for rule in rules
        if rule.regex in longer or not _as_tokens(teacher, rule) or names_a_cut_token(rule)
    ]
    return Ruler(teacher.vocab, RULES, inexact)


def rule_warnings(teacher: Language, inexact: Sequence[Rule]) -> Iterator[str]:
    if active_rules(teacher):
        yield (
            "The rules are now spaCy's rulers, saved as text. There a rule matches only whole "
            "tokens, and a regular expression cannot match across a space."
        )
    if inexact:
        yield (
            f"{show_all(rule.regex or rule.pattern for rule in inexact)} will not always hold. "
            "What they change in our labels was learned from the text. To keep such a rule "
            "exactly, write it as a token pattern, without OP if it forbids."
        )


def _as_tokens(nlp: Language, rule: Rule) -> list[dict[str, Any]]:
    """No tokens, if spaCy's rulers cannot express the rule."""
    if isinstance(rule.pattern, str):
        return [{"ORTH": token.text} for token in nlp.make_doc(rule.pattern)]
    if rule.regex and not reads_context(rule.regex):
        return [{"TEXT": {"REGEX": bounded(rule.regex, "^", "$")}}]
    return [] if rule.forbid and any("OP" in token for token in rule.tokens) else rule.tokens
