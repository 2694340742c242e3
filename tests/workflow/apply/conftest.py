import json

import pytest
import spacy

from spacy_crup.workflow.apply import records


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(records, "BATCH_RECORDS", 4)


@pytest.fixture(scope="session")
def save_ruler():
    """Save a pipeline that gives "Xanax" a label."""

    def save(path, label="DRUG"):
        nlp = spacy.blank("xx")
        nlp.add_pipe("entity_ruler").add_patterns([{"label": label, "pattern": "Xanax"}])
        nlp.to_disk(path)
        return path

    return save


@pytest.fixture(scope="session")
def model(save_ruler, tmp_path_factory):
    return save_ruler(tmp_path_factory.mktemp("model"))


@pytest.fixture
def nlp(model):
    return spacy.load(model)


@pytest.fixture
def source(tmp_path):
    """Ten batches of JSON lines, with ids in no order."""
    rows = ({"id": n * 7 % 40, "text": f"💊 Take Xanax on day{n}."} for n in range(40))
    path = tmp_path / "input.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def read_rows():
    return lambda path: [json.loads(line) for line in path.read_bytes().splitlines()]
