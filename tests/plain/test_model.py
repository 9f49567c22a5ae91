"""The endpoint here is a stand-in that speaks the chat completions protocol on loopback and enforces no schema."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import pytest

from chalkboard.base.environment import Environment
from chalkboard.base.errors import Refused, TryLater
from chalkboard.sentence import interpret
from chalkboard.sentence.model import Command, Endpoint, choose
from tests.support.world import here

ROSTER = {name: name for name in ("backend", "frontend", "docs", "all")}
GOOD = {"to": ["backend"], "subject": "Broken build", "body": "The frontend build is broken."}
SENTENCE = "Tell backend that frontend is broken"


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], payload))
        answer = self.server.answer
        content = answer if isinstance(answer, str) else json.dumps(answer)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def no_inherited_model(monkeypatch):
    for key in ("URL", "COMMAND", "NAME", "TOKEN"):
        monkeypatch.delenv(f"AIM_MODEL_{key}", raising=False)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Completions) as server:
        server.requests, server.answer, server.status = [], GOOD, 200
        server.model = Endpoint(f"http://127.0.0.1:{server.server_port}/v1", "tiny", "dummy-token")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_model_is_held_to_a_schema_and_the_request_travels_with_its_text(server):
    reading = interpret(SENTENCE, ROSTER, server.model)
    assert reading[:2] == (("backend",), "Broken build")
    assert reading.body == f"The frontend build is broken.\n\nWritten by a model from this request:\n\n> {SENTENCE}\n"
    [(path, authorization, payload)] = server.requests
    assert (path, authorization, payload["model"]) == ("/v1/chat/completions", "Bearer dummy-token", "tiny")
    properties = payload["response_format"]["json_schema"]["schema"]["properties"]
    assert list(properties) == ["to", "subject", "body"]
    assert properties["to"]["items"]["enum"] == ["backend"]


def test_the_model_picks_among_the_teams_named_where_the_rules_cannot(server):
    assert interpret("Frontend is broken, which backend should hear", ROSTER, server.model).to == ("backend",)
    schema = server.requests[0][2]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["to"]["items"]["enum"] == ["backend", "frontend"]


@pytest.mark.parametrize("to", [["marketing"], ["backend", "all"], []])
def test_a_recipient_that_the_sentence_does_not_name_is_refused(server, to):
    server.answer = GOOD | {"to": to}
    with pytest.raises(Refused, match="Candidates: backend, frontend"):
        interpret("Frontend is broken, which backend should hear", ROSTER, server.model)


@pytest.mark.parametrize("sentence", ["Tell marketing that backend is down", "Somebody should fix the build"])
def test_no_model_gets_to_guess_a_recipient(server, sentence):
    with pytest.raises(Refused, match="Candidates: all, backend, docs, frontend"):
        interpret(sentence, ROSTER, server.model)
    assert server.requests == []


@pytest.mark.parametrize("prefix", ["[URGENT] ", " [ticket][Issue]: ", "URGENT: ", "Receipt: ", "[urgent]\n"])
def test_the_model_sets_no_tag(server, prefix):
    server.answer = GOOD | {"subject": f"{prefix}Broken build"}
    assert interpret(SENTENCE, ROSTER, server.model).subject == "Broken build"


@pytest.mark.parametrize(
    "answer",
    ["Sorry, no.", '{"to": ["backend"], "subj', GOOD | {"to": "backend"}, GOOD | {"body": 7}, {"to": ["backend"]}],
)
def test_an_answer_outside_the_schema_is_refused(server, answer):
    server.answer = answer
    with pytest.raises(Refused, match="--no-model"):
        interpret(SENTENCE, ROSTER, server.model)


@pytest.mark.parametrize(("status", "failure"), [(401, Refused), (429, TryLater), (503, TryLater)])
def test_a_failing_endpoint_is_reported_without_the_token(server, status, failure):
    server.status, server.answer = status, "bad key dummy-token"
    with pytest.raises(failure, match=f"HTTP {status}") as error:
        interpret(SENTENCE, ROSTER, server.model)
    assert "dummy-token" not in str(error.value)


def test_a_silent_endpoint_is_given_up_on():
    with HTTPServer(("127.0.0.1", 0), Completions) as unserved, pytest.raises(TryLater, match="timed out"):
        interpret(SENTENCE, ROSTER, Endpoint(f"http://127.0.0.1:{unserved.server_port}", timeout=0.05))


def test_a_command_gets_the_prompt_away_from_the_workspace_and_may_chatter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AIM_TEAM", "docs")
    Path("agent.py").write_text(
        "import json, os, sys\n"
        "prompt = sys.stdin.read()\n"
        "body = f\"{prompt.splitlines()[-1]}|{os.listdir()}|{os.environ.get('AIM_TEAM')}\"\n"
        "print(prompt, 'Sure!\\n```json', json.dumps({'to': ['backend'], 'subject': 's', 'body': body}), '```')\n"
    )
    reading = interpret(SENTENCE, ROSTER, Command((sys.executable, "agent.py"), here()))
    assert reading.body.splitlines()[0] == f"{SENTENCE}|[]|None"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (Command((sys.executable, "-c", "raise SystemExit('log in first')"), here()), "Exit status 1 .* log in first"),
        (Command((sys.executable, "-c", "import time; time.sleep(60)"), here(), 0.05), "No answer .* in 0.05 s"),
        (Command(("no-such-model-program",), here()), "was not found"),
    ],
)
def test_a_failing_command_is_reported(command, cause):
    with pytest.raises((Refused, TryLater), match=cause):
        interpret(SENTENCE, ROSTER, command)


def test_flags_beat_the_environment_which_beats_settings_and_a_saved_token_stays_with_its_url(monkeypatch):
    settings = {"model": {"url": "https://saved.example/v1", "name": "big", "token": "dummy"}}
    assert chosen({}) is None
    assert chosen(settings) == Endpoint("https://saved.example/v1", "big", "dummy")
    monkeypatch.setenv("AIM_MODEL_COMMAND", "agent -p 'two words'")
    assert chosen(settings) == Command(("agent", "-p", "two words"), here())
    assert chosen(settings, url="https://other.example/v1") == Endpoint("https://other.example/v1")


@pytest.mark.parametrize(
    "model",
    [
        "llama3",
        {"name": "llama3"},
        {"url": "localhost:11434"},
        {"url": "file:///models"},
        {"url": "https://me:dummy@models.example"},
        {"url": "https://models.example", "command": "agent"},
        {"command": "agent 'open"},
        {"command": "agent", "timeout": "soon"},
    ],
)
def test_unusable_settings_are_refused(model):
    with pytest.raises(Refused) as refusal:
        chosen({"model": model})
    assert refusal.value.code == "bad_model_settings"


def chosen(settings, **given):
    with mock.patch.object(Environment, "user_settings", return_value=settings):
        return choose(here(), **given)
