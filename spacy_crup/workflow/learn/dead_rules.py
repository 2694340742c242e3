"""Refuse a rule that could never have an effect in a pipeline."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from spacy.attrs import ORTH
from spacy.language import Language
from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Token

from spacy_crup.corpus.problems import Place, Problem, show, show_all
from spacy_crup.corpus.rules import Rule
from spacy_crup.corpus.terms import Term
from spacy_crup.pipeline.rules import RULES, last_recognizer

_ANNOTATIONS = ("TAG", "POS", "MORPH", "LEMMA", "DEP", "SENT_START")


def refuse_dead_rules(
    nlp: Language, rules: Sequence[tuple[Place, Rule]], labels: Collection[str]
) -> None:
    """`labels` are those that the pipeline will find without these rules."""
    names, last = nlp.component_names, last_recognizer(nlp)
    later = names[names.index(last) + 1 :] if last else [RULES]
    sample = nlp("She was here. They left.", disable=later)
    found = {*labels, *(rule.label for _, rule in rules if not rule.forbid)}
    for place, rule in rules:
        if rule.label not in found:
            raise place.error(
                f"The rule forbids {show(rule.label)}, which the pipeline never finds. "
                f"Its labels are {show_all(sorted(found))}."
            )
        for token in rule.tokens:
            for fault in _faults(nlp, token, sample, labels):
                raise place.error(f"The pattern can never match {show(token)}: {fault}")


def dead_patterns(nlp: Language, terms: Iterable[Term]) -> Iterator[Problem]:
    """A warning for each term's pattern that can never match. Its other terms still teach."""
    sample = nlp.make_doc("")
    for written in (token for term in terms for token in term.pattern or ()):
        token = {key.upper(): value for key, value in written.items()}
        for fault in _faults(nlp, token, sample, ()):
            yield Problem("dead-pattern", f"A pattern can never match {show(written)}: {fault}")


def _faults(
    nlp: Language, token: dict[str, Any], sample: Doc, labels: Collection[str]
) -> Iterator[str]:
    for key, value in token.items():
        if (name := key.removeprefix("IS_")) in _ANNOTATIONS and not sample.has_annotation(name):
            yield f"no component before the rules sets {key}. Use LOWER, TEXT or SHAPE."
        elif key == "_" and not all(map(Token.has_extension, value)):
            yield "no such extension of Token is registered."
        elif not isinstance(value, str) or token.get("OP") in ("!", "?", "*"):
            continue
        elif key == "LOWER" and value != value.lower():
            yield f"LOWER is in lower case. Write {show(value.lower())}."
        elif key == "SHAPE" and any(character * 5 in value for character in value):
            yield "a SHAPE repeats a character at most four times. Add LENGTH, or use a regex."
        elif key == "POS" and value not in PARTS_OF_SPEECH:
            yield "POS is a universal tag, such as NOUN or PROPN."
        elif key == "ENT_TYPE" and value and value not in labels:
            yield f"the recognizers' labels are {show_all(sorted(labels))}."
        elif key in ("ORTH", "TEXT", "LOWER") and not _may_be_token(nlp, value):
            words = show_all(word.text for word in nlp.make_doc(value))
            yield f"the tokenizer cuts that into {words}. List each, or give them as one string."


def _may_be_token(nlp: Language, word: str) -> bool:
    if any(len(nlp.make_doc(form)) == 1 for form in (word, word.upper(), word.title())):
        return True
    # Other tokenizers cut by context, so a word alone says nothing.
    if not isinstance(nlp.tokenizer, Tokenizer) or any(
        nlp.get_pipe_meta(name).retokenizes for name in nlp.pipe_names if name != RULES
    ):
        return bool(word)
    exceptions = (nlp.tokenizer.rules or {}).values()
    return any(part[ORTH].lower() == word.lower() for parts in exceptions for part in parts)
