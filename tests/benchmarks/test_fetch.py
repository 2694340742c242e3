import gzip
import hashlib
import json
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from benchmarks.corpora import ORIGINS, Origin, fetch
from spacy_crup import CrupError

CONTENT = b"Alice B-PER\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder with a train.txt, and its address on a loopback server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "served").mkdir()
    (folder / "train.txt").write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def pinned(address):
    file = ("train.txt", hashlib.sha256(CONTENT).hexdigest())
    return Origin(terms="Research only.", root=address, files={"train.txt": file})


def test_terms_come_first_and_only_what_is_missing_or_damaged_is_fetched(served, tmp_path):
    source, target, lines = pinned(served[1]), tmp_path / "corpus", []
    fetch(source, target, log=lines.append)
    fetch(source, target, log=lines.append)
    (target / "train.txt").write_bytes(b"damaged")
    fetch(source, target, log=lines.append)
    assert " ".join(line.split()[0] for line in lines) == (
        "Research Fetching Research Research Fetching"
    )
    assert (target / "train.txt").read_bytes() == CONTENT


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_corrupt_or_missing_file_stops_it_and_leaves_nothing(served, tmp_path, mirrored):
    folder, address = served
    target = tmp_path / "corpus"
    run = partial(fetch, pinned(address), target, mirror=folder if mirrored else None, log=print)
    (folder / "train.txt").write_bytes(CONTENT[:-3])
    with pytest.raises(CrupError, match="corrupt or has changed"):
        run()
    (folder / "train.txt").unlink()
    with pytest.raises(CrupError, match="No such file" if mirrored else "404"):
        run()
    assert not any(target.iterdir())


def test_an_archive_is_unpacked_whole_or_not_at_all(served, tmp_path):
    folder, address = served
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        archive.writestr("supervised/train.txt", CONTENT)
    source = Origin(terms="", archive=f"{address}/all.zip", members=("supervised/train.txt",))
    fetch(source, tmp_path / "good", log=print)
    assert (tmp_path / "good" / "train.txt").read_bytes() == CONTENT
    (folder / "all.zip").write_bytes((folder / "all.zip").read_bytes().replace(b"Alice", b"Elise"))
    with pytest.raises(CrupError, match="corrupt"):
        fetch(source, tmp_path / "bad", log=print)
    assert not (tmp_path / "bad").exists()


def test_ontonotes_is_the_users_own_copy(served, tmp_path):
    with pytest.raises(CrupError, match="your own copy"):
        fetch(ORIGINS["ontonotes5"], tmp_path / "corpus", log=print)
    fetch(ORIGINS["ontonotes5"], tmp_path / "corpus", mirror=served[0], log=print)
    assert (tmp_path / "corpus" / "train.txt").read_bytes() == CONTENT


def test_a_download_is_compressed_if_its_name_says_so(served, tmp_path):
    source = Origin(terms="", root=served[1], files={"train.txt.gz": ("train.txt", "")})
    fetch(source, tmp_path, log=print)
    assert gzip.decompress((tmp_path / "train.txt.gz").read_bytes()) == CONTENT


def test_dialogues_become_their_distinct_turns_with_slots(served, tmp_path):
    def turn(text, *slots):
        return {"utterance": text, "frames": [{"service": "Buses_1", "slots": slots}]}

    trip = turn("To Oslo", {"slot": "to", "start": 3, "exclusive_end": 7})
    with zipfile.ZipFile(served[0] / "all.zip", "w") as archive:
        talks = [{"turns": [trip, turn("Thanks")]}, {"turns": [trip]}]
        archive.writestr("sgd/train/dialogues_001.json", json.dumps(talks))
        archive.writestr("sgd/train/schema.json", "[]")
    fetch(
        Origin(terms="", archive=f"{served[1]}/all.zip", dialogues=True), tmp_path / "x", log=print
    )
    written = gzip.decompress((tmp_path / "x" / "utterances.jsonl.gz").read_bytes())
    span = {"start": 3, "end": 7, "label": "Buses_1.to"}
    assert json.loads(written) == {"text": "To Oslo", "spans": [span]}
