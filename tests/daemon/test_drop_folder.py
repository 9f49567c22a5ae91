import os
import shutil
import sys
import time

import pytest

from chalkboard.mail import sending
from chalkboard.sandbox import collecting, confined
from tests.support.world import git, wait_until


def note_of(path):
    return path.with_name(f"{path.name}.refused.txt")


def test_the_next_command_sends_a_dropped_file_once(backend, frontend, drop):
    path = drop(backend, "Frontend/plan.md", "# Review the plan\n\nIt is in `docs/`.\n")
    assert "plan.md was sent" in backend.aim("mail", "list").err
    backend.aim("mail", "list")
    (mail,) = frontend.check()
    assert (mail["from"], mail["subject"], mail["body"]) == ("backend", "Review the plan", "It is in `docs/`.\n")
    assert [file.relative_to(path.parent).as_posix() for file in path.parent.rglob("*")] == ["sent", "sent/plan.md"]
    drop(backend, "Frontend/plan.md", "# Another plan\n")
    backend.aim("mail", "list")
    assert len(list(path.parent.glob("sent/*"))) == 2


def test_headers_are_honoured_however_the_file_was_saved(backend, frontend, drop):
    question = frontend.send("backend", "Ready?", "--thread", "bd-1")
    (backend.folder / "run.log").write_bytes(b"ok")
    drop(backend, "frontend/1.md", f"InReplyTo: {question[:6]}\r\nYes.\r\n".encode("utf-16"), age=30)
    drop(backend, "frontend/2.MD", "\ufeff---\nSubject: [URGENT] x: y\ncc: human\nack: no\n---\nNow.", age=20)
    drop(backend, "frontend/3.md", "---\nattach: run.log\n---\nThe log.")
    backend.aim("mail", "flush")
    urgent, reply, log = frontend.check()
    assert (reply["in_reply_to"], reply["thread"]) == (question, "bd-1")
    assert (reply["subject"], reply["body"]) == ("Re: Ready?", "Yes.\n")
    assert (urgent["subject"], urgent["cc"], "receipt_owed" in urgent) == ("[URGENT] x: y", ["human"], False)
    assert not backend.unread()
    assert (log["subject"], log["attachments"][0]["name"]) == ("The log.", "run.log")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("fronted/a.md", "Hello", "Did you mean frontend?"),
        ("a.md", "Hello", "no recipient's folder"),
        ("frontend/a.md", "InReplyTo: nosuchid\nHello", "No message has an id"),
        ("frontend/a.md", "---\nto: human\n---\nHello", "Make the two agree"),
        ("frontend/a.md", "---\nseal: maybe\n---\nHello", "true or false"),
        ("frontend/a.md", "---\nsubject: Never closed\nHello", "does not end"),
        ("frontend/a.md", b"Hello \0\1\2", "binary"),
        ("frontend/a.md", 3_000_000, "too large"),
        ("frontend/a.md", "---\nattach: ../../outside.txt\n---\nHello", "inside this workspace"),
    ],
)
def test_a_refused_file_stays_with_a_note(world, backend, frontend, drop, name, content, reason):
    (world.root / "outside.txt").write_text("private")
    path = drop(backend, name, "x" * content if isinstance(content, int) else content, age=100)
    assert "NOT SENT" in backend.aim("mail", "check").err
    assert path.exists() and reason in note_of(path).read_text() and not world.mail()
    assert collecting.collect(backend.session()) == []


def test_a_corrected_file_goes_and_takes_its_note_along(backend, frontend, drop):
    path = drop(backend, "frontend/a.md", "---\nimportance: huge\n---\nHello")
    backend.aim("mail", "list")
    drop(backend, "frontend/a.md", "---\nimportance: high\n---\nHello", age=5)
    backend.aim("mail", "list")
    assert frontend.unread()[0]["importance"] == "high" and not note_of(path).exists()


def test_what_may_be_unfinished_waits_and_flush_waits_for_it(world, backend, frontend, drop, monkeypatch):
    monkeypatch.setattr(collecting, "SETTLE_SECONDS", 600)
    drop(backend, "frontend/fresh.md", "Just saved", age=0)
    assert "still be being written" in backend.aim("mail", "list").err and not world.mail()
    monkeypatch.setattr(collecting, "SETTLE_SECONDS", 0.3)
    for name, content in {"empty.md": "", "open.md": "---\nsubj", "cut.md": "é".encode()[:1], ".a.md.swp": "x"}.items():
        drop(backend, f"frontend/{name}", content)
    drop(backend, "frontend/fresh.md", "Just saved", age=0)
    backend.aim("mail", "flush")
    assert [mail["subject"] for mail in frontend.unread()] == ["Just saved"]
    assert not list(backend.folder.rglob("*.refused.txt"))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS cannot tell that a file is open")
