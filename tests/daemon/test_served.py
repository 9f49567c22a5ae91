"""A command that a daemon's worker runs behaves as one that runs by itself."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import aim_cli
from aim_cli import handover
from chalkboard import actions
from tests.support.serving import NOT_SERVED, ONLY_SERVED, workers_of
from tests.support.world import World, wait_until

if sys.platform == "win32":
    pytest.skip("commands do their own work on Windows", allow_module_level=True)

ALONE = {"AIM_NO_DAEMON": "1"}


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """One daemon for the whole file. It is someone else's, in another workspace, and has variables of its own."""
    with World(tmp_path_factory.mktemp("served")) as world:
        world.keeper = world.agent("keeper")
        world.daemon = world.keeper.daemon(env={"AIM_TEAM": "keeper", "AIM_REQUIRE_HUB": "1", "NO_COLOR": "1"})
        yield world


@pytest.fixture
def pair(office):
    suffix = len(list((office.root / "work").iterdir()))
    return office.agent(f"sender{suffix}"), office.agent(f"reader{suffix}")


def served(agent, *arguments, **options):
    return agent.run(*arguments, program=ONLY_SERVED, **options)


def test_every_listed_command_exists():
    for first, seconds in handover.COMMANDS.items():
        assert all(actions.find(f"{first} {second}".strip()) for second in seconds or [""])


def test_a_served_command_imports_next_to_nothing(office):
    def imported(*words):
        said = office.keeper.run(*words, program=[sys.executable, "-X", "importtime"]).err
        return {line.rpartition("|")[2].strip() for line in said.splitlines()}

    added = imported("-c", "import aim_cli; aim_cli.main()", "mail", "list") - imported("-c", "pass")
    assert "aim_cli.handover" in added and added <= {"aim_cli", "aim_cli.handover", "gc", "_socket"}


def test_identity_folder_and_body_are_the_callers(office, pair):
    sender, reader = pair
    (inner := sender.folder / "inner").mkdir()
    (inner / "body.md").write_text("From a file: é", encoding="utf-16")
    send = ("mail", "send", reader.team)
    served(sender, *send, "File", "--body-file", "body.md", cwd=inner)
    served(sender, *send, "Stdin", "--body-file", "-", "--no-ack", stdin="Piped: é".encode())
    served(sender, *send, "Device", "--body-file=/dev/stdin", "--importance", "low", stdin=b"By name")
    served(sender, *send, "Variable", env={"AIM_TEAM": "keeper"})
    served(sender, *send, "After")
    got = {mail["subject"]: (mail["from"], mail["body"].strip(), mail["trust"]) for mail in reader.check()}
    assert got == {
        "File": (sender.team, "From a file: é", "verified"),
        "Stdin": (sender.team, "Piped: é", "verified"),
        "Device": (sender.team, "By name", "verified"),
        "Variable": ("keeper", "", "verified"),
        "After": (sender.team, "", "verified"),
    }


def test_output_and_exit_codes_are_those_of_a_command_alone(office, pair):
    sender, reader = pair
    sent = sender.send(reader.team, "Grüße", "Body")
    for status, *words in (
        (0, "mail", "read", sent, "--peek"),
        (0, "mail", "send", "--help"),
        (1, "mail", "send", "keper", "Typo", "--json"),
        (1, "task", "claim"),
        (2, "mail", "list", "--limit", "many"),
        (75, "mail", "list", "--hub", str(office.root / "absent.git")),
    ):
        ours = served(reader, *words, status=status)
        alone = reader.run(*words, status=status, env=ALONE)
        assert [re.sub(r"synced .*", "", text) for text in ours[1:]] == [
            re.sub(r"synced .*", "", text) for text in alone[1:]
        ]
    missing = sender.run("mail", "send", reader.team, "Hi", "--body-file", "absent.md", status=1)
    assert "absent.md cannot be read" in missing.err


def test_text_left_on_stdin_is_noticed_and_not_taken(pair):
    sender, reader = pair
    read_end, write_end = os.pipe()
    os.write(write_end, b"Meant as the body")
    with open(read_end, "rb") as waiting, open(write_end, "wb"):
        command = sender.start("mail", "send", reader.team, "Hi", program=ONLY_SERVED, stdin=waiting)
        assert b"NOT in this message" in command.communicate(timeout=60)[1]
        assert waiting.read1() == b"Meant as the body"


