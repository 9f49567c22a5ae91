import asyncio
import json
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

pytest.importorskip("mcp", reason="the mcp extra is not installed")

import httpx2
import psutil
from mcp import MCPError
from mcp_types.version import LATEST_PROTOCOL_VERSION, OLDEST_SUPPORTED_VERSION

from aim_daemon.mcp import answers
from aim_daemon.mcp.workers import Workers
from chalkboard.mail.briefing import BRIEFING
from tests.hosts.mcp_client import call, in_process, over_http, over_stdio, serve_http
from tests.support import schemas
from tests.support.world import AIM, git

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def ids(answer):
    return [mail["id"] for mail in answer["messages"]]


async def test_the_tool_list_and_instructions_are_small_and_every_tool_is_documented(backend):
    async with in_process(backend) as client:
        listed = await client.list_tools()
        assert BRIEFING in client.instructions
        assert len(client.instructions.encode()) < 2000
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) < 7000
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "mcp.md").read_text("utf-8")
    assert len(listed.tools) == 15
    assert [tool.name for tool in listed.tools if f"| `{tool.name}` |" not in manual] == []


async def test_a_new_agent_joins_and_holds_a_whole_conversation(world, frontend):
    backend = world.agent("backend", init=False)
    async with in_process(backend) as client:
        started = await call(client, "start", task="Schema")
        assert (started["team"], started["me"]["task"]) == ("backend", "Schema")
        assert "frontend" in [member["address"] for member in started["roster"]]
        first, second = frontend.send("backend", "Review ABC-12", "Body"), frontend.send("backend", "Deploy")
        listed = await call(client, "inbox")
        assert ids(listed) == [first, second]
        assert "body" not in listed["messages"][0]
        assert (await call(client, "read", id=first[:6]))["messages"][0]["body"] == "Body"
        assert ids(await call(client, "inbox")) == [second]
        shown = await call(client, "read")
        schemas.validate_result(["mail", "check"], shown)
        assert ids(shown) == [second]
        reply = await call(client, "reply", id=first, body='{"ok": null}')
        await call(client, "ack", ids=second, note="On it")
        assert ids(await call(client, "read", id=first, thread=True)) == [first, reply["id"]]
        assert ids(await call(client, "search", text="ABC-12", sender="frontend")) == [first]
        assert "«Body»" in (await call(client, "search", text="body", excerpts=True))["messages"][0]["excerpt"]
        sent = await call(client, "send", to="frontend", subject="Oops", idempotency_key="k", body=None)
        assert (await call(client, "send", to=["frontend"], subject="Oops", idempotency_key="k"))["id"] == sent["id"]
        assert "withdrawn" in str(await call(client, "withdraw", id=sent["id"]))
        assert {member["address"] for member in (await call(client, "who"))["members"]} >= {"backend", "frontend"}
    assert [(mail["from"], mail["body"]) for mail in frontend.check()] == [("backend", '{"ok": null}')]
    assert frontend.json("mail", "list", "--awaiting")["messages"] == []


async def test_reservations_are_taken_refused_listed_and_released(world):
    backend, frontend = (world.agent(team, repository=True) for team in ("backend", "frontend"))
    for agent in (backend, frontend):
        git(agent.folder, "remote", "add", "origin", "https://example.invalid/acme/shop.git")
    frontend.aim("reserve", "web/")
    async with in_process(backend) as client:
        assert (await call(client, "reserve", patterns=["api/*.py"], ttl="30m"))["status"] == "granted"
        refusal = await call(client, "reserve", patterns="web/a.ts", fails=True)
        assert (refusal["code"], "frontend" in refusal["cause"]) == ("conflict", True)
        assert [lease["holder"] for lease in (await call(client, "who", holds="api/x.py"))["leases"]] == ["backend"]
        await call(client, "release")
        leases = json.loads((await client.read_resource("chalkboard://leases")).contents[0].text)["leases"]
        assert [lease["pattern"] for lease in leases] == ["web/"]


async def test_errors_say_what_to_do_next_and_the_sender_cannot_be_chosen(world, backend, frontend):
    async with in_process(backend) as client:
        assert "Did you mean frontend?" in (await call(client, "send", to="frontnd", subject="s", fails=True))["hint"]
        for stray in ("from", "sender", "message"):
            refusal = await call(client, "send", to="frontend", subject="s", fails=True, **{stray: "docs"})
            assert refusal["hint"].startswith("send takes: to, subject, body")
        assert "subject: Field required" in (await call(client, "send", to="frontend", fails=True))["cause"]
        assert "limit" in (await call(client, "inbox", limit=5000, fails=True))["cause"]
        assert "30s" in (await call(client, "reserve", patterns="a", ttl="soon", fails=True))["hint"]
        assert (await call(client, "read", id="nosuchid", fails=True))["code"] == "not_found"
        assert "inbox" in (await call(client, "check", fails=True))["hint"]
        assert world.mail() == []
        with world.offline():
            assert (await call(client, "send", to="frontend", subject="s"))["status"] == "queued"
            assert "offline" in await call(client, "inbox")
            assert "offline" in await call(client, "wait", seconds=0)


