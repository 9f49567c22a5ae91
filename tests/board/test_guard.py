import json
import signal
import socket
import sys
from urllib.parse import urlsplit
from urllib.request import urlopen

import psutil
import pytest

from aim_daemon.board import forms, protection
from tests.support import schemas

MAIL = {"to": "lead", "subject": "Hello"}


def test_nothing_is_served_without_this_runs_token(board):
    for path in ("/", "/mail", "/static/board.css", f"{board.root}x/", f"{board.root[:-1]}/", "/%C3%A9/"):
        answer = board.request("GET", path)
        assert (answer.status, board.root[1:] in answer.html) == (403, False), path
    assert board.request("GET", board.root).headers["Location"].endswith(f"{board.root}/")


def test_the_address_given_to_a_browser_works_once(board):
    path = urlsplit(board.server.single_use_url).path
    assert board.request("GET", path).headers["Location"] == f"{board.root}/"
    assert board.request("GET", path).status == 403


def test_only_loopback_names_are_answered(board):
    hosts = {"localhost:9000": 200, "board.invalid": 403, "localhost.board.invalid": 403, "localhost:1@a.invalid": 403}
    assert {host: board.request("GET", f"{board.root}/", None, {"Host": host}).status for host in hosts} == hosts


def test_a_form_from_elsewhere_does_nothing(world, board):
    tip = world.tip()
    for route in forms.ROUTES:
        assert board.submit(route.path[1:], form_token="", **MAIL).status == 403
    for origin in ("http://board.invalid", "null", f"http://127.0.0.1:{board.port + 1}"):
        assert board.submit("write", {"Origin": origin}, **MAIL).status == 403
    assert world.tip() == tip
    assert "Sent." in board.submit("write", {"Origin": f"http://127.0.0.1:{board.port}"}, **MAIL).text


def test_an_oversized_form_is_refused_unread(board):
    answer = board.request("POST", f"{board.root}/write", None, {"Content-Length": str(protection.LARGEST_FORM + 1)})
    assert (answer.status, "1 MiB" in answer.text) == (413, True)


def test_every_answer_carries_the_content_policy(board):
    for path in ("/", f"{board.root}/", f"{board.root}/nowhere", f"{board.root}/static/board.js"):
        headers = board.request("GET", path).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_the_command_listens_on_loopback_and_stops_cleanly(backend):
    process = backend.start("board", "--json")
    result = json.loads(process.stdout.readline())
    schemas.validate("results/board", result)
    assert result["address"] == "human"
    with urlopen(result["url"], timeout=60) as page:
        assert b"Nothing needs a person" in page.read()
    listening = [one.laddr.ip for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    process.send_signal(signal.SIGINT)
    _, remarks = process.communicate(timeout=60)
    assert (process.returncode, b"Traceback" in remarks) == (0, False)


def test_a_taken_port_and_a_missing_extra_are_explained(backend, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in backend.aim("board", "--port", taken.getsockname()[1], status=1).err
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert "'web' extra" in backend.aim("board", status=1).err
