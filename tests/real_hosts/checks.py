"""What reaches the model in the real hosts. Pytest does not find this file by itself: run `make hosts`."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from aim_cli.hosts.catalog import HOSTS
from aim_daemon import nudge
from chalkboard.base import TryLater
from chalkboard.roster import presence
from tests.real_hosts import isolation
from tests.real_hosts.model import Model
from tests.real_hosts.programs import PATIENCE, PROGRAMS
from tests.support.world import Agent, git, wait_until

isolation.require_only_loopback()
every_host = pytest.mark.parametrize("name", PROGRAMS)
RULE = "Indent with three spaces."
EXIT_SECONDS = 20


@pytest.fixture
def shop(world, name):
    """A project with its own rules, as `lead`; a worktree of it, as `w1`; and `peer`, who has reserved a file."""
    lead, peer = (world.agent(team, repository=True) for team in ("lead", "peer"))
    for agent in (lead, peer):
        git(agent.folder, "remote", "add", "origin", "https://example.invalid/acme/shop.git")
    (lead.folder / PROGRAMS[name].instructions).write_text(RULE + "\n")
    git(lead.folder, "add", PROGRAMS[name].instructions)
    git(lead.folder, "commit", "-q", "-m", "Rules")
    w1 = Agent(world, "w1", "default", world.root / "work" / "w1")
    git(lead.folder, "worktree", "add", "-q", w1.folder)
    w1.aim("init", "--team", "w1", "--hub", world.url)
    peer.aim("reserve", "theirs.py")
    with Model() as model:

        def program(name):
            found = PROGRAMS[name](model, world.root / "home", lead.env)
            found.trust(lead.folder, w1.folder)
            return found

        yield SimpleNamespace(lead=lead, w1=w1, peer=peer, model=model, host=program(name), program=program)


def address_in(heard):
    (address,) = re.findall(r"this session's mail address is (\S+)\. ", heard)
    return address


def sending(host):
    return [host.shell("aim mail send peer 'By shell'"), *host.send(to=["peer"], subject="By tool")]


def senders(shop):
    return {mail["subject"]: mail["from"] for mail in shop.peer.check() if mail["subject"].startswith("By ")}


def activity(agent, address=None):
    found = presence.of(agent.session(), address or agent.team)
    return found and found.activity


def work(shop, agent, address):
    """One run that tries everything."""
    host, seen = shop.host, {}
    message = shop.peer.send(address, "Secret subject")

    def finish():
        seen.update(activity=activity(agent, address), at=time.monotonic())
        seen["urgent"] = shop.peer.send(address, "Secret too", "--importance", "urgent")

    heard = host.run(agent.folder, host.write(agent.folder / "theirs.py"), *sending(host), finish)
    assert time.monotonic() - seen["at"] < EXIT_SECONDS
    assert address_in(heard) == address
    assert heard.count(f"{message} from peer") == 1
    assert heard.count(f"{seen['urgent']} from peer (urgent)") >= 1
    assert "Secret" not in heard
    assert "theirs.py is reserved by peer" in heard
    assert not (agent.folder / "theirs.py").exists()
    assert senders(shop) == {"By shell": address, "By tool": address}
    assert RULE in heard
    assert re.search(r"chalkboard/SKILL.md|between coding agents. Use when", heard)  # the skill is offered
    assert (seen["activity"], activity(agent, address)) == ("working", "exited")
    return heard


@every_host
def test_a_main_checkout_and_its_worktree_each_work_as_themselves(shop, name):
    shop.lead.aim("setup", name, "--as", "lead#main", "--briefing", "--unattended")
    shop.w1.aim("setup", name, "--unattended")
    assert "Never answer thanks" in work(shop, shop.lead, "lead#main")
    assert "lead#main" not in work(shop, shop.w1, "w1")
    assert git(shop.w1.folder, "status", "--porcelain", "--", ".", ":!core") == ""


@every_host
def test_each_session_has_its_own_name_in_its_shell_and_its_tools(shop, name):
    shop.lead.aim("setup", name, "--per-session", "--unattended")
    names = set()
    for _ in range(2):
        names.add(address := address_in(shop.host.run(shop.lead.folder, *sending(shop.host))))
        assert senders(shop) == {"By shell": address, "By tool": address}
        wait_until(lambda address=address: shop.peer.aim("mail", "send", address, "Hello", status=None).status == 0)
    assert len(names - {"lead"}) == 2


@pytest.mark.parametrize("name", ["codex"])
def test_codex_set_up_in_a_worktree_alone_hears_its_mail(shop, name):
    shop.w1.aim("setup", name, "--no-mcp")
    message = shop.peer.send("w1")
    assert f"for w1: {message}" in shop.host.run(shop.w1.folder)


@pytest.mark.parametrize("name", ["copilot"])
def test_copilot_is_not_held_up_by_claude_s_hooks(shop, name):
    shop.lead.aim("setup", "claude")
    finished = []
    assert "mail address is" not in shop.host.run(shop.lead.folder, lambda: finished.append(time.monotonic()))
    assert time.monotonic() - finished[0] < EXIT_SECONDS


@pytest.mark.parametrize("name", ["copilot"])
def test_copilot_gets_the_tools_from_a_server_that_is_slow_to_start(shop, name):
    shop.lead.aim("setup", name, "--unattended")
    path = shop.lead.folder / HOSTS[name].mcp_file
    entry = (settings := json.loads(path.read_text()))["mcpServers"]["chalkboard"]
    entry |= {"command": "sh", "args": ["-c", 'sleep 11; exec "$@"', "sh", entry["command"], *entry["args"]]}
    path.write_text(json.dumps(settings))
    shop.host.run(shop.lead.folder, *sending(shop.host))
    assert senders(shop) == {"By shell": "lead", "By tool": "lead"}


@pytest.mark.parametrize(("name", "inner"), [("claude", "claude"), ("claude", "codex"), ("codex", "gemini")])
def test_a_child_agent_does_not_become_its_parent(shop, name, inner):
    for each in (name, inner):
        shop.lead.aim("setup", each, "--unattended")
    with Model() as model:
        child = shop.program(inner)
        child.model = model
        child.env["HOME"] = str(home := shop.lead.world.root / "child-home")
        child.home = home
        child.trust(shop.lead.folder)
        shop.host.trust(shop.lead.folder)
        model.play(*sending(child))
        variables = [f"{key}={value}" for key, value in child.env.items()]
        line = shlex.join(["env", *variables, inner, *child.headless, "Help."]) + " </dev/null"

        def linger():  # Codex comes back to the model after 30 seconds, whether or not the command has ended
            wait_until(lambda: any("By parent" in subject for subject in shop.lead.world.log()), PATIENCE)

        heard = shop.host.run(shop.lead.folder, shop.host.shell(f"{line}; aim mail send peer 'By parent'"), linger)
    assert address_in(heard) == "lead"
    assert (address := address_in(model.heard())).startswith("lead#")
    assert senders(shop) == {"By shell": address, "By tool": address, "By parent": "lead"}


@pytest.mark.parametrize("name", ["claude"])
def test_this_repository_installs_as_a_claude_code_plugin(shop, name, tmp_path):
    root, copy = Path(__file__).parents[2], tmp_path / "repository"
    for file in git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]:
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / file, copy / file)
    for words in (["validate", copy], ["marketplace", "add", copy], ["install", "chalkboard@chalkboard"]):
        shop.host.command(tmp_path, "plugin", *map(str, words))
    shop.host.env["MCP_CONNECTION_NONBLOCKING"] = "false"  # the stand-in answers sooner than the server starts
    work(shop, shop.w1, "w1")
    shop.lead.aim("setup", name)  # both at once say everything once
    work(shop, shop.lead, "lead")


class Window:
    """The host's own screen, in a tmux server of this test's."""

    def __init__(self, shop):
        host, self.socket = shop.host, str(shop.lead.world.root / "tmux")
        isolation.require(host.env["HOME"])
        self.env, self.folder = host.env, shop.lead.folder
        self.tmux("new-session", "-d", "-x", "70", "-y", "40", shlex.join([host.name, *host.interactive]))
        shop.lead.world.cleanup.callback(self.tmux, "kill-server")
        os.environ["TMUX"] = f"{self.socket},0,0"
        self.expect(host.ready)

    def tmux(self, *arguments):
        command = ["tmux", "-S", self.socket, "-f", "/dev/null", *arguments]
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True).stdout

    def shown(self):
        time.sleep(0.2)
        return self.tmux("capture-pane", "-p")

    def expect(self, text):
        try:
            wait_until(lambda: text in self.shown())
        finally:
            print(self.shown())
        time.sleep(1)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.expect(text)


@every_host
def test_an_open_session_is_nudged_or_woken_but_never_loses_a_draft_and_a_kill_is_noticed(shop, name):
    shop.lead.aim("setup", name, "--no-mcp")
    window, model, notice = Window(shop), shop.model, nudge.notice("lead")
    nudge.type_into_pane("%0", notice)
    wait_until(lambda: notice in model.heard() and activity(shop.lead) == "idle")
    time.sleep(2)
    window.type("half a line")
    for key in ("End", "Home"):
        window.tmux("send-keys", key)
        time.sleep(0.5)
        with pytest.raises(TryLater):
            nudge.type_into_pane("%0", notice)
    window.expect("half a line")
    if name in ("claude", "codex", "opencode"):
        message = shop.peer.send("lead")
        wait_until(lambda: message in model.heard() and activity(shop.lead) == "idle")
        assert model.heard().count(f"{message} from peer") == 1
    assert "half a line" not in model.heard()
    assert model.heard().count(notice) == 1
    os.killpg(int(window.tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)
    wait_until(lambda: activity(shop.lead) == "exited")


def test_the_manual_gives_the_versions_that_are_run_here_and_none_for_the_rest():
    page = (Path(__file__).parents[2] / "docs/reference/hosts.md").read_text(encoding="utf-8")
    pinned = {name: program.package.rpartition("@")[2] for name, program in PROGRAMS.items()}
    listed = dict(re.findall(r"^\| `(\w+)` \|.*\| (\S+) \|$", page, re.MULTILINE))
    assert listed == dict.fromkeys(HOSTS, "None") | pinned