async def test_a_server_started_before_init_explains_itself_and_follows_the_identity(world, backend, monkeypatch):
    monkeypatch.setattr("aim_daemon.mcp.workers._BURST_SECONDS", 0)
    (backend.folder / "core" / "CONFIG.json").unlink()
    async with in_process(backend) as client:
        assert "Run `aim init`" in (await call(client, "start", fails=True))["hint"]
        for team in ("backend", "docs"):
            backend.aim("init", "--team", team, "--hub", world.url)
            assert (await call(client, "inbox"))["team"] == team


async def test_long_lists_and_bodies_come_in_pages_and_only_the_last_page_marks_read(world, backend, frontend):
    body = "".join(f"line {number}\n" for number in range(3000))
    long = frontend.send("backend", "Long", body)
    world.commit({f"inbox/backend/{number:02}.md": f"Note {number}" for number in range(60)})
    async with in_process(backend) as client:
        first = await call(client, "inbox", limit=50)
        rest = await call(client, "inbox", limit=50, offset=first["next_offset"])
        assert (first["remaining"], rest["remaining"], len({*ids(first), *ids(rest)})) == (11, 0, 61)
        text, page = "", {"next_offset": 0}
        while "next_offset" in page:
            assert ids(await call(client, "inbox", limit=1)) == [long]
            page = await call(client, "read", id=long, offset=page["next_offset"])
            assert len(json.dumps(page)) < 2 * answers.PAGE
            text += page["messages"][0]["body"]
        assert text == body
        assert ids(await call(client, "inbox", limit=1)) != [long]


async def test_mail_stays_unread_when_the_caller_gives_up_before_it_is_shown(backend, frontend):
    frontend.send("backend")
    entered, given_up = threading.Event(), threading.Event()

    def slow_read(office):
        entered.set()
        given_up.wait(60)
        return answers.read_next(office)

    office = backend.session()
    with closing(Workers(lambda: office)) as workers:
        reading = asyncio.create_task(workers.show(slow_read))
        await asyncio.to_thread(entered.wait, 60)
        reading.cancel()
        await asyncio.wait([reading])
        given_up.set()
    assert len(backend.unread()) == 1


async def test_waiting_ends_with_the_mail_that_was_waited_for(world, backend):
    frontend = world.agent("frontend", "elsewhere")
    async with in_process(backend) as client:
        assert (await call(client, "wait", seconds=0.1))["timed_out"]
        asked = (await call(client, "send", to="frontend", subject="Ready?"))["id"]
        other = frontend.send("backend", "Unrelated")
        assert ids(await call(client, "wait")) == [other]
        waiting = asyncio.create_task(call(client, "wait", reply_to=asked))
        await call(client, "inbox")
        assert not waiting.done()
        reply = (await asyncio.to_thread(frontend.run, "mail", "reply", asked, "Yes", "--json")).json
        assert ids(await waiting) == [reply["id"]]


async def test_resources_mark_nothing_and_a_handoff_is_a_prompt(backend, frontend):
    message = frontend.send("backend", "Hello", "\x1b[2J\x9b")
    async with in_process(backend) as client:
        texts = {
            name: (await client.read_resource(f"chalkboard://{name}")).contents[0].text
            for name in ("inbox", f"thread/{message}", "roster")
        }
        with pytest.raises(MCPError, match="No message has an id"):
            await client.read_resource("chalkboard://thread/nosuchid")
        prompt = await client.get_prompt("handoff", {"to": "frontend", "task": "the schema"})
    assert ids(json.loads(texts["inbox"])) == ids(json.loads(texts[f"thread/{message}"])) == [message]
    assert "frontend" in texts["roster"]
    assert all(text.isprintable() for text in texts.values())
    assert "Hand the schema over to frontend" in prompt.messages[0].content.text
    assert len(backend.unread()) == 1


VERSIONS = {"legacy": OLDEST_SUPPORTED_VERSION, "auto": LATEST_PROTOCOL_VERSION}


@pytest.fixture
def oldest_handshake(monkeypatch):
    """The client has no setting for the version that its handshake offers."""
    monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", OLDEST_SUPPORTED_VERSION)


async def exchange(client, mode):
    assert client.protocol_version == VERSIONS[mode]
    assert len((await client.list_tools()).tools) == 15
    sent = await client.call_tool("send", {"to": ["backend"], "subject": "日本語", "body": mode})
    read = await client.call_tool("read", {"id": json.loads(sent.content[0].text)["id"]})
    (mail,) = json.loads(read.content[0].text)["messages"]
    assert (mail["from"], mail["subject"], mail["body"]) == ("backend", "日本語", mode)


