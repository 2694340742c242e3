import json

import pytest
import spacy

from spacy_crup.corpus import ReadOptions, read_corpus


@pytest.fixture(scope="session")
def english():
    return spacy.blank("en")


@pytest.fixture
def write(tmp_path):
    """Write bytes, text, or a list as JSONL. The name has no suffix, since none may matter."""

    def write(content, name="data"):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write, english):
    def read(content, **options):
        return read_corpus(write(content), english, ReadOptions(**options))

    return read


@pytest.fixture
def marked(read):
    """Each doc on one line: `[folic acid](DRUG)` is an entity, and `tea?` a missing token."""

    def marked(content, **options):
        corpus = content if hasattr(content, "docs") else read(content, **options)
        return [" ".join(map(_mark, doc)) for doc in corpus.docs]

    return marked


def _mark(token):
    if not token.ent_type_:
        return token.text + "?" * (token.ent_iob == 0)
    is_last = token.i + 1 == len(token.doc) or token.nbor().ent_iob_ != "I"
    return "[" * (token.ent_iob_ == "B") + token.text + f"]({token.ent_type_})" * is_last
