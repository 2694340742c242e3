import pytest


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random four-layer BERT whose vocabulary covers the toy language."""
    from tests.support.tiny import save_model

    folder = tmp_path_factory.mktemp("encoder")
    save_model(folder)
    return str(folder)


@pytest.fixture(scope="session", params=["crup_ner", "fscil_crf_ner"])
def component(request):
    return request.param


@pytest.fixture(scope="session")
def trained_folder(component, tiny_encoder, tmp_path_factory):
    """A saved pipeline of each component that has learned PER, and then LOC. Never change it."""
    import spacy_crup
    from tests.support.tiny import toy_docs

    nlp = spacy_crup.load("blank:en")
    for seed, label in enumerate(["PER", "LOC"]):
        docs = toy_docs(nlp.vocab, 60, [label], seed)
        spacy_crup.learn(nlp, docs, component=component, encoder=tiny_encoder, measure=False)
    folder = tmp_path_factory.mktemp(component)
    nlp.to_disk(folder)
    return folder


@pytest.fixture
def trained(trained_folder):
    """A fresh copy of that pipeline."""
    import spacy

    return spacy.load(trained_folder)
