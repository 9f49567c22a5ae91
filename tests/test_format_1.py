"""A hub, an outbox and a config as format 1 stored them. Every later version must open them: never regenerate them."""

import shutil
from pathlib import Path

from chalkboard.rules import leases
from tests.support.world import git

SAMPLE = Path(__file__).parent / "fixtures" / "format-1"


def test_a_stored_hub_outbox_and_config_open_whole(world):
    git(world.hub, "fast-import", "--quiet", input=(SAMPLE / "hub.fast-import").read_bytes())
    frontend, backend = world.agent("frontend", init=False), world.agent("backend", "other", init=False)
    shutil.copy(SAMPLE / "CONFIG.json", frontend.folder / "core")
    shutil.copytree(SAMPLE / "outbox", frontend.session().hub.outbox.queue)
    assert frontend.json("mail", "flush") == {"delivered": 5, "queued": 0, "returned": 0}

    mail = {item["subject"]: item for item in backend.json("mail", "list", "--all")["messages"]}
    assert {subject: (item["state"], item["trust"]) for subject, item in mail.items()} == {
        "Acknowledged": ("read", "verified"),
        "Answered": ("read", "verified"),
        "Raised": ("unread", "verified"),
        "By hand": ("unread", "unsigned"),
        "In overflow": ("unread", "verified"),
        "Queued": ("unread", "verified"),
        "Queued with a key": ("unread", "verified"),
    }
    assert mail["Raised"]["importance"] == "high"
    assert (mail["By hand"]["id"], len(world.mail("withdrawn/"))) == ("6caubsy2n2z7", 2)
    assert [item["body"] for item in backend.json("mail", "thread", "bd-1")["messages"]] == ["", "The answer."]
    first = mail["Acknowledged"]["id"]
    (standing,) = frontend.json("mail", "status", first)["recipients"]
    assert (standing["state"], standing["note"]) == ("acknowledged", "On it")
    assert backend.json("mail", "list", "--awaiting")["messages"] == []
    backend.aim("mail", "save", first, "--into", frontend.folder)
    assert (frontend.folder / "notes.txt").read_bytes() == b"Attached text.\n"

    keyed = ("--attach", "notes.txt", "--idempotency-key", "job-1")
    assert frontend.send("backend", "Acknowledged", "First body.", *keyed) == first
    assert frontend.json("mail", "send", "api", "By alias")["to"] == ["backend"]
    (lease,) = leases.recorded(frontend.session().index)
    assert (lease.holder, lease.pattern, lease.project) == ("backend", "src/**", "sample")
