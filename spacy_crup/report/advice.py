"""What the verdict tells the user to do next. `python -m benchmarks verdict` follows it."""

from typing import NamedTuple

from spacy_crup.report.measurements import Names
from spacy_crup.report.wording import listed
from spacy_crup.terminal.quoting import join_command

MORE, MORE_TEXT = "MORE", "MORE_TEXT"
_MEANINGS = {
    Names.old: "the earlier pipeline",
    Names.new: "the folder of the new pipeline",
    Names.again: "a folder to create",
    Names.data[0]: "the data that it learned from",
    MORE: "a file of further annotated texts, taken as they come",
}


class Step(NamedTuple):
    #: A sentence, which leads to the command if there is one and says what its capitals stand for.
    advice: str
    command: str = ""


def learn_more(names: Names) -> Step:
    if names.teach_arguments:
        words = ["spacy-crup", "teach", names.old, *names.teach_arguments, "-o", names.new]
        return _step("Go on teaching", words)
    return _learn(names, "Learn again with more examples", MORE)


def learn_from(names: Names, label: str, parent: str) -> Step:
    return _learn(names, f"If {label} is a kind of {parent}, say so", "--from", parent)


def compare_on_more(names: Names, labels: list[str]) -> Step:
    text = [*names.text] * (names.text != Names.text)
    words = ["spacy-crup", "compare", names.old, names.new, *text, MORE_TEXT]
    meaning = f"a file of text that mentions {listed(labels)}, best annotated for it"
    return _step("Compare on more text", [*words, *names.compare_options], {MORE_TEXT: meaning})


def check_data(names: Names) -> Step:
    if not names.data:
        return Step("Check the terms, and the text in which they were looked for.")
    words = ["spacy-crup", "evaluate", names.new, *names.data, "--errors", *names.evaluate_options]
    return _step("Check that the data marks the right words, and all of them", words)


def keep_old() -> Step:
    return Step("Keep the earlier pipeline, unless this is what you meant.")


def package(names: Names) -> Step:
    return _step("Package it", ["spacy", "package", names.new, "."])


def _learn(names: Names, advice: str, *arguments: str) -> Step:
    words = ["spacy-crup", "learn", names.old, *names.data, *arguments, *names.learn_options]
    return _step(advice, [*words, "-o", names.again])


def _step(advice: str, words: list[str], meanings: dict[str, str] | None = None) -> Step:
    meanings = _MEANINGS | (meanings or {})
    capitals = [f"{word} is {meanings[word]}" for word in words if word in meanings]
    return Step(advice + (f". {'; '.join(capitals)}:" if capitals else ":"), join_command(words))
