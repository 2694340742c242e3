"""YAML as nodes, which keep their lines. No object is ever constructed from them."""

from functools import cache

import yaml

from spacy_crup.corpus import limits
from spacy_crup.corpus.decoding import TextFile


def yaml_documents(file: TextFile) -> list[yaml.Node]:
    source = file.source_code()

    @cache  # An alias is the very node that it names, so each is measured once.
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(size(key) + size(value) for key, value in node.value)
        if isinstance(node, yaml.SequenceNode):
            return 1 + sum(map(size, node.value))
        return 1 + len(node.value)

    try:
        documents = list(yaml.compose_all(source, yaml.SafeLoader))
        expanded = sum(map(size, documents))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "nested too deeply")
        raise file.at(mark and mark.line + 1).error(f"Broken YAML: {cause}. Mend it.") from None
    if expanded > limits.MAX_ALIAS_RATIO * len(source):
        raise file.at().error(
            f"Its aliases make the YAML more than {limits.MAX_ALIAS_RATIO} times as long. "
            "If it is genuine, save it without them."
        )
    return documents
