import pytest

from spacy_crup.workflow.teach import Notebook, Session, Trainee
from tests.support.tiny import prior_of
from tests.support.training import toy_texts


@pytest.fixture
def start(tiny_encoder, tmp_path):
    """Start a session that teaches DRUG to a blank pipeline, on toy sentences by default."""
    notebooks = []

    def run(texts=None, *, base="blank:xx", labels=("DRUG",), **options):
        encoder = tiny_encoder if base == "blank:xx" else None
        texts = toy_texts(60) if texts is None else texts
        options.setdefault("config", {"components": {"linear_ner": prior_of(encoder)}})
        for notebook in notebooks:  # As if the earlier session's process had ended.
            notebook.close()
        notebooks.append(Notebook(tmp_path / "answers.jsonl", labels))
        trainee = Trainee(base, texts, labels=labels, encoder=encoder, **options)
        return Session(trainee, notebooks[-1])

    yield run
    for notebook in notebooks:
        notebook.close()
