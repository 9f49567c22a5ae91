import logging
import os
import plistlib
import shutil
import subprocess
import sys
import tempfile
import time
from xml.etree import ElementTree

import pytest

from aim_daemon import announcer, mail_daemon, service
from aim_daemon.control import DaemonControl
from chalkboard.base.errors import TryLater
from chalkboard.delivery import watcher
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from tests.support.serving import NOT_SERVED, ONLY_SERVED
from tests.support.world import wait_until

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM, and keeps a folder in use")


def holds(agent, text):
    return agent.unread_file.exists() and text in agent.unread_file.read_text(encoding="utf-8")


def test_mail_on_a_local_hub_shows_without_a_poll_and_stays_unread(world, backend, daemon_for):
    far = world.agent("far", "elsewhere")
    daemon_for(backend, interval=600)
    sent = [far.send("backend", subject) for subject in ("Schema", "Cache", "Deploy", "Docs")]
    wait_until(lambda: all(holds(backend, message_id) for message_id in sent))
    backend.run("hook", "claude", stdin=b'{"hook_event_name": "UserPromptSubmit", "session_id": "s"}')
    assert [mail["id"] for mail in backend.unread()] == sent
    assert not [path for path in world.mail() if "archive" in path]


def test_idle_polls_commit_nothing_and_rewrite_nothing(world, backend, daemon_for):
    daemon = daemon_for(backend, interval=0.001)
    tip, before, syncs = world.tip(), backend.unread_file.stat(), daemon.watcher.syncs
    wait_until(lambda: daemon.watcher.syncs > syncs + 100)
    after = backend.unread_file.stat()
    assert (world.tip(), after.st_ino, after.st_mtime_ns) == (tip, before.st_ino, before.st_mtime_ns)


def test_an_outage_is_logged_once_and_the_queue_goes_out_after_it(world, daemon_for):
    server = world.serve()
    backend, frontend = world.agent("backend"), world.agent("frontend", "elsewhere")
    daemon = daemon_for(backend, interval=0.05)
    server.status = 503
    queued = backend.json("mail", "send", "frontend", "During the outage")
    assert queued["status"] == "queued"
    wait_until(lambda: backend.json("mail", "daemon", "status")["problems"])
    syncs = daemon.watcher.syncs
    wait_until(lambda: daemon.watcher.syncs > syncs + 1)
    server.status = None
    wait_until(lambda: world.mail() and not backend.json("mail", "daemon", "status")["problems"])
    assert [mail["id"] for mail in frontend.unread()] == [queued["id"]]
    said = [line.partition("Z hub: ")[2] for line in daemon.post.log.read_text().splitlines() if "Z hub: " in line]
    assert len(said) == len(set(said)) and "503" in said[0] and said[-1] == "working again."


def test_backoff_grows_to_a_cap():
    assert watcher.backoff(1, 60) <= 4 < watcher.backoff(4, 60)
    assert 200 < watcher.backoff(10_000, 600) <= 300
    assert watcher.backoff(10_000, 0.1) <= 5


def test_followers_on_one_machine_share_a_fetch(world):
    server = world.serve()
    first, second = (watcher.Watcher(world.agent(team).session().hub, 600) for team in ("backend", "frontend"))
    os.utime(first.hub.folder / "synced", (time.time() - 601,) * 2)
    before = server.connections
    first.step()
    fetched = server.connections
    second.step()
    assert before < fetched == server.connections


@pytest.mark.parametrize("raised", [False, True])
def test_a_wait_asked_for_by_the_hub_client_is_kept_to_without_backing_off(world, backend, monkeypatch, raised):
    office = backend.session()
    with world.offline():
        sending.send(office, Draft("human", "Later"))
    delay = TryLater("Not yet.", details={"retry_after": 0.75})

    def sync(max_age, fold):
        assert fold
        if raised:
            raise delay
        return delay

    monkeypatch.setattr(office.hub, "sync", sync)
    keeper = watcher.Watcher(office.hub, 600)
    for _ in range(5):
        keeper.expect_news()
        keeper.step()
    assert keeper.due_in() <= 0.75
    assert keeper.offline is (delay if raised else None)


def test_mail_held_by_the_push_budget_is_delivered_by_the_daemon(world, backend, frontend, daemon_for):
    backend.aim("hub", "policy", "push_budget", "30")
    daemon_for(backend)
    statuses = []
    while "queued" not in statuses:
        statuses.append(backend.json("mail", "send", "frontend", f"Part {len(statuses)}")["status"])
        assert len(statuses) < 20
    wait_until(lambda: len(world.mail()) == len(statuses))