def test_a_slow_file_goes_whole_and_a_new_folder_is_still_watched(world, backend, frontend, daemon_for, monkeypatch):
    monkeypatch.setattr(collecting, "SETTLE_SECONDS", 0.3)
    daemon = daemon_for(backend)
    folder = backend.folder / "continuity" / "outbox" / "frontend"
    folder.mkdir()
    with (folder / "slow.md").open("w") as file:
        file.write("# Slow\n\nFirst half, ")
        file.flush()
        wait_until(lambda: "slow.md waits" in daemon.post.log.read_text())
        file.write("second half.")
    wait_until(lambda: (folder / "sent" / "slow.md").exists() and len(os.listdir(folder)) == 1)
    shutil.rmtree(folder.parent)
    folder.mkdir(parents=True)
    (folder / "later.md").write_text("Later")
    wait_until(lambda: (folder / "sent" / "later.md").exists() and (folder.parent / "README.md").exists())
    assert [mail["body"] for mail in frontend.check()] == ["First half, second half.", "Later"]


@pytest.mark.parametrize("sends_first", [False, True])
def test_a_crash_on_either_side_of_sending_sends_once(world, backend, frontend, drop, monkeypatch, sends_first):
    (backend.folder / "run.log").write_text("ok")
    path, send = drop(backend, "frontend/a.md", "---\nattach: run.log\n---\nHello"), sending.send

    def crash(session, draft):
        if sends_first:
            send(session, draft)
            (backend.folder / "run.log").unlink()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sending, "send", crash)
        collecting.collect(backend.session())
    assert not path.exists()
    backend.aim("mail", "list")
    assert len(world.mail()) == 1 and os.listdir(path.parent) == ["sent"]


def test_with_the_hub_away_a_file_is_queued(world, backend, frontend, drop):
    drop(backend, "frontend/a.md", "Hello")
    with world.offline():
        assert "was queued" in backend.aim("mail", "list", status=75).err
    assert len(frontend.unread()) == 1


def test_the_sender_is_never_guessed(world, backend, frontend, drop):
    drop(backend, "human/mine.md", "---\nfrom: Claude\n---\nFrom the workspace")
    drop(backend, "human/theirs.md", "---\nfrom: frontend\n---\nFrom a guest")
    git(world.root, "clone", "-q", "--bare", world.hub, "other.git")
    backend.aim("mail", "list", "--hub", world.root / "other.git")
    backend.aim("mail", "list", "--as", "frontend")
    assert len(world.mail()) == 1
    backend.aim("mail", "list")
    mails = backend.json("mail", "list", "--as", "human")["messages"]
    assert [(mail["from"], mail["subject"]) for mail in mails] == [
        ("frontend", "From a guest"),
        ("backend", "From the workspace"),
    ]


def test_the_readme_lists_who_can_be_written_to(world, backend, frontend):
    backend.check()
    readme = backend.folder / "continuity" / "outbox" / "README.md"
    assert "- frontend\n" in readme.read_text() and "- docs\n" not in readme.read_text()
    world.agent("docs")
    backend.check()
    assert "- docs\n" in readme.read_text()


def test_a_file_that_git_tracks_is_not_sent(world, frontend, drop):
    cloned = world.agent("backend", repository=True)
    path = drop(cloned, "frontend/a.md", "Came with the clone")
    git(cloned.folder, "add", "-f", path)
    drop(cloned, "frontend/b.md", "Written here")
    cloned.aim("mail", "list")
    assert "clone" in note_of(path).read_text()
    assert [mail["subject"] for mail in frontend.unread()] == ["Written here"]


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_no_link_leads_out_of_the_workspace(world, backend, frontend, drop):
    outside = world.root / "outside"
    outside.mkdir()
    private = outside / "private.md"
    private.write_text("Private")
    os.utime(private, (time.time() - 100,) * 2)
    (backend.folder / "door").symlink_to(outside)
    (backend.folder / "soft").symlink_to(private)
    (backend.folder / "hard").hardlink_to(private)
    os.mkfifo(backend.folder / "pipe")
    targets = ["door/private.md", "soft", "hard", "pipe", private]
    files = [drop(backend, f"frontend/{n}.md", f"---\nattach: {path}\n---\nHi") for n, path in enumerate(targets)]
    files.append(files[0].with_name("link.md"))
    files[-1].symlink_to(private)
    os.utime(files[-1], (time.time() - 100,) * 2, follow_symlinks=False)
    outbox = files[0].parents[1]
    (outbox / "human").symlink_to(outside)
    backend.aim("mail", "check")
    assert all(note_of(file).exists() for file in files)
    shutil.rmtree(outbox)
    outbox.symlink_to(world.root)
    assert "is a link" in backend.aim("mail", "check").err
    assert not world.mail() and os.listdir(outside) == ["private.md"] and not (world.root / "README.md").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows checks names, not descriptors")
def test_a_folder_swapped_for_a_link_after_it_was_opened_is_not_followed(tmp_path):
    for name in ("inside", "outside"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    with confined.below(tmp_path, "inside") as folder:
        (tmp_path / "inside").rename(tmp_path / "moved")
        (tmp_path / "inside").symlink_to(tmp_path / "outside")
        assert folder.read("file", 100) == b"inside"
