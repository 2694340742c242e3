"""A YAML list of records, as rows."""

import re
from typing import Any

import yaml

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import Rows, TextFormat
from spacy_crup.corpus.keys import SPAN_KEYS
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.yaml_nodes import yaml_documents

_START = re.compile(r"""(?:\s|(?:#|%|---|```).*\n)*+-\s+["']?\w+["']?:\s""")
_SPANS = re.compile(rf"""^[- \t]+["']?({"|".join(SPAN_KEYS)})["']?:\s*[-\[{{\n]""", re.MULTILINE)


def _find(file: TextFile, reading: Reading) -> Rows | None:
    head = file.head.replace("\r", "\n")
    if not (_START.match(head) and _SPANS.search(head)):
        return None
    lists = (root for root in yaml_documents(file) if isinstance(root, yaml.SequenceNode))
    rows = [(file.at(row.start_mark.line + 1), _value(row)) for own in lists for row in own.value]
    return Rows(lambda: rows)


def _value(node: yaml.Node) -> Any:
    """Scalars stay as they are written, for YAML would make a boolean of the word "No"."""
    if isinstance(node, yaml.MappingNode):
        return {str(_value(key)): _value(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return list(map(_value, node.value))
    return None if node.tag.endswith(":null") else node.value


FORMAT = TextFormat("", _find, order=1)
