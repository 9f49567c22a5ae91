import json
import os
import subprocess
import sys
import time

import pytest

from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.session import processes
from tests.hosts.session import Session
from tests.support.world import AIM, wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
HOST = """
import subprocess, sys
subprocess.run(["sh", "-c", '"$@"; true', "sh", *sys.argv[2:], "hook", "claude"], input=sys.argv[1].encode())
print("ready", flush=True)
sys.stdin.read()
"""


def activity(agent):
    return presence.of(agent.session(), agent.team).activity


def test_hooks_note_working_idle_and_exited(backend):
    session, seen = Session(backend), []
    for moment in ("start", "prompt", "tool", "stop"):
        session.hear(moment)
        seen.append(activity(backend))
    session.hear("edit", agent_id="a1")
    assert [*seen, activity(backend)] == ["idle", "working", "working", "idle", "idle"]
    session.hear("stop", hook_event_name="SessionEnd")
    assert activity(backend) == "exited"


@on_linux
@pytest.mark.slow
def test_a_killed_host_has_exited_since_it_was_last_seen_but_not_for_another_namespace(backend):
    event = json.dumps(Session(backend).fields("prompt"))
    host = backend.start(event, *AIM, program=[sys.executable, "-c", HOST], stdin=subprocess.PIPE)
    assert host.stdout.readline() == b"ready\n"
    assert activity(backend) == "working"
    look = "from chalkboard.session import processes as p; import sys; print(p.has_ended(sys.argv[1]))"
    sandbox = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", sys.executable, "-c", look]
    inside = subprocess.run([*sandbox, processes.find(host.pid).mark], capture_output=True)
    assert inside.stdout == b"None\n" or b"unshare" in inside.stderr
    host.kill()
    host.wait()
    found = presence.of(backend.session(), "backend")
    assert (found.activity, found.since) == ("exited", pytest.approx(time.time(), abs=60))


@on_linux
def test_a_reused_process_id_is_not_the_host_and_an_unseen_process_is_never_called_exited(backend):
    session, me = backend.session(), processes.find(os.getpid())
    presence.note(session, "run", Activity.WORKING, me._replace(started="1").mark)
    assert activity(backend) == "exited"
    presence.note(session, "run", Activity.WORKING, "another machine|||1|1")
    assert activity(backend) == "working"
    os.utime(presence.record_of(session, "run"), (0, 0))
    assert presence.of(session, "backend") is None


@on_linux
def test_run_notes_its_agent_from_start_to_exit(backend):
    agent = [sys.executable, "-c", "print('ready'); input()"]
    run = backend.start("run", "--quiet-for", "0.1", "--", *agent, stdin=subprocess.PIPE)
    run.stdout.readline()
    wait_until(lambda: (found := presence.of(backend.session(), "backend")) and found.activity == "idle")
    run.communicate(b"\n", timeout=60)
    assert activity(backend) == "exited"
