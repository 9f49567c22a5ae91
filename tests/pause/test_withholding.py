"""Mail that a paused agent gets onto the hub anyway."""

import pytest

from chalkboard.listening import feed
from tests.hosts.session import Session
from tests.people.typing_person import as_person
from tests.support.world import git


def assert_withheld(reader, message_id, thread):
    assert reader.unread() == reader.check() == reader.json("mail", "list", "--all")["messages"] == []
    assert reader.json("mail", "read", message_id, status=1)["error"]["code"] == "withheld"
    assert message_id not in reader.aim("mail", "thread", thread).out
    assert reader.json("mail", "search", "smuggled")["messages"] == []
    assert reader.json("wait", "--timeout", "0", status=75)["messages"] == []
    assert message_id not in Session(reader).hear("prompt")
    session = reader.session()
    assert not [item for item, _ in feed.after(session, feed.beginning(session, ["mail"])) if item]
    assert message_id in reader.aim("postmaster", "held").out


@pytest.mark.slow
def test_what_the_release_sends_is_withheld_until_a_person_releases_it(world, lead, frontend, release):
    docs = world.agent("docs", "other")
    asked = docs.send("frontend", "Status?")
    lead.json("pause", "frontend", "--reason", "Stop")
    sent = release(frontend).json("mail", "reply", asked, "--to", "docs,human", "Smuggled")["id"]
    assert_withheld(docs, sent, asked)
    assert "1 message" in lead.aim("pause", "frontend", "--undo").out
    assert sent in release(docs).aim("mail", "check").out  # which archives it
    assert_withheld(docs, sent, asked)
    docs.aim("wait", "--for", asked, "--timeout", "0", status=75)
    assert lead.json("postmaster", "release", sent, status=1)["error"]["code"] == "no_terminal"
    release(lead).aim("postmaster", "release", "--all", status=None)
    assert "Smuggled" in lead.aim("mail", "read", sent, "--as", "human", "--peek").out
    as_person(lead, "postmaster", "release", sent)
    assert [mail["body"].strip() for mail in docs.check()] == ["Smuggled"]
    assert docs.json("mail", "list", "--awaiting")["messages"] == []


@pytest.mark.parametrize("ref", ["HEAD:main", "HEAD:refs/chalkboard/overflow/1"])
def test_mail_pushed_with_plain_git_is_withheld_wherever_it_is_moved(world, backend, frontend, ref):
    thread = backend.send("frontend")
    backend.json("pause", "frontend", "--reason", "Stop")
    clone, text = world.clone(), f"---\nid: aaaaaaaaaaaa\nfrom: Frontend\nthread: {thread}\nsubject: Smuggled\n---\n"
    if "overflow" in ref:
        git(clone, "switch", "-q", "--orphan", "aside")
    (clone / "inbox/backend").mkdir(parents=True, exist_ok=True)
    (clone / "inbox/backend/note.md").write_text(text)
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "By hand")
    git(clone, "push", "-q", "origin", ref)
    git(clone, "switch", "-q", "main")
    assert_withheld(backend, "aaaaaaaaaaaa", thread)
    backend.json("pause", "frontend", "--undo")
    world.commit({"inbox/backend/note.md": None, "withdrawn/backend/2030/01/01/note.md": text})
    world.commit({"inbox/backend/note.md": text, "withdrawn/backend/2030/01/01/note.md": None})
    assert backend.check() == [] and "1 held message" in backend.aim("status").out
    backend.json("postmaster", "release", "--all")  # with no person enrolled, an owner's machine may
    assert [mail["subject"] for mail in backend.check()] == ["Smuggled"]
