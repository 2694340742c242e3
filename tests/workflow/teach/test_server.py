"""The page's requests and their guards, and the command from its start to a saved model."""

import json
import re
import socket
import subprocess
import sys
import threading
import urllib.request

import pytest
import spacy
from confection import Config

from spacy_crup.page.app import make_app
from spacy_crup.page.worker import Worker
from tests.support.tiny import entities, prior_of
from tests.support.training import SENTENCE, toy_texts
from tests.workflow.teach.test_session import drugs_in

OWN = {"Origin": "http://localhost"}
ANSWER = {"text": "aspirin", "marks": [[0, 7, "DRUG"]]}


def client_of(session, worker):
    return make_app(session, worker, token="secret", finish=list, stop=list).test_client()


@pytest.fixture
def session(start):
    return start()


@pytest.fixture
def client(session):
    return client_of(session, Worker(session))


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/answer", OWN, 403),
        ("/secre/answer", OWN, 403),
        ("/é/answer", OWN, 403),
        ("/secret/answer", {}, 403),
        ("/secret/answer", {"Origin": "null"}, 403),
        ("/secret/answer", {"Origin": "http://localhost:1"}, 403),
        ("/secret/answer", {"Host": "other.test", "Origin": "http://other.test"}, 400),
        ("/secret/answer", OWN, 200),
    ],
)
def test_only_the_page_itself_can_answer(client, session, path, headers, status):
    assert client.post(path, json=ANSWER, headers=headers).status_code == status
    assert session.progress().answered == (status == 200)


def test_reading_needs_the_token_and_the_host_too(client):
    assert client.get("/").status_code == client.get("/page.js").status_code == 403
    assert client.get("/secret/question", headers={"Host": "other.test"}).status_code == 400
    with client.get("/secret/") as page:
        assert page.status_code == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("body", [[], {"text": "a"}, {"text": " ", "marks": []}])
def test_a_bad_request_gets_a_message(client, body):
    response = client.post("/secret/answer", json=body, headers=OWN)
    assert response.status_code == 400 and response.json["error"]


def test_no_request_waits_for_training(session, monkeypatch):
    training, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(session, "relearn", lambda: (training.set(), may_end.wait()))
    with Worker(session) as worker:
        try:
            assert training.wait(60)
            client = client_of(session, worker)
            reply = client.post("/secret/answer", json=ANSWER, headers=OWN).json
            assert reply["question"] and reply["progress"]["activity"] == "Learning"
        finally:
            may_end.set()


def test_a_failure_in_training_is_shown_and_the_next_answer_tries_again(session, monkeypatch):
    tries = threading.Semaphore(0)
    monkeypatch.setattr(session, "relearn", lambda: (tries.release(), 1 / 0))
    with Worker(session) as worker:
        assert tries.acquire(timeout=60)
        worker.wake()
        assert tries.acquire(timeout=60)
    assert "division by zero" in worker.error


@pytest.fixture
def arguments(tmp_path, tiny_encoder):
    (tmp_path / "raw.txt").write_text("\n".join(toy_texts(200)))
    (tmp_path / "terms.txt").write_text("aspirin\ncodeine\n")
    Config({"components": {"linear_ner": prior_of(tiny_encoder)}}).to_disk(tmp_path / "tiny.cfg")
    files = ["--terms", tmp_path / "terms.txt", "--config", tmp_path / "tiny.cfg"]
    flags = ["--labels", "DRUG", "--encoder", tiny_encoder, "--no-browser", *files]
    return ["teach", "blank:xx", tmp_path / "raw.txt", "-o", tmp_path / "model", *flags]


def test_a_busy_port_and_empty_text_are_clear_errors(cli, arguments, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, errors = cli(*arguments, "--port", port)
    assert status == 1 and f"Cannot listen on port {port}" in errors
    (tmp_path / "raw.txt").write_text("\n")
    status, _, errors = cli(*arguments)
    assert status == 1 and "raw.txt: There is no text in it" in errors


class Command:
    """`spacy-crup teach` in a process of its own."""

    def __init__(self, arguments):
        command = [sys.executable, "-m", "spacy_crup", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def __enter__(self):
        found = (re.search(r"(http://127\.0\.0\.1:\d+)/\S+", one) for one in self.process.stdout)
        self.address, self.origin = next(filter(None, found)).group(0, 1)
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    def call(self, path, body=None):
        headers = {"Origin": self.origin, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=120) as response:
            return json.load(response)

    def answer(self, count):
        texts = []
        for _ in range(count):
            texts.append(self.call("question")["question"]["text"])
            self.call("answer", {"text": texts[-1], "marks": drugs_in(texts[-1])})
        return texts


def test_the_command_survives_a_kill_and_saves_a_pipeline(arguments, tmp_path):
    with Command(arguments) as killed:
        asked = killed.answer(10)
    with Command(arguments) as command:
        assert command.call("progress")["answered"] == 10
        assert set(asked).isdisjoint(command.answer(15))
        assert command.call("finish", {})["lines"][0] == f"Saved {tmp_path / 'model'}"
        assert command.process.wait(timeout=120) == 0
    assert entities(spacy.load(tmp_path / "model")(SENTENCE)) == [("aspirin", "DRUG")]
    assert "DRUG" in (tmp_path / "model.report.html").read_text()
