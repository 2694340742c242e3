"""Rasa's training data, in YAML or in the Markdown before it. Only intents hold annotated texts."""

import re
from collections.abc import Iterator

import yaml

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.formats.brackets import marked_record
from spacy_crup.corpus.records import Reading, TextRecord
from spacy_crup.corpus.yaml_nodes import yaml_documents

_YAML = re.compile(
    r"^(nlu|stories|rules):(\s|#.*\n)*+- +"
    r"(intent|synonym|regex|lookup|story|rule|examples|metadata):",
    re.MULTILINE,
)
_HEADING = re.compile(r"^## *(intent|synonym|regex|lookup) *:", re.MULTILINE)
_ITEM = re.compile(r"\s*[-*+]\s*(.*\S)")
_COMMENT = re.compile("<!--.*?-->", re.DOTALL)


def _find(file: TextFile, reading: Reading) -> Iterator[TextRecord] | None:
    head = file.head.replace("\r", "\n")
    if _YAML.search(head):
        examples = _yaml_examples(file)
    elif _HEADING.search(head):
        examples = _markdown_examples(file)
    else:
        return None
    return (marked_record(text, file.at(line), reading) for line, text in examples)


def _yaml_examples(file: TextFile) -> Iterator[tuple[int, str]]:
    documents = yaml_documents(file)
    entries = (entry for root in documents for entry in _items(_member(root, "nlu")))
    for examples in (_member(entry, "examples") for entry in entries if _member(entry, "intent")):
        if isinstance(examples, yaml.ScalarNode):
            first = examples.start_mark.line + 1 + (examples.style == "|")
            lines = enumerate(examples.value.split("\n"), first)
            yield from ((line, item[1]) for line, text in lines if (item := _ITEM.match(text)))
        for example in _items(examples):
            if isinstance(text := _member(example, "text") or example, yaml.ScalarNode):
                yield text.start_mark.line + 1, text.value.strip()


def _markdown_examples(file: TextFile) -> Iterator[tuple[int, str]]:
    text = _COMMENT.sub(lambda comment: file.newline * comment[0].count(file.newline), file.text())
    is_intent = False
    for number, line in enumerate(text.split(file.newline), 1):
        if heading := _HEADING.match(line.strip()):
            is_intent = heading[1] == "intent"
        elif is_intent and (item := _ITEM.match(line)):
            yield number, item[1]


def _member(node: yaml.Node | None, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


FORMAT = TextFormat("Rasa", _find)
