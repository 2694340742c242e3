import pytest
import spacy

import spacy_crup
from tests.support.tiny import toy_docs


@pytest.fixture(autouse=True, scope="session")
def needs_onnx():
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")


@pytest.fixture(scope="session")
def optimized_folder(trained_folder, tmp_path_factory):
    nlp = spacy.load(trained_folder)
    spacy_crup.optimize(nlp)
    folder = tmp_path_factory.mktemp("optimized")
    nlp.to_disk(folder)
    return folder


@pytest.fixture
def optimized(optimized_folder):
    return spacy.load(optimized_folder)


@pytest.fixture(scope="session")
def gold():
    return toy_docs(spacy.blank("en").vocab, 40, ["PER", "LOC"], seed=7)


@pytest.fixture(scope="session")
def sentences(gold):
    return [doc.text for doc in gold]
