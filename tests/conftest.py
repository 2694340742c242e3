import gc
import os
import shutil
import sys

import pytest

from tests.support import economies

# Some tests import ONNX Runtime before the package does.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_configure():
    economies.keep_freed_memory()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector the imported modules, and let it run less often."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _economies():
    with (
        economies.entry_points_listed_once(),
        economies.checksums_stretched_once(),
        economies.ordinary_text_encoded_once(),
    ):
        yield


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random four-layer BERT for the toy language, with a prior for it."""
    from spacy.vocab import Vocab

    import spacy_crup
    from tests.support.tiny import save_model, toy_docs, write_columns

    save_model(folder := tmp_path_factory.mktemp("encoder"), word_scale=10)
    data = tmp_path_factory.mktemp("prior") / "data.txt"
    write_columns(data, toy_docs(Vocab(), 200, ["PER", "LOC", "DRUG"]))
    small = {"hidden_width": 32, "embedding_width": 16, "steps": 100, "warm_up_steps": 5}
    settings = small | {"learn_rate": 0.01, "least_gain": 0.0, "lower_case_share": 0.0}
    path = folder / "prior.safetensors"
    spacy_crup.train_prior([data], path, encoder=str(folder), lang="xx", settings=settings)
    return str(folder)


@pytest.fixture
def brief_ordinary_text(monkeypatch):
    """Only the short shipped sentences count against a new label. All would dwarf the toy data."""
    from spacy_crup.pipeline.ordinary import ordinary_golds

    def brief(lang):
        return [gold for gold in ordinary_golds(lang) if len(gold.words) <= 10]

    monkeypatch.setattr("spacy_crup.pipeline.learner.ordinary_golds", brief)


@pytest.fixture(scope="session")
def real_encoder():
    """Skips a test that needs the default English encoder, if that cannot be had."""
    from huggingface_hub import hf_hub_download

    from spacy_crup.encoding.settings import DEFAULT_ENCODER

    try:
        hf_hub_download(DEFAULT_ENCODER, "config.json")
    except OSError as error:
        pytest.skip(f"{DEFAULT_ENCODER} is neither cached nor reachable: {error}")


@pytest.fixture(scope="session")
def prior(tiny_encoder):
    from tests.support.tiny import prior_of

    return prior_of(tiny_encoder)["prior"]


@pytest.fixture(scope="session", params=["linear_ner", "crup_ner", "fscil_crf_ner"])
def component(request):
    return request.param


@pytest.fixture(scope="session", params=["crup_ner", "fscil_crf_ner"])
def paper(request):
    """One of the components that take gradient steps."""
    return request.param


@pytest.fixture
def trained_paper(paper, trained_folders):
    """A fresh copy of the pipeline in which `paper` has learned PER, and then LOC."""
    import spacy

    return spacy.load(trained_folders[paper])


@pytest.fixture(scope="session")
def trained_folders(tiny_encoder, tmp_path_factory):
    """For each component, a saved pipeline that has learned PER, and then LOC. Never change it."""
    from spacy.tokens import Doc

    import spacy_crup
    from tests.support.tiny import COMPONENTS, toy_docs
    from tests.support.training import teach

    folders = {}
    for component in COMPONENTS:
        # English's tokenizer would take most of the time of every load.
        nlp = spacy_crup.load("blank:xx")
        for seed, label in enumerate(["PER", "LOC"]):
            docs = toy_docs(nlp.vocab, 80, [label], seed)
            # A random encoder tells positions apart, so it must also see late ones.
            docs += [Doc.from_docs(docs[start : start + 20]) for start in range(0, 80, 20)]
            teach(nlp, docs, component=component, encoder=tiny_encoder)
        folders[component] = tmp_path_factory.mktemp(component)
        nlp.to_disk(folders[component])
    return folders


@pytest.fixture(scope="session")
def trained_folder(component, trained_folders):
    return trained_folders[component]


@pytest.fixture
def trained(trained_folder):
    """A fresh copy of that pipeline."""
    import spacy

    return spacy.load(trained_folder)


@pytest.fixture(scope="session")
def shared(trained_folder):
    """One copy of that pipeline for all the tests that only predict."""
    import spacy

    return spacy.load(trained_folder)


@pytest.fixture(scope="module")
def browser():
    """The Chromium that `SPACY_CRUP_CHROMIUM` names, or one on the PATH."""
    from playwright.sync_api import expect, sync_playwright

    names = [os.environ.get("SPACY_CRUP_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("There is no Chromium on the PATH. Install it, or set SPACY_CRUP_CHROMIUM.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `spacy-crup` in this process, and return its exit status, output and errors."""
    from spacy_crup.cli import main

    def run(*arguments, main=main):
        monkeypatch.setattr(sys, "argv", ["spacy-crup", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """A pipeline whose own small `ner` knows PER and LOC."""
    import spacy

    from tests.support.tiny import toy_examples

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("ner", config={"model": {"tok2vec": {"width": 32, "depth": 1}}})
    examples = toy_examples(nlp, 40, ["PER", "LOC"])
    optimizer = nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples * 12, 8):
        nlp.update(batch, sgd=optimizer)
    nlp.to_disk(folder := tmp_path_factory.mktemp("stock"))
    return str(folder)