@pytest.mark.parametrize("mode", VERSIONS)
async def test_stdio_serves_the_oldest_and_newest_protocol(backend, oldest_handshake, mode):
    async with over_stdio(backend, mode=mode) as client:
        await exchange(client, mode)
    assert backend.unread() == []


@pytest.mark.slow
async def test_http_serves_both_protocols_on_loopback_to_its_own_token_host_and_origin(backend, oldest_handshake):
    process, url, token = serve_http(backend)
    for mode in VERSIONS:
        async with over_http(url, token, mode) as client:
            await exchange(client, mode)
    listening = [each.laddr.ip for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == ["127.0.0.1"]

    async def status(**headers):
        headers = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {token}"} | headers
        async with httpx2.AsyncClient(trust_env=False, timeout=120) as web:
            return (
                await web.post(url, headers=headers, json={"jsonrpc": "2.0", "id": 1, "method": "ping"})
            ).status_code

    assert await status() == 200
    assert await status(Authorization="") == await status(Authorization=f"Bearer {token[:-1]}") == 401
    assert await status(Host="other.invalid") == 421
    assert await status(Origin="http://other.invalid") == 403
    assert "cannot be used" in backend.aim("mcp", "--http", httpx2.URL(url).port, status=1).err


def test_each_address_has_its_own_lasting_private_token(backend, frontend):
    from aim_daemon.mcp import http

    paths = [http.token_file(agent.session()) for agent in (backend, frontend)]
    tokens = [http.read_token(path) for path in paths]
    assert tokens[0] != tokens[1]
    assert http.read_token(http.token_file(backend.session())) == tokens[0]
    assert sys.platform == "win32" or paths[0].stat().st_mode & 0o077 == 0
    paths[0].write_text("")
    assert "Delete it" in backend.aim("mcp", "--http", 0, status=1).err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no descriptor limit to set")
@pytest.mark.slow
async def test_a_thousand_calls_leave_descriptors_and_children_flat(backend, frontend):
    message = frontend.send("backend", "Schema review")
    others = set(psutil.Process().children())
    limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", *AIM]
    async with over_stdio(backend, program=limited) as client:
        (server,) = set(psutil.Process().children()) - others
        # Every worker thread opens the index once.
        for _ in range(3):
            await asyncio.gather(*(call(client, "search", text="schema", excerpts=True) for _ in range(16)))
        descriptors = []
        for _ in range(10):
            await call(client, "send", to="frontend", subject="Ping")
            await call(client, "read", id=message)
            for number in range(49):
                await call(client, "inbox")
                await call(client, "search", text="schema", excerpts=number % 10 == 0)
            descriptors.append(server.num_fds())
            assert server.children() == []
    assert max(descriptors) - min(descriptors) <= 6, descriptors
    assert len(frontend.unread()) == 10


def test_without_the_extra_the_install_line_is_given_and_hooks_are_still_set_up(backend):
    without = [sys.executable, "-c", "import sys, aim_cli; sys.modules['mcp'] = None; aim_cli.main()"]
    assert "aim-chalkboard[mcp]" in backend.run("mcp", program=without, status=1).err
    assert "Only the hooks" in backend.run("setup", "claude", program=without).err
    assert not (backend.folder / ".mcp.json").exists()


def test_doctor_starts_the_registered_server_and_calls_a_tool(backend):
    backend.aim("setup", "cursor", "--as", "backend#cursor")
    (backend.folder / ".cursor" / "hooks.json").unlink()
    (finding,) = [each for each in backend.json("doctor")["checks"] if each["check"] == "cursor MCP"]
    assert (finding["status"], finding["detail"].split()[-1]) == ("ok", "backend#cursor")
    registered = backend.folder / ".cursor" / "mcp.json"
    registered.write_text(registered.read_text().replace("--host", "--bogus"))
    assert "the server did not answer" in backend.aim("doctor", status=1).out


@pytest.mark.slow
def test_a_host_that_gave_up_on_its_first_question_is_served_the_older_protocol(backend):
    server, client = backend.start("mcp", stdin=subprocess.PIPE), {"name": "host", "version": "1"}
    envelope = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}

    def ask(method, **params):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode())
        server.stdin.write(b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())["result"]

    found = ask("server/discover", _meta={f"io.modelcontextprotocol/{name}": each for name, each in envelope.items()})
    assert "2026-07-28" in found["supportedVersions"]
    agreed = ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
    assert agreed["protocolVersion"] == "2025-11-25"
    server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    assert ask("tools/call", name="start", arguments={})["structuredContent"]["team"] == "backend"
    server.stdin.close()
    assert (server.wait(60), server.stderr.read()) == (0, b"")
