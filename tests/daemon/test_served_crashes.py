"""Real daemons, workers and commands, killed or frozen at every step of a served command."""

import itertools
import json
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from aim_cli import handover
from tests.support import crashing
from tests.support.serving import NOT_SERVED, ONLY_SERVED, freeze, is_alive, pool_of, workers_of
from tests.support.world import git, wait_until

if sys.platform == "win32":
    pytest.skip("commands do their own work on Windows", allow_module_level=True)

IMPATIENT = [
    sys.executable,
    "-c",
    "from aim_cli import handover, main; handover.GREETING_SECONDS = 0.3; handover.SILENCE_SECONDS = 2; main()",
]


def fragile_daemon(agent):
    """Its own loop is stopped, so that the worker takes every step."""
    daemon = agent.daemon(env={"PYTHONPATH": str(Path(__file__).with_name("in_workers"))})
    freeze(daemon, agent)
    return daemon


def kills(world, more_than):
    """A name and variables for each run, until one outlives its step."""
    for step in itertools.count(1):
        witness = world.root / f"killed-{step}"
        yield f"step{step}", {"FATAL_STEP": f"{step} SIGKILL {witness}"}
        if not witness.exists():
            assert step > more_than
            return


def named(world, word):
    return [path for path in world.mail() if f"_{word}_" in path]


@pytest.mark.parametrize("options", [[], ["--require-hub"]])
def test_a_send_whose_worker_is_killed_at_any_step_is_sent_once(world, backend, frontend, options):
    fragile_daemon(frontend)
    for step, fatal in kills(world, more_than=12):
        asked = ("mail", "send", "backend", step, "--body-file", "-", "--json", *options)
        sent = frontend.run(*asked, stdin=f"From stdin at {step}".encode(), env=fatal).json
        (path,) = named(world, step)
        assert (sent["status"], sent["to"]) == ("sent", ["backend"]) and sent["id"] in path
        assert f"From stdin at {step}" in world.read(path)
    assert not frontend.session().hub.outbox.names()
    git(world.hub, "fsck", "--strict")


def test_a_reply_whose_worker_is_killed_at_any_step_is_sent_once(world, backend, frontend):
    fragile_daemon(backend)
    for step, fatal in kills(world, more_than=12):
        asked = frontend.send("backend", step)
        answer = backend.run("mail", "reply", asked, "Done", "--json", env=fatal).json
        assert (
            answer["status"] == "sent"
            and len([path for path in world.mail("inbox/frontend") if f"{step}_" in path]) == 1
        )
        assert backend.unread() == []


def test_a_receipt_by_subject_whose_worker_is_killed_at_any_step_settles_one_message(world, backend, frontend):
    frontend.send("backend", "Status", "A spare")
    fragile_daemon(backend)
    for step, fatal in kills(world, more_than=12):
        frontend.send("backend", "Status", step)
        backend.run("mail", "send", "frontend", "Receipt: Status", env=fatal)
        assert len(backend.unread()) == 1 and world.log()[-1].startswith("Receipt")


def test_a_check_whose_worker_is_killed_at_any_step_shows_the_mail_once(world, backend, frontend):
    fragile_daemon(backend)
    for step, fatal in kills(world, more_than=10):
        sent = frontend.send("backend", step, "--no-ack")
        shown = backend.run("mail", "check", "--json", env=fatal).json["messages"]
        assert [mail["id"] for mail in shown] == [sent] and backend.unread() == []


def test_a_claim_whose_worker_is_killed_at_any_step_takes_one_task(world, backend, frontend):
    (frontend.folder / "plan.md").write_text("".join(f"- t{number}: Task {number}\n" for number in range(60)))
    frontend.aim("task", "plan", "plan.md")
    fragile_daemon(backend)
    claimed = set()
    for _, fatal in kills(world, more_than=12):
        claimed.add(key := backend.run("task", "claim", "--json", env=fatal).json["key"])
        held = {task["key"] for task in backend.json("task", "list")["tasks"] if task["state"] == "doing"}
        assert held == claimed, key


def test_a_release_whose_worker_is_killed_at_any_step_succeeds(world):
    backend = world.agent("backend", repository=True)
    fragile_daemon(backend)
    for step, fatal in kills(world, more_than=8):
        backend.aim("reserve", step)
        backend.run("release", step, env=fatal)
        assert backend.json("reservations")["leases"] == []


