"""What a release left in an outbox is delivered today."""

from contextlib import contextmanager

from tests.support import crashing
from tests.support.release import join
from tests.support.world import wait_until

OLD_MAIL = "---\nid: old\nfrom: visitor\nto: backend\nsubject: Old\ndate: 2020-01-01T00:00:00Z\n---\n\nText\n"


@contextmanager
def pushes_fail(world):
    """Fetches still work, so even commands that must first read the hub get as far as the outbox."""
    settings = world.root / "home" / ".gitconfig"
    hub = world.url.replace("\\", "\\\\")
    settings.write_text(f'[url "{(world.root / "missing.git").as_posix()}"]\npushInsteadOf = {hub}\n')
    yield
    settings.unlink()


def kill_once_pushed(agent, *arguments):
    """The only way in which an operation that needs the hub's verdict stays in the outbox."""
    landed = agent.world.root / "landed"
    wait = f"for _ in $(seq 600); do [ -e '{landed.as_posix()}' ] || break; sleep 0.1; done"
    hook = agent.world.hook("post-receive", f": > '{landed.as_posix()}'; {wait}")
    process = agent.start(*arguments)
    wait_until(landed.exists)
    crashing.kill(process)
    landed.unlink()
    hook.unlink()


def kinds(agent):
    """From the files' names, because `mail outbox` does not list every kind."""
    return {path.name.split(".")[1] for box in ("outbox", "returned") for path in agent.state.rglob(f"{box}/*.json")}


def states(agent, message_id):
    return [recipient["state"] for recipient in agent.json("mail", "status", message_id)["recipients"]]


def test_queued_mail_and_marks_are_delivered(world, release):
    backend, frontend = join(world, release, "backend"), join(world, release, "frontend", "other")
    old = release(backend)
    read, acknowledged = (release(frontend).send("backend", subject) for subject in ("Read", "Acknowledged"))
    raised, withdrawn, replaced = (old.send("frontend", subject) for subject in ("Raised", "Withdrawn", "Replaced"))
    (backend.folder / "notes.txt").write_text("Notes")
    with pushes_fail(world):
        old.aim("mail", "send", "frontend", "Attached", "Text", "--attach", "notes.txt", "--idempotency-key", "k")
        old.aim("mail", "send", "human", "Blind", "--bcc", "frontend")
        old.aim("mail", "send", "frontend", "Replacement", "Secret", "--seal", "--supersedes", replaced)
        old.aim("mail", "read", read)
        old.aim("mail", "ack", acknowledged, "--note", "On it")
        old.aim("mail", "importance", raised, "urgent", "--expected-revision", 0)
        old.aim("mail", "withdraw", withdrawn)
    assert kinds(old) == {"send", "read", "receipt", "importance", "withdraw"}

    backend.aim("mail", "flush")
    assert kinds(backend) == set()
    mail = {each["subject"]: each for each in frontend.check()}
    assert {subject: each["trust"] for subject, each in mail.items()} == dict.fromkeys(
        ["Raised", "Attached", "Blind", "Replacement"], "verified"
    )
    assert (mail["Raised"]["importance"], mail["Replacement"]["body"]) == ("urgent", "Secret")
    frontend.aim("mail", "save", mail["Attached"]["id"], "--into", frontend.folder)
    assert (frontend.folder / "notes.txt").read_text() == "Notes"
    assert (states(frontend, read), states(frontend, acknowledged)) == (["read"], ["acknowledged"])
    repeat = backend.send("frontend", "Attached", "Text", "--attach", "notes.txt", "--idempotency-key", "k")
    assert repeat == mail["Attached"]["id"]


def test_queued_upkeep_is_delivered(world, release):
    backend = join(world, release, "backend")
    old = release(backend)
    old.aim("reserve", "a.py")
    held = OLD_MAIL.replace("id: old", "id: held")
    world.commit({"inbox/backend/archive/old.md": OLD_MAIL, "quarantine/backend/held.md": held})
    with pushes_fail(world):
        old.aim("postmaster", "prune", "--older-than", "30d", status=None)
        old.aim("postmaster", "release", "--all", status=75)
        old.aim("roster", "card", "--task", "Orders")
        old.aim("release")
    assert kinds(old) == {"prune", "postmaster", "write", "release"}

    backend.aim("mail", "flush")
    assert kinds(backend) == set()
    assert [path.rpartition("/")[2] for path in world.mail()] == ["held.md"]
    assert backend.json("reservations")["leases"] == []
    assert "Orders" in backend.aim("who").out


def test_a_queued_request_for_a_key_is_delivered(world, release):
    backend, laptop = join(world, release, "backend"), world.agent("backend", "laptop", init=False)
    with pushes_fail(world):
        release(laptop).aim("mail", "send", "backend", "From a new machine")
    assert "keyrequest" in kinds(release(laptop))
    laptop.aim("mail", "flush")
    assert sorted(key["status"] for key in backend.json("key", "list", "backend")["keys"]) == ["approved", "waiting"]


def test_a_lease_that_its_command_never_saw_is_taken_back(world, release):
    backend = join(world, release, "backend")
    kill_once_pushed(release(backend), "reserve", "a.py")
    assert kinds(release(backend)) == {"reserve"}
    backend.aim("mail", "flush")
    assert (kinds(backend), backend.json("reservations")["leases"]) == (set(), [])


def test_an_upgrade_that_its_command_never_saw_stands(world, release):
    world.commit({"inbox/backend/old.md": OLD_MAIL})
    backend = world.agent("backend", init=False)
    kill_once_pushed(release(backend), "hub", "upgrade")
    assert kinds(release(backend)) == {"upgrade"}
    backend.aim("mail", "flush")
    assert kinds(backend) == set() and "chalkboard.yaml" in world.files()


def test_returned_mail_can_be_read_and_dropped(world, release):
    backend, frontend = join(world, release, "backend"), join(world, release, "frontend", "other")
    old = release(backend)
    old.aim("who")
    with pushes_fail(world):
        sent = old.json("mail", "send", "frontend", "Too late", "Precious words")["id"]
    release(frontend).aim("retire")
    assert old.json("mail", "flush", status=None)["returned"] == 1

    (item,) = backend.json("mail", "outbox", sent)["items"]
    assert (item["status"], item["body"]) == ("returned", "Precious words") and item["reason"]
    backend.aim("mail", "outbox", sent, "--drop")
    assert kinds(backend) == set()
