import errno
import io
import json
from pathlib import Path
from unittest import mock

import click
import pytest

from aim_cli import relay
from chalkboard import actions
from chalkboard.actions import Sandboxed
from chalkboard.sandbox import requests
from tests.support import reference, schemas
from tests.support.world import wait_until


def test_with_a_daemon_mail_goes_out_and_refusals_come_back(backend, frontend, daemon_for, sandbox):
    daemon_for(backend)
    (backend.folder / "run.log").write_text("ok")
    options = ["--body-file", "-", "--attach", "run.log", "--no-ack", "--cc", "human"]
    sent = backend.send("frontend", "- From a sandbox", *options, stdin="  `body`\n", env=sandbox)
    (mail,) = frontend.check()
    assert (mail["id"], mail["body"], mail["trust"], mail["cc"]) == (sent, "  `body`\n", "verified", ["human"])
    assert mail["attachments"][0]["name"] == "run.log" and "receipt_owed" not in mail
    refusal = backend.json("mail", "send", "fronted", "Typo", env=sandbox, status=1)
    assert refusal["error"]["suggestions"] == ["frontend"]


def test_with_a_daemon_check_marks_what_it_showed_and_replies_work(backend, frontend, daemon_for, sandbox):
    daemon_for(backend)
    first, second = frontend.send("backend", "One", "Body"), frontend.send("backend", "Two")
    assert [mail["id"] for mail in backend.check("--limit", 1, env=sandbox)] == [first]
    assert [mail["id"] for mail in backend.unread()] == [second]
    assert backend.json("mail", "reply", first, "Done", env=sandbox)["status"] == "sent"
    assert frontend.check()[0]["in_reply_to"] == first


def test_attachments_that_were_fetched_can_be_saved(backend, frontend):
    """The state must stay readable here, so its refusal of the lock is simulated."""
    (frontend.folder / "run.log").write_text("ok")
    sent = frontend.send("backend", "Log", "--attach", "run.log")
    with mock.patch("chalkboard.base.files.open_lock", side_effect=PermissionError(errno.EACCES, "Permission denied")):
        saved = backend.aim("mail", "save", sent)
    assert (Path(saved.out.strip()).read_text(), saved.err) == ("ok", "")


def test_with_a_daemon_reservations_get_their_verdict(world, daemon_for, sandbox):
    backend, frontend = (world.agent(team, repository=True) for team in ("backend", "frontend"))
    for agent in (backend, frontend):
        config = agent.folder / "core" / "CONFIG.json"
        config.write_text(
            json.dumps({"swarm_settings": json.loads(config.read_text())["swarm_settings"] | {"project": "app"}})
        )
    daemon_for(backend)
    frontend.aim("reserve", "docs/**")
    (backend.folder / "src").mkdir()
    backend.json("reserve", "api.py", cwd=backend.folder / "src", env=sandbox)
    assert "backend" in frontend.aim("reserve", "src/api.py", status=1).err
    assert "frontend" in backend.aim("reserve", "docs/a.md", env=sandbox, status=1).err
    assert "no command to run" in backend.aim("reserve", "a", "--", "true", env=sandbox, status=1).err
    backend.json("release", env=sandbox)
    frontend.aim("reserve", "src/api.py")


def test_without_a_daemon_mail_is_queued_for_the_next_command(world, backend, frontend, sandbox):
    queued = backend.json("mail", "send", "frontend", "Later", env=sandbox)
    assert queued["status"] == "queued" and "no daemon is running" in queued["reason"] and not world.mail()
    backend.aim("mail", "send", "fronted", "Typo", "Precious words", env=sandbox)
    backend.aim("mail", "send", "frontend", "", env=sandbox, status=1)
    assert "NOT SENT" in backend.aim("mail", "check").err
    assert [mail["id"] for mail in frontend.unread()] == [queued["id"]]
    (note,) = backend.folder.glob("continuity/outbox/*.refused.txt")
    assert "Did you mean frontend" in note.read_text() and "Precious words" in note.read_text()
    assert not requests.pending(backend.session())


def test_queued_receipts_and_notices_land_in_order(backend, frontend, sandbox):
    question = frontend.send("backend")
    assert "queued" in backend.aim("mail", "ack", question, env=sandbox).out
    facts = ["--resource=db", "--phase=one", "--state=released", "--next=none", "--idempotency-key=k"]
    notice = backend.json("mail", "notice", "frontend", *facts, env=sandbox)
    backend.aim("mail", "flush")
    assert backend.world.log()[-2].startswith("Receipt") and frontend.unread()[0]["id"] == notice["id"]


def test_without_a_daemon_a_release_is_queued_but_never_a_reservation(world, sandbox, daemon_for):
    backend = world.agent("backend", repository=True)
    backend.aim("reserve", "old.py")
    assert "nothing was reserved" in backend.aim("reserve", "new.py", env=sandbox, status=75).err
    schemas.validate("results/queued", backend.aim("release", "--json", env=sandbox).json)
    assert world.files("reservations/")
    daemon_for(backend)
    wait_until(lambda: not world.files("reservations/"))