def held_push(world):
    """Has the hub hold the next push. Gives a function that waits for that, and one that lets it go on."""
    pushing, go_on = world.root / "pushing", world.root / "go-on"
    hook = world.hook("pre-receive", f"touch '{pushing}'; for i in $(seq 999); do [ -e '{go_on}' ] || sleep 0.05; done")
    world.cleanup.callback(go_on.touch)
    return lambda: (wait_until(pushing.exists), hook.unlink()), go_on.touch


@pytest.mark.parametrize("victims", ["daemon", "everything"])
def test_killing_the_daemon_in_the_middle_of_a_push_loses_and_doubles_nothing(world, backend, frontend, victims):
    daemon, (reached, go_on) = frontend.daemon(), held_push(world)
    sender = frontend.start("mail", "send", "backend", "survivor")
    reached()
    below = psutil.Process(daemon.pid).children(recursive=True)
    assert workers_of(daemon) and not psutil.Process(sender.pid).children()
    crashing.kill(daemon)
    for process in below if victims == "everything" else ():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    go_on()
    assert sender.communicate(timeout=60)[0].startswith(b"sent") and sender.returncode == 0
    wait_until(lambda: not any(map(is_alive, below)))
    frontend.run("mail", "list", program=ONLY_SERVED, status=NOT_SERVED)
    frontend.run("mail", "send", "backend", "next")
    assert [mail["subject"] for mail in backend.check()] == ["survivor", "next"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_lease_counts_only_while_its_command_waits(world, how):
    backend = world.agent("backend", repository=True)
    daemon, (reached, go_on) = fragile_daemon(backend), held_push(world)
    command = backend.start("reserve", "a.py", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    reached()
    (worker,) = workers_of(daemon)
    command.send_signal(how)
    assert command.wait(60) == (handover.INTERRUPTED if how == signal.SIGINT else -how)
    wait_until(lambda: not is_alive(worker))
    go_on()
    if how == signal.SIGKILL:  # an interrupted command stops its Git
        wait_until(lambda: world.files("reservations/"))
    assert backend.json("reservations")["leases"] == []


def test_a_frozen_worker_is_ended_and_its_send_finished(world, backend, frontend):
    daemon, witness = fragile_daemon(frontend), world.root / "frozen"
    fatal = {"FATAL_STEP": f"7 SIGSTOP {witness}"}
    assert frontend.run("mail", "send", "backend", "once", env=fatal, program=IMPATIENT).out.startswith("sent")
    assert witness.exists() and len(world.mail()) == 1
    wait_until(lambda: not workers_of(daemon))


def test_a_frozen_pool_delays_one_command_and_never_runs_it(world, backend, frontend):
    pool = pool_of(frontend.daemon())
    pool.suspend()
    try:
        frontend.run("mail", "send", "backend", "once", program=IMPATIENT)
        assert not frontend.daemon_status()["serving"]
    finally:
        pool.resume()
    wait_until(lambda: frontend.daemon_status()["serving"])
    frontend.run("mail", "send", "backend", "later", program=ONLY_SERVED)
    assert [mail["subject"] for mail in backend.check()] == ["once", "later"]


def test_daemons_share_a_pool_and_replace_one_that_has_gone(backend, frontend):
    first, second = backend.daemon(), frontend.daemon()
    pool = pool_of(first)
    frontend.run("who", program=ONLY_SERVED)
    assert workers_of(first) and not pool_of(second)
    for victim in (first, None):
        (victim or pool).kill()
        wait_until(lambda pool=pool: not is_alive(pool))
        wait_until(lambda: backend.run("who", program=ONLY_SERVED, status=None).status == 0)
        pool = pool_of(second)
    frontend.aim("mail", "daemon", "stop")
    wait_until(lambda: not is_alive(pool))


def test_a_sandbox_is_served_by_a_worker_and_survives_its_death(world, backend, frontend, sandbox):
    daemon = backend.daemon()
    backend.send("frontend", "first", env=sandbox)
    (worker,) = workers_of(daemon)
    reached, go_on = held_push(world)
    sender = backend.start("mail", "send", "frontend", "second", "--json", env=sandbox)
    reached()
    assert not any("relay" in each.cmdline() for each in psutil.Process(daemon.pid).children())
    for each in workers_of(daemon):
        each.kill()
    go_on()
    assert json.loads(sender.communicate(timeout=60)[0])["status"] == "sent" and not is_alive(worker)
    assert [mail["subject"] for mail in frontend.check()] == ["first", "second"]
