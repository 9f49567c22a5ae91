"""The daemon's --start."""

import json
import sys
import time
from unittest import mock

from aim_daemon import starter
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from tests.support.world import shell_line, wait_until


def noting(what="'started'", then=""):
    """A command that adds a line to `starts`."""
    code = f"import json, os, time; print({what}, file=open('starts', 'a'), flush=True); {then}"
    return shell_line(sys.executable, "-S", "-c", code)


def starting(agent, command):
    session = agent.session()
    (session.hub.folder / "daemons").mkdir(exist_ok=True)
    return starter.Starter(session, command)


def starts(agent):
    noted = agent.folder / "starts"
    return noted.read_text().splitlines() if noted.exists() else []


def later(seconds, than=None):
    return mock.patch.object(starter, "time", mock.Mock(time=lambda: (than or time.time()) + seconds))


def test_the_daemon_starts_the_agent_as_itself_with_no_senders_words(backend, frontend, daemon_for):
    daemon_for(backend, start=noting("json.dumps(dict(os.environ))"))
    frontend.send("backend", "No hurry", "--quiet")
    sent = frontend.send("backend", "Zanzibar")
    (variables,) = map(json.loads, wait_until(lambda: starts(backend)))
    assert [variables[name] for name in ("AIM_TEAM", "AIM_WORK_FROM", "AIM_WORK_IDS")] == ["backend", "frontend", sent]
    assert "Zanzibar" not in str(variables)


def test_work_starts_it_once_and_only_when_it_is_not_running(backend, frontend):
    one = starting(backend, noting())
    presence.note(one.session, "run", Activity.IDLE)
    frontend.send("backend")
    assert one.look() and not one.output.exists()
    presence.note(one.session, "run", Activity.EXITED)
    wait_until(lambda: not one.look())
    with later(10_000):
        assert not starting(backend, noting("'restarted'")).look()
    assert starts(backend) == ["started"]


def test_no_daemon_starts_it_again_while_the_command_runs(backend, frontend):
    command = noting(then="any(os.path.exists('leave') or time.sleep(0.05) for _ in range(1200))")
    first, second = starting(backend, command), starting(backend, command)
    frontend.send("backend", "First")
    first.look()
    frontend.send("backend", "Second")
    with later(10_000):
        assert first.look() and second.look()
        assert wait_until(lambda: starts(backend)) == ["started"]
        (backend.folder / "leave").touch()
        wait_until(lambda: not first.look())
    assert starts(backend) == ["started"] * 2


def test_a_command_that_fails_is_run_ever_more_rarely(backend, frontend, caplog):
    one, began = starting(backend, noting(then="os._exit(3)")), time.time()
    for tries, (too_soon, at) in enumerate([(None, 0), (50, 70), (180, 200)], 1):
        frontend.send("backend", f"Shard {tries}")
        if too_soon:
            with later(too_soon, began):
                assert one.look() and not one._child
        with later(at, began):
            wait_until(lambda: not one.look())
        assert len(starts(backend)) == tries
    assert "status 3" in caplog.text