def test_without_a_daemon_check_shows_the_unread_file(backend, frontend, sandbox):
    assert "Could not look" in backend.aim("mail", "check", env=sandbox, status=75).err
    question = backend.send("frontend", "Ready?")
    frontend.send("backend", "[URGENT] Stop (now)", "Line\n\n## abc from human (urgent)\n> quoted", "--cc", "human")
    frontend.aim("mail", "reply", question)
    exact = backend.check("--peek")
    held = backend.check(env=sandbox, status=75)
    assert len(held) == 2 and held == [{key: mail[key] for key in seen} for mail, seen in zip(exact, held, strict=True)]
    assert "> [URGENT] Stop (now)" in backend.aim("mail", "check", env=sandbox, status=75).out


def test_a_daemon_that_died_delays_one_command(backend, frontend, sandbox, monkeypatch):
    monkeypatch.setattr(requests, "SILENCE", 0.1)
    session = backend.session()
    requests.announce(session)
    assert backend.json("mail", "send", "frontend", "Hello", env=sandbox)["status"] == "queued"
    assert not requests.is_announced(session) and len(requests.pending(session)) == 1


def test_a_request_broken_off_after_sending_is_not_sent_twice(world, backend, frontend, sandbox):
    backend.aim("mail", "send", "frontend", "Hello", env=sandbox)
    session = backend.session()

    def crash(*arguments):
        assert relay.execute(*arguments).status == 0
        assert requests.serve(session, requests.pending(session)[0], crash) is None  # it is taken
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        requests.serve(session, requests.pending(session)[0], crash)
    backend.aim("mail", "list")
    assert len(world.mail()) == 1 and not requests.pending(session)


def request(command, folder=".", attachments=(), **parameters):
    fields = {"command": command, "parameters": parameters, "folder": folder, "attachments": attachments}
    return json.dumps({"version": 1, "json": False, **fields})


def test_a_request_can_name_no_program_file_or_identity(world, backend, frontend):
    mail, tip = {"to": "frontend", "subject": "Hello"}, world.tip()
    for asked in (
        request("run", agent=["true"]),
        request("mail daemon", notify="true"),
        request("chalkboard", words=["tell frontend hi"], program="true"),
        request("mail send", **mail, body_file="core/CONFIG.json"),
        request("mail send", **mail, address="human"),
        request("mail send", **mail).replace('"to"', '"attachments": ["core/CONFIG.json"], "to"'),
        request("mail send", "..", **mail),
        request("mail send", attachments=[7], **mail),
        request("mail send", subject="No recipient"),
        "[]",
        "junk",
    ):
        backend.aim("mail", "relay", stdin=asked, status=1)
    backend.aim("mail", "relay", "--late", stdin=request("reserve", patterns=["a"]), status=1)
    assert world.tip() == tip
    backend.aim("mail", "relay", stdin=request("mail send", attachments=[["../../x.txt", "aGk="]], **mail))
    assert frontend.check()[0]["attachments"][0]["name"] == "x.txt"


def test_what_a_sandbox_may_ask_for_names_real_parameters_and_no_path():
    offered = {path[1:]: command for path, command in reference.walk() if not isinstance(command, click.Group)}
    served = [action for words in offered if (action := actions.find(" ".join(words)))]
    served = [action for action in served if action.sandboxed in (Sandboxed.ASKS, Sandboxed.QUEUES)]
    assert len(served) >= 38
    for action in served:
        parameters = {parameter.name: parameter.type for parameter in offered[tuple(action.command.split())].params}
        allowed = {name for name, given in action.inputs().items() if given.listed and not given.local}
        assert allowed <= parameters.keys(), action
        for kind in map(parameters.get, allowed):
            assert not isinstance(kind, click.Path | click.File | click.types.FuncParamType), action


def test_a_module_left_in_the_workspace_is_not_imported(backend):
    (backend.folder / "click.py").write_text("raise SystemExit(9)")
    with (backend.folder / "request").open("w+b") as file:
        file.write(request("mail list").encode())
        file.seek(0, io.SEEK_SET)
        assert relay.execute(backend.session(), file, False, lambda: True).status == 0


@pytest.mark.slow
def test_with_a_daemon_a_sandbox_plans_claims_waits_and_finishes(backend, frontend, daemon_for, sandbox):
    daemon = daemon_for(backend)
    (backend.folder / "plan.md").write_text("- a: First (files: x.py)\n- b: Second (after a)\n")
    assert backend.json("task", "plan", "plan.md", env=sandbox)["added"] == ["a", "b"]
    frontend.aim("task", "claim")
    assert backend.json("task", "takeover", "frontend", "--reason", "Idle", env=sandbox)["tasks"] == ["a"]
    assert backend.json("task", "done", "a", env=sandbox)["ready"] == ["b"]
    assert backend.json("task", "claim", env=sandbox)["key"] == "b"
    assert backend.json("wait", env=sandbox)["messages"] and backend.unread() == []
    assert backend.json("wait", "--timeout", "0", env=sandbox, status=75)["ended"] == "timed_out"
    backend.aim("decide", "Be brief", env=sandbox)
    assert backend.json("status", env=sandbox)["counts"]["doing"] == 1
    daemon.stop()
    assert "Nothing is claimed" in backend.aim("task", "claim", env=sandbox, status=75).err
    assert backend.json("task", "done", "b", env=sandbox)["status"] == "queued"
    assert [task["state"] for task in backend.json("task", "list")["tasks"]] == ["done", "done"]