def test_of_five_daemons_one_runs_and_it_ends_with_its_workspace(backend):
    daemons = [backend.start("mail", "daemon", "--interval", "0.5s") for _ in range(5)]
    wait_until(lambda: sum(daemon.poll() is None for daemon in daemons) == 1 and holds(backend, "No unread"))
    (survivor,) = [daemon for daemon in daemons if daemon.poll() is None]
    for daemon in set(daemons) - {survivor}:
        assert daemon.returncode == 1 and b"already running" in daemon.stderr.read()
    assert backend.json("mail", "daemon", "status")["pid"] == survivor.pid
    gone = backend.folder / "core" if sys.platform == "win32" else backend.folder  # Windows keeps a current folder
    shutil.rmtree(gone)
    assert survivor.wait(60) == 0
    assert not gone.exists()


def test_start_status_and_stop(world, backend):
    world.cleanup.callback(DaemonControl(backend.session()).stop)
    assert not backend.json("mail", "daemon", "status", status=1)["running"]
    started = backend.run("mail", "daemon", "start", "--interval", "0.5", "--json").json
    assert started["changed"] and started["interval_seconds"] == 30
    again = backend.json("mail", "daemon", "start")
    assert not again["changed"] and again["pid"] == started["pid"]
    backend.json("mail", "daemon", "status", "--as", "backend#other", status=1)
    assert backend.json("mail", "daemon", "stop")["changed"]
    assert not backend.json("mail", "daemon", "stop")["changed"]
    backend.aim("mail", "daemon", "status", status=1)


def test_a_command_beside_a_daemon_is_served_or_on_windows_does_its_own_work(backend, frontend):
    can_serve = sys.platform != "win32"
    backend.daemon()
    backend.run("mail", "list", program=ONLY_SERVED, status=0 if can_serve else NOT_SERVED)
    sent = backend.run("mail", "send", "frontend", "Either way", "--json")
    assert (sent.json["status"], sent.err) == ("sent", "")
    assert [mail["id"] for mail in frontend.check()] == [sent.json["id"]]
    status = backend.daemon_status()
    assert (bool(status["serving"]), status["problems"]) == (can_serve, [])


def test_a_start_that_fails_says_why(backend):
    assert "not a NATS URL" in backend.aim("mail", "daemon", "start", "--doorbell", "http://x/y", status=1).err
    assert "zero" in backend.aim("mail", "daemon", "--interval", "0", status=1).err
    assert "not a duration" in backend.aim("mail", "daemon", "--interval", "soon", status=1).err


@pytest.mark.parametrize("way", ["command", pytest.param("signal", marks=posix_only)])
def test_a_daemon_stops_while_the_hub_hangs(world, way):
    server = world.serve()
    backend = world.agent("backend")
    server.hang, before = True, server.connections
    daemon = backend.start("mail", "daemon", env={"AIM_TIMEOUT": "10m"})
    wait_until(lambda: server.connections > before)
    daemon.terminate() if way == "signal" else backend.aim("mail", "daemon", "stop")
    assert daemon.wait(30) == 0


@posix_only
def test_a_wiped_state_folder_is_made_again(world, backend, daemon_for, monkeypatch):
    monkeypatch.setattr(mail_daemon, "_GRACE", 0.2)
    far = world.agent("far", "elsewhere")
    daemon = daemon_for(backend)
    backend.state.rename(world.root / "wiped")
    sent = far.send("backend")
    wait_until(lambda: holds(backend, sent) and "pid" in daemon.post.status())


def test_the_log_rotates(backend, daemon_for, monkeypatch):
    monkeypatch.setattr(mail_daemon, "LOG_BYTES", 500)
    daemon = daemon_for(backend)
    for _ in range(100):
        logging.getLogger("aim_daemon").info("A line \x1b[2J to fill the log.")
    daemon.stop()
    logs = list(daemon.post.folder.glob("*.log*"))
    assert len(logs) == 3 and all(len(log.read_bytes()) < 600 and b"\x1b" not in log.read_bytes() for log in logs)


