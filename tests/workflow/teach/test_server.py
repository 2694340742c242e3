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

from spacy_crup import CrupError
from spacy_crup.page.app import make_app
from spacy_crup.page.backstage import Backstage
from spacy_crup.page.examiner import Examiner
from spacy_crup.page.worker import Worker
from tests.support.tiny import entities, prior_of
from tests.support.training import SENTENCE, toy_texts
from tests.workflow.teach.test_session import drugs_in

OWN = {"Origin": "http://localhost"}
ANSWER = {"text": "aspirin", "marks": [[0, 7, "DRUG"]]}


def client_of(session, backstage):
    return make_app(session, backstage, token="secret", stop=list).test_client()


@pytest.fixture
def session(start):
    return start()


@pytest.fixture
def client(session):
    return client_of(session, Backstage(session, list))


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
    assert client.get("/").text.startswith("Open the whole address")
    assert client.get("/secret/progress", headers={"Host": "other.test"}).status_code == 400
    with client.get("/secret/") as page:
        assert page.status_code == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("body", [[], {"text": "a"}, {"text": " ", "marks": []}])
def test_a_bad_request_gets_a_message(client, body):
    response = client.post("/secret/answer", json=body, headers=OWN)
    assert response.status_code == 400 and response.text


def test_an_undo_that_is_sent_twice_counts_once(client, session):
    for text in ("aspirin", "codeine"):
        client.post("/secret/answer", json=ANSWER | {"text": text}, headers=OWN)
    replies = [client.post("/secret/undo", json={"id": "1"}, headers=OWN).json for _ in range(2)]
    assert [reply["card"]["text"] for reply in replies] == ["codeine"] * 2
    assert session.progress().answered == 1


def test_an_answer_does_not_wait_for_training(session, monkeypatch):
    training, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(session, "relearn", lambda: (training.set(), may_end.wait()))
    with Backstage(session, list) as backstage:
        try:
            assert training.wait(60)
            client = client_of(session, backstage)
            reply = client.post("/secret/answer", json=ANSWER, headers=OWN).json
            assert reply["card"] and reply["progress"]["activity"] == "Learning"
        finally:
            may_end.set()


def test_a_failure_in_training_is_shown_and_the_next_answer_tries_again():
    tries = threading.Semaphore(0)
    with Worker({"Learning": lambda: (tries.release(), 1 / 0)}) as worker:
        assert tries.acquire(timeout=60)
        worker.wake()
        assert tries.acquire(timeout=60)
    assert "division by zero" in worker.error


def test_finishing_also_saves_an_answer_that_came_meanwhile(session):
    saved = []

    def save(lesson):
        saved.append(len(lesson.answers))
        session.answer("codeine", drugs_in("codeine"))
        return ["Saved"]

    client = client_of(session, Backstage(session, save))
    client.post("/secret/answer", json=ANSWER, headers=OWN)
    assert client.post("/secret/save", json={"finish": True}, headers=OWN).json["lines"] == [
        "Saved"
    ]
    assert saved == [1, 2]
    assert "finished" in client.post("/secret/undo", json={"id": "1"}, headers=OWN).text


def test_the_examiner_gives_the_report_of_its_lesson_or_the_cause_of_its_failure(session):
    for text in dict.fromkeys(toy_texts(20)):
        session.answer(text, drugs_in(text))
    examiner, lesson = Examiner(), session.lesson()
    assert examiner(lesson).new_labels == lesson.learn()[1].comparison.new_labels
    examiner.close()
    with pytest.raises(CrupError, match="stopped"):
        examiner(lesson)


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
            texts.append(self.call("look", {})["asked"])
            self.call("answer", {"text": texts[-1], "marks": drugs_in(texts[-1])})
        return texts


def test_the_command_saves_survives_a_kill_and_goes_on(cli, arguments, tmp_path):
    model = tmp_path / "model"
    with Command(arguments) as killed:
        asked = killed.answer(4)
        assert killed.call("save", {"finish": False})["lines"][0] == f"Saved {model}"
        assert killed.call("progress")["outlook"]["answers"] == 4
        report = " ".join((tmp_path / "model.report.html").read_text().split())
        assert "Go on teaching" in report and " --no-browser --encoder " in report
    with Command(arguments) as command:
        assert command.call("progress")["learned"] == 4
        assert set(asked).isdisjoint(command.answer(21))
        command.call("save", {"finish": True})
        assert command.process.wait(timeout=120) == 0
    nlp = spacy.load(model)
    assert entities(nlp(SENTENCE)) == [("aspirin", "DRUG")]
    assert nlp.meta["spacy_crup"]["steps"][-1]["texts"] == 25
    assert "DRUG" in (tmp_path / "model.report.html").read_text()

    (model / "notes.txt").write_text("mine")
    status, _, errors = cli(*arguments)
    assert status == 1 and "already exists" in errors
