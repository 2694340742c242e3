"""`--method llm`, against a chat server on the loopback interface."""

import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import spacy

from benchmarks.__main__ import main
from benchmarks.baselines.chat import KEY_VARIABLE
from benchmarks.baselines.llm import Llm
from benchmarks.protocols.online import run_online
from benchmarks.recipe import Recipe
from spacy_crup import CrupError
from tests.support.tiny import MENTIONS, toy_docs

KEY = "sk-made-up-for-tests"
TYPES = {word: label for label, group in MENTIONS.items() for word in " ".join(group).split()}
RIGHT = "Dara [PER] Okafor [PER] met [O] Chen [PER]"
DRAFT = "Dara [O] Okafor [O] met [PER] Chen [O]"
RETRY_AFTER = {429: "7", 503: "0.5", 529: "2"}


def completion(content, **fields):
    return 200, json.dumps({"choices": [{"message": {"content": content}, **fields}]})


class Handler(BaseHTTPRequestHandler):
    """Gives the server's scripted replies, and after them tags the types that it is told of."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, sentence = (message["content"] for message in request["messages"])
        self.server.requests.append((self.path, self.headers["Authorization"], prompt))
        self.server.last = self.headers, request
        told = {word: label for word, label in TYPES.items() if label in prompt}
        right = " ".join(f"{word} [{told.get(word, 'O')}]" for word in sentence.split())
        status, body = self.server.replies.pop(0) if self.server.replies else completion(right)
        if status is None:
            self.rfile.read()  # Until the client gives up.
            return
        self.send_response(status)
        self.send_header("Retry-After", RETRY_AFTER.get(status, "0"))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *ignored):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("xx")


@pytest.fixture
def ask(server, nlp):
    def ask(*replies, **options):
        settings = {"url": server.url, "model": "mock", "retries": 2}
        method, doc = Llm(Recipe(baseline=settings | options)), nlp("Dara Okafor met Chen")
        method.learn(toy_docs(nlp.vocab, 20, ["PER"]), ["PER"])
        server.replies += replies
        return [doc.text[start:end] for start, end, _ in method.predict([doc])[0]]

    return ask


def test_a_run_scores_the_answers_and_keeps_the_key_to_itself(server, cli, toy_corpus, tmp_path):
    server.replies.append(completion("I cannot help with that."))
    command = ["slices", toy_corpus, "--method", "llm", "--labels", "PER,LOC"]
    command += ["--test-limit", 20, "--work", tmp_path, "-o", tmp_path / "result.json"]
    command += ["--set", f"baseline.url={server.url}", "--set", "baseline.model=mock"]
    command += ["--set", 'baseline.descriptions={"LOC": "a place"}', "--set", "baseline.workers=1"]
    status, output, errors = cli(*command, main=main)
    assert status == 0, errors
    written = (tmp_path / "result.json").read_text()
    last = json.loads(written)["runs"][0]["steps"][-1]
    assert (last["f1"], last["malformed_answers"]) == (1, 1)
    assert {sent[:2] for sent in server.requests} == {("/v1/chat/completions", f"Bearer {KEY}")}
    first, final = server.requests[0][2], server.requests[-1][2]
    assert "LOC" not in first and "a place" in final and "Alice [PER]" in final
    assert KEY not in written + output + errors


def test_a_stream_adds_examples_up_to_their_limit(server, experiment):
    settings = [f"baseline.url={server.url}", "baseline.model=mock", "baseline.examples=3"]
    run_online(experiment(*settings, limit=70), ["PER"], method="llm")
    assert [prompt.count(". [O]") for _, _, prompt in server.requests] == [3] * 38


def test_rate_limits_and_passing_faults_are_waited_out(ask, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    assert ask((429, "slow down"), (503, "busy"), (529, "overloaded"), retries=3) == [
        "Dara Okafor",
        "Chen",
    ]
    assert waits == [7, 0.5, 2]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "content",
    [
        f"<think>{DRAFT}</think>\n{RIGHT}",
        f"{DRAFT}</think>{RIGHT}",
        [
            {"type": "thinking", "text": DRAFT},
            {"type": "text", "text": RIGHT[:13]},
            {"type": "text", "text": RIGHT[13:]},
        ],
    ],
)
def test_only_the_final_answer_is_scored(ask, content):
    assert ask(completion(content)) == ["Dara Okafor", "Chen"]


@pytest.mark.parametrize(
    ("content", "found"), [("Dara [PER] Okafor [PER] me", ["Dara Okafor"]), (f"<think>{DRAFT}", [])]
)
def test_an_answer_at_the_token_limit_is_truncated_and_not_malformed(ask, content, found):
    with pytest.warns(UserWarning) as caught:
        assert ask(completion(content, finish_reason="length")) == found
    (message,) = (str(one.message) for one in caught if one.category is UserWarning)
    assert "1 of 1 answers were truncated" in message and "baseline.parameters" in message


def test_one_refused_sentence_costs_no_other_answer(server, nlp, tmp_path):
    recipe = Recipe(baseline={"url": server.url, "model": "mock", "workers": 1})
    method, resumed = Llm(recipe), Llm(recipe)
    method.learn(toy_docs(nlp.vocab, 20, ["PER"]), ["PER"])
    server.replies += [completion("Chen [PER]"), (400, "filtered")]
    with pytest.warns(UserWarning, match="1 of 3 answers were refused.*400. filtered"):
        assert list(map(len, method.predict([nlp("Chen")] * 3))) == [1, 0, 1]
    method.save(tmp_path / "saved")
    resumed.restore(tmp_path / "saved")
    assert (resumed.malformed, resumed.lost) == (0, {"refused": 1, "truncated": 0})


def test_parameters_take_the_place_of_the_temperature(ask, server):
    ask()
    assert server.last[1]["temperature"] == 0
    ask(parameters={"max_tokens": 9})
    assert server.last[1].keys() == {"model", "messages", "max_tokens"}


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("Sure!\n```\nDara [PER] Okafor[PER] Chen [PER]\n```", ["Dara Okafor", "Chen"]),
        ("Dara [PERSON] Okafor [PERSON] met [O] Mr [PER] Chen [PER]", ["Chen"]),
        ("Dara [PER] Okafor [PER] me", ["Dara Okafor"]),
        (None, []),
    ],
)
def test_a_malformed_answer_counts_as_far_as_it_fits(ask, answer, found):
    with pytest.warns(UserWarning, match="1 of 1 answers"):
        assert ask(completion(answer)) == found


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(429, "over quota")] * 3, "answered 429. over quota"),
        ([(401, f"wrong key {KEY[:12]}...")], f"answered 401. Check {KEY_VARIABLE}"),
        ([(400, f"bad request from {KEY}")], "answered 400. bad request"),
        ([(307, "")], "answered 307"),
        ([(200, "<html>")], "no chat completion"),
        ([(200, '{"choices": []}')], "no chat completion"),
    ],
)
def test_a_failing_server_stops_the_run_with_no_key_shown(ask, monkeypatch, replies, message):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(CrupError, match=message) as caught:
        ask(*replies)
    assert KEY[:12] not in str(caught.value)


def test_a_server_that_is_silent_or_absent_is_an_error(ask):
    with pytest.raises(CrupError, match=r"gave no answer.*timed out"):
        ask((None, ""), timeout_seconds=0.05, retries=0)
    with socket.socket() as unheard, pytest.raises(CrupError, match="gave no answer"):
        unheard.bind(("127.0.0.1", 0))
        ask(url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "no default server"),
        ("127.0.0.1:{port}/v1", "must start with http"),
        ("http://me:{key}@127.0.0.1:{port}/v1", "no user, query or key"),
        ("http://127.0.0.1:{port}/v1?key={key}", "no user, query or key"),
        ("http://127.0.0.1:{port}/{key}/v1", "no user, query or key"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(ask, server, url, message):
    with pytest.raises(CrupError, match=message) as caught:
        ask(url=url.format(key=KEY, port=server.server_port))
    assert KEY not in str(caught.value) and not server.requests


def test_only_our_own_variable_gives_a_key(ask, server, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "two\nlines")
    with pytest.raises(CrupError, match="character that no API key has"):
        ask()
    monkeypatch.delenv(KEY_VARIABLE)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask()
    assert [authorization for _, authorization, _ in server.requests] == [None]


@pytest.mark.parametrize("own_key", [KEY, ""])
def test_no_variable_meant_for_openai_is_sent(ask, server, monkeypatch, own_key):
    monkeypatch.setenv(KEY_VARIABLE, own_key)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/private")
    ask()
    assert "private" not in f"{server.requests} {server.last[0]}"
    assert os.environ["OPENAI_API_KEY"] == "private"
