"""Writing hub files with plain Git, as anyone who can push might."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from chalkboard.base import clock, ids
from chalkboard.diagnostics.audit import findings
from chalkboard.format import documents, message
from chalkboard.session import keystore, signing
from tests.support.world import git, here

IMITATION = "Join\n\nChalkboard-Operation: imitation"
needs_ssh_keygen = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
needs_age = pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")
needs_shell = pytest.mark.skipif(not (shutil.which("sh") and shutil.which("perl")), reason="sh or perl is missing")


def run_manual(start, folder, edit=("", ""), **variables):
    """Run the block of docs/reference/security.md that begins with `start`."""
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "security.md").read_text(encoding="utf-8")
    script = re.search(f"```sh\n({re.escape(start)}.*?)```", manual, re.DOTALL)[1].replace(*edit)
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=os.environ | variables, text=True)


def run(*command, data=b""):
    return subprocess.run([str(part) for part in command], input=data, capture_output=True, check=True).stdout


def key_of(agent, holder=None):
    with agent.active():
        return keystore.held(here(), holder or agent.team)[0]


def letter(sender, subject, key=None, to="frontend", **fields):
    header = {"id": ids.new_id(), "from": sender, "to": [to], "subject": subject, "date": clock.stamp()} | fields
    return {f"inbox/{to}/{header['id']}.md": signing.signed(message.serialize(header, "Do it.\n"), key)}


def document(path, fields, key=None):
    return {path: signing.signed(documents.dump(fields), key)}


def path_of(world, message_id, prefix="inbox/"):
    return next(path for path in world.mail(prefix) if message_id in path)


def trusts(agent):
    return {mail["subject"]: mail["trust"] for mail in agent.json("mail", "list", "--all")["messages"]}


def notes(agent):
    return {mail["subject"]: mail.get("trust_note") for mail in agent.json("mail", "list", "--all")["messages"]}


def audit(agent):
    hub = agent.session().hub
    hub.sync()
    return [finding.detail for finding in findings(agent.session()) if finding.status != "ok"]


def owners(agent):
    return agent.json("key", "list")["owners"]


def fork(world, name, *, empty=False):
    git(world.root, *(("init", "-q", "-b", "main") if empty else ("clone", "-q", world.hub)), name)
    return world.root / name


def commit(clone, files, message="By hand"):
    for name, text in files.items():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_bytes(text.encode())
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", message)


def merge(world, clone, *options, hub_first=False):
    """Pull and push. That puts the hub's tip second, unless the parents are then swapped."""
    git(clone, "pull", "-q", "--no-rebase", "--no-edit", "--allow-unrelated-histories", *options, world.hub, "main")
    swapped = ("commit-tree", "HEAD^{tree}", "-p", "HEAD^2", "-p", "HEAD^1", "-m", "Merge")
    git(clone, "push", "-q", world.hub, (git(clone, *swapped).strip() if hub_first else "HEAD") + ":refs/heads/main")


def card(team, key, **fields):
    return document(f"teams/{team}.yaml", {"team": team, "keys": [key.public], "revision": 1} | fields, key)


def newcomer(world, team, machine, invited=None):
    agent = world.agent(team, machine, init=False)
    shutil.rmtree(agent.folder / "core")
    return agent, agent.aim("init", "--team", team, *(("--invitation", invited) if invited else ("--hub", world.url)))
