"""What a release queued from a sandbox is carried out today.

A request stores its options under names that no user sees, so each option is given at least once.
"""

import os
import shlex

import pytest

from tests.support.release import join


@pytest.fixture
def backend(world, release):
    return join(world, release, "backend")


@pytest.fixture
def frontend(world, release):
    return join(world, release, "frontend", "other")


@pytest.fixture
def carry_out(world, release, backend):
    """Queues command lines under the release, with a state folder that nobody can write, and flushes today."""
    (world.root / "a-file").touch()
    sandbox = {"AIM_STATE_DIR": str(world.root / "a-file" / "state")}

    def run(*lines):
        for line in lines:
            answer = release(backend).json(*shlex.split(line), env=sandbox, status=None)
            assert answer.get("status") == "queued", (line, answer)
        flushed = backend.aim("mail", "flush")
        left = [path for path in (backend.folder / "continuity" / "outbox").rglob("*") if path.is_file()]
        assert [path.name for path in left if path.name != "README.md"] == [], flushed.err

    return run


def test_queued_mail_is_sent_with_all_its_options(release, backend, frontend, carry_out):
    question, replaced = release(frontend).send("backend"), release(backend).send("frontend", "Replaced")
    (backend.folder / "notes.txt").write_text("Notes")
    common = "-e --importance low --quiet --expires 2h --attach notes.txt --allow-secret"
    carry_out(
        rf"mail send frontend Sent 'a\nb' {common} --cc docs --bcc human --create --no-ack --thread bd-1"
        f" --supersedes {replaced} --idempotency-key one --wait 1",
        rf"mail reply {question} 'a\nb' {common} --cc backend --bcc backend --all --ack --seal --subject Replied",
        f"mail reply {question} Text --to frontend --subject Redirected --idempotency-key two",
        "mail notice frontend --resource db --phase one --state released --next retry_admission --idempotency-key n",
    )
    mail = frontend.check()
    assert [each["trust"] for each in mail] == ["verified"] * 4
    sent, replied = (next(each for each in mail if each["subject"] == subject) for subject in ("Sent", "Replied"))
    for each in (sent, replied):
        assert (each["body"], each["importance"], each["quiet"]) == ("a\nb", "low", True)
        assert each["expires"] and len(each["attachments"]) == 1
    assert (sent["cc"], sent["thread"], sent["supersedes"]) == (["docs"], "bd-1", replaced)
    assert (replied["in_reply_to"], replied["sealed"], replied["receipt_owed"]) == (question, True, True)
    assert not sent.get("receipt_owed")
    notice = {"resource": "db", "phase": "one", "state": "released", "next": "retry_admission"}
    assert notice in [each.get("notice") for each in mail]


def test_queued_changes_to_mail_and_leases_are_made(world, release, backend, frontend, carry_out):
    old = release(backend)
    question = release(frontend).send("backend")
    raised, withdrawn = old.send("frontend", "Raised"), old.send("frontend", "Withdrawn")
    release(frontend).aim("reserve", "theirs.py")
    world.commit({"inbox/backend/broken.md": b"\xff\x00\xfe"})
    (broken,) = old.json("mail", "check", "--peek")["problems"]
    carry_out(
        f"mail ack {question} --note Seen",
        f"mail discard {broken['id']}",
        f"mail importance {raised} urgent --expected-revision 0",
        f"mail withdraw {withdrawn} --to frontend",
        "release theirs.py --force --reason Stuck",
    )
    assert frontend.json("mail", "status", question)["recipients"][0]["note"] == "Seen"
    importance = {each["id"]: each["importance"] for each in frontend.unread()}
    assert importance[raised] == "urgent" and withdrawn not in importance
    assert "inbox/backend/broken.md" not in world.files() and frontend.json("reservations")["leases"] == []


def test_queued_changes_to_the_roster_are_made(world, release, backend, frontend, carry_out):
    old = release(backend)
    join(world, release, "docs")
    old.aim("roster", "alias", "former")
    old.aim("roster", "group", "disbanded", "frontend")
    release(frontend).aim("roster", "contact", "restrict")
    carry_out(
        "roster alias former --remove",
        "roster group web frontend docs",
        "roster group disbanded --remove",
        "roster card --description Orders --program codex --model large --task Migrating",
        "roster label create bot --description Nightly",
        "roster label archive bot --reason Finished",
        "roster contact request frontend --note Please",
        "roster contact accept frontend",
        "roster contact block docs",
        "roster contact restrict",
        "retire --reason Moved",
    )
    roster = old.aim("who", "--all", "--json").out
    wanted = ("web", "Orders", "codex", "large", "Migrating", "Nightly", "Finished", "Moved")
    assert [word for word in wanted if word not in roster] == []
    assert "former" not in roster and "disbanded" not in roster
    contacts = backend.json("roster", "contact", "list")
    assert (contacts["restricted"], contacts["teams"]) == (True, {"docs": "blocked", "frontend": "accepted"})
    assert frontend.json("roster", "contact", "list")["teams"] == {"backend": "requested"}
    carry_out("retire --undo", "roster contact open")
    assert not backend.json("roster", "contact", "list")["restricted"]
    assert frontend.json("mail", "send", "backend", "Welcome back")["status"] == "sent"


def test_a_letter_saved_as_the_release_explained_is_sent(backend, frontend):
    letter = backend.folder / "continuity" / "outbox" / "frontend" / "note.md"
    letter.parent.mkdir(parents=True, exist_ok=True)
    letter.write_text("---\nimportance: high\n---\n# Saved\n\nText\n")
    os.utime(letter, (letter.stat().st_mtime - 60,) * 2)
    backend.aim("mail", "flush")
    assert [(mail["subject"], mail["importance"]) for mail in frontend.check()] == [("Saved", "high")]