def test_git_gets_the_callers_credentials_and_no_earlier_callers(world):
    server = world.serve()
    agent = world.agent("backend")
    agent.daemon()
    server.login = b"user:secret"
    helper = "!f() { echo username=user; echo password=$PASSWORD; }; f"
    git = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "credential.helper", "GIT_CONFIG_VALUE_0": helper}
    assert served(agent, "mail", "send", "human", "With", env=git | {"PASSWORD": "secret"}).out.startswith("sent")
    assert served(agent, "mail", "send", "human", "Without", env=git).out.startswith("queued")


def test_files_get_the_callers_umask(pair):
    sender, reader = pair
    for mask in (0o077, 0o002):
        sender.send(reader.team, f"Mask {mask}")
        served(reader, "mail", "check", umask=mask)
        assert stat.S_IMODE(reader.unread_file.stat().st_mode) == 0o666 & ~mask


def on_terminal(agent, *arguments, **options):
    import pty

    ours, theirs = pty.openpty()
    command = agent.start(*arguments, stdout=theirs, **options)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        shown = b""
        try:
            while more := screen.read(1 << 16):
                shown += more
        except OSError:  # how Linux ends a terminal
            pass
    return command.wait(60), shown


def test_a_terminal_gets_its_colours_and_a_person_is_not_served(pair):
    sender, reader = pair
    sender.send(reader.team, "Colour")
    colour = {"TERM": "xterm", "NO_COLOR": ""}
    status, shown = on_terminal(reader, "mail", "check", program=ONLY_SERVED, env=colour)
    assert status == 0 and b"\x1b[1;36m## " in shown and reader.unread() == []
    assert on_terminal(reader, "mail", "list", "--as", "human", program=ONLY_SERVED)[0] == NOT_SERVED
    assert on_terminal(reader, "mail", "list", "--as", "human")[0] == 0


def test_mail_that_the_caller_could_not_write_out_stays_unread(pair):
    sender, reader = pair
    sent = sender.send(reader.team, "Precious", "word " * 30_000)
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = reader.start("mail", "read", sent, stdout=write_end)
    os.close(write_end)
    assert b"Broken pipe" in command.communicate(timeout=60)[1] and command.returncode != 0
    stuck = reader.start("mail", "check", "--json", program=ONLY_SERVED)  # more than a pipe holds
    assert stuck.stdout.read(1) == b"{"
    stuck.kill()
    stuck.communicate(timeout=60)  # which ends once the worker has let go of the pipe
    assert [mail["id"] for mail in served(reader, "mail", "check", "--json").json["messages"]] == [sent]
    assert reader.unread() == []


def test_a_child_agent_is_known_by_the_callers_ancestors(office, pair):
    """Both sessions' variables reach the inner agent's commands, and only the processes say which is inner."""
    sender, reader = pair
    both = {"CLAUDE_CODE_SESSION_ID": "outer", "CODEX_THREAD_ID": "inner"}
    for session, agent in (("outer", sender), ("inner", reader)):
        office.keeper.aim("roster", "bind", agent.team, "--session", session)
    for host in ("claude", "codex"):
        (office.root / host).write_text("import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))")
    for hosts, expected in ((("claude", "codex"), reader), (("codex", "claude"), sender)):
        under = [word for host in hosts for word in (sys.executable, str(office.root / host))]
        listed = office.keeper.run("mail", "list", "--json", program=[*under, *ONLY_SERVED], env=both)
        assert listed.json["team"] == expected.team


def test_what_runs_a_program_or_waits_is_not_served(office):
    for words in (("reserve", "a", "--", "true"), ("mail", "send", "a", "b", "--wait=1m"), ("wait",), ("init",)):
        served(office.keeper, *words, status=NOT_SERVED)
    served(office.keeper, "who", env=ALONE, status=NOT_SERVED)