def test_notify_runs_once_for_each_message_but_not_for_quiet_mail(world, backend, frontend, daemon_for, monkeypatch):
    monkeypatch.setattr(announcer, "BETWEEN_NUDGES", 0)
    heard = world.root / "heard"
    heard.touch()
    facts = "%AIM_MAIL_FROM% %AIM_MAIL_IDS%" if sys.platform == "win32" else "$AIM_MAIL_FROM $AIM_MAIL_IDS"
    notify = f'echo {facts}>> "{heard}"'
    daemon = daemon_for(backend, notify=notify)
    frontend.send("backend", "Only news", "--quiet")
    first = frontend.send("backend", "Act")
    wait_until(lambda: daemon.post.told.exists() and first in daemon.post.told.read_text())
    daemon.stop()
    daemon_for(backend, notify=notify)
    second = frontend.send("backend", "Act again")
    wait_until(lambda: second in heard.read_text())
    assert heard.read_text().splitlines() == [f"frontend {first}", f"frontend {second}"]


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_the_daemon_types_the_notice_into_tmux(world, backend, frontend):
    typed = world.root / "typed"
    with tempfile.TemporaryDirectory() as sockets:  # a socket's path must be short
        own = {"TMUX_TMPDIR": sockets}
        subprocess.run(["tmux", "-f", os.devnull, "new", "-ds", "agent", f"cat > '{typed}'"], env=os.environ | own)
        try:
            backend.start("mail", "daemon", "--tmux", "agent", env=own)
            frontend.send("backend", "Words of the sender")
            notice = wait_until(lambda: typed.exists() and typed.read_text())
        finally:
            subprocess.run(["tmux", "kill-session", "-t", "agent"], env=os.environ | own)
    assert "new mail" in notice and "Words" not in notice


def test_nudges_are_gathered_unless_urgent_and_a_busy_pane_is_tried_again(world, backend, frontend, monkeypatch):
    typed = []

    def type_into_pane(pane, address):
        typed.append(pane)
        if len(typed) == 1:
            raise TryLater("A dialog is open.")

    monkeypatch.setattr(announcer.nudge, "type_into_pane", type_into_pane)
    monkeypatch.setattr(announcer, "BUSY_PANE_SECONDS", 0)
    monkeypatch.setattr(announcer, "BETWEEN_NUDGES", 600)
    herald = announcer.Announcer(backend.session(), world.root / "told", "%1", None)
    frontend.send("backend", "One")
    assert herald.announce() and not herald.announce() and len(typed) == 2
    frontend.send("backend", "Two")
    assert herald.announce() and len(typed) == 2
    frontend.send("backend", "[URGENT] Three")
    assert not herald.announce() and len(typed) == 3


NOTIFY = 'echo "100% of $AIM_MAIL_COUNT" > <x> & é'


def test_service_entries_keep_their_arguments(backend):
    def printed(manager):
        return backend.json("mail", "daemon", "service", "--manager", manager, "--notify", NOTIFY)["text"]

    job = plistlib.loads(printed("launchd").encode())
    assert {f"--notify={NOTIFY}", "--as=backend"} < set(job["ProgramArguments"])
    assert job["WorkingDirectory"] == str(backend.folder)
    arguments = ElementTree.fromstring(printed("task-scheduler")).find(".//{*}Arguments").text
    assert subprocess.list2cmdline([f"--notify={NOTIFY}"]) in arguments
    assert r'"--notify=echo \"100%% of $$AIM_MAIL_COUNT\" > <x> & é"' in printed("systemd")


def test_a_service_entry_holds_no_doorbell_credential(backend):
    result = backend.aim("mail", "daemon", "service", "--doorbell", "nats://me:hunter2@127.0.0.1:1")
    assert "hunter2" not in result.out + result.err and "settings.json" in result.err


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "mail.service"
    unit.write_text(service.entry("systemd", "a+b", [sys.executable, NOTIFY], tmp_path, {"A": "b c%"}).text + "\n")
    checked = subprocess.run(["systemd-analyze", "verify", str(unit)], capture_output=True, text=True)
    assert checked.returncode == 0 and "mail.service" not in checked.stderr


def test_a_log_on_a_full_disk_prints_no_traceback(backend, daemon_for, capsys, monkeypatch):
    def full(handler):
        raise OSError("No space left on device")

    monkeypatch.setattr(logging, "raiseExceptions", True)
    daemon_for(backend)
    with monkeypatch.context() as patch:
        patch.setattr(mail_daemon.RotatingFileHandler, "flush", full)
        mail_daemon.log.warning("Anything.")
    assert "Traceback" not in capsys.readouterr().err