def test_another_version_does_its_own_work(office):
    other = office.root / "other-version"
    shutil.copytree(Path(aim_cli.__file__).parent, other / "aim_cli")
    served(office.keeper, "who", env={"PYTHONPATH": str(other)}, status=NOT_SERVED)
    assert "keeper" in office.keeper.run("who", env={"PYTHONPATH": str(other)}).out


def test_an_upgrade_gets_a_new_pool(world, backend):
    installed = shutil.copytree(Path(aim_cli.__file__).parent, world.root / "installed" / "aim_cli")
    this = {"PYTHONPATH": str(installed.parent)}
    backend.start("mail", "daemon", env=this)

    def says():
        return backend.run("mail", "send", "a", "b", "-", program=ONLY_SERVED, env=this, status=None).err

    wait_until(lambda: "To read the body" in says())
    (installed / "posting.py").write_text((installed / "posting.py").read_text().replace("To read the body", "Anew"))
    wait_until(lambda: "Anew" in says())


def test_without_a_daemon_a_command_imports_nothing_for_one(world, backend):
    backend.daemon()
    backend.aim("mail", "daemon", "stop")
    asked = ("-m", "aim_cli", "mail", "send", "human", "Hi", "--body-file", "-")
    imported = backend.run(*asked, program=[sys.executable, "-X", "importtime"]).err
    assert "chalkboard.mail.sending" in imported and not re.search("handover|lingering|_socket", imported)


def test_a_worker_holds_nothing_of_earlier_commands_but_an_index(office):
    def held():
        served(office.keeper, "mail", "check")
        wait_until(lambda: all(each.num_threads() == 1 for each in workers_of(office.daemon)))
        return [(each.num_fds(), each.cwd()) for each in workers_of(office.daemon)]

    for _ in range(8):  # three streams, its channel, and the index's three files
        wait_until(lambda: all(count <= 7 and folder == "/" for count, folder in held()), seconds=20)


@pytest.mark.parametrize("damage", ["deleted", "overwritten", "state wiped"])
def test_a_worker_outlives_its_index(world, backend, frontend, damage):
    backend.daemon()
    served(frontend, "mail", "send", "backend", "Before")
    hub = frontend.session().hub
    with hub.locked():
        if damage == "overwritten":
            for path in hub.folder.glob("index-*.sqlite*"):
                with path.open("r+b") as file:
                    file.write(b"\xff" * path.stat().st_size)
        else:
            hub.index.path.unlink() if damage == "deleted" else hub.folder.rename(world.root / "wiped")
    served(frontend, "mail", "send", "backend", "After")
    shown = served(backend, "mail", "check", "--json").json["messages"]
    assert [mail["subject"] for mail in shown] == ["Before", "After"]


# Says whether a worker greets it, having become the user and group that it is given, unless that is 0.
_KNOCK = """import os, socket, sys
from aim_cli import handover
os.chdir(os.path.dirname(sys.argv[1]))
if user := int(sys.argv[2]):
    os.setgid(user), os.setuid(user)
connection = socket.socket(socket.AF_UNIX)
try:
    connection.connect(os.path.basename(sys.argv[1]))
    print(handover.hear(connection) and "greeted")
except (EOFError, OSError) as error:
    print(type(error).__name__)"""


def test_only_the_same_user_may_ask(office):
    address = Path(f"{handover.place(str(office.keeper.state))}.sock")

    def knock(user):
        return subprocess.check_output([sys.executable, "-c", _KNOCK, address, str(user)], text=True).strip()

    assert knock(0) == "greeted" and stat.S_IMODE(address.parent.stat().st_mode) == 0o700
    if os.geteuid():  # only root can become another user
        return
    assert knock(65534) == "PermissionError"
    try:
        address.parent.chmod(0o755)
        address.chmod(0o777)
        assert (knock(0), knock(65534)) == ("greeted", "EOFError")
        served(office.keeper, "who", status=NOT_SERVED)  # nor are variables given to whoever might listen there
    finally:
        address.parent.chmod(0o700)


@pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's prctl")
def test_a_confined_process_is_not_served(office):
    """Every Landlock or seccomp sandbox starts by giving up new privileges."""
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    served(office.keeper, "who", preexec_fn=lambda: prctl(38, 1, 0, 0, 0), status=NOT_SERVED)
    assert json.loads(served(office.keeper, "who", "--json").out)
