"""What hosts say when they refuse a push. The hosts cannot run here, so hooks on a real hub print their words."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from chalkboard.git import failures
from chalkboard.git.location import locate
from chalkboard.git.transport import Transport
from tests.support.world import git

_GH013 = "error: GH013: Repository rule violations found for refs/heads/main.\nReview all repository rules at URL\n\n"
SIGNED = _GH013 + "- Commits must have verified signatures.\n  Found 1 violation:\n"
SECRET = (
    _GH013 + "- GITHUB PUSH PROTECTION\n  —————————\n    Resolve the following violations before pushing again\n\n"
    "    - Push cannot contain secrets\n\n     (?) Learn how to resolve a blocked push\n     URL\n\n"
    "      —— Slack API Token ———————\n       locations:\n         - commit: 8728dbe\n"
    "           path: inbox/backend/leak.md:4\n"
)
OWN_ADDRESS = "GitLab: You cannot push commits for 'frontend@chalkboard.invalid'."


def saying(words):
    return f"cat >&2 <<'END'\n{words}\nEND\n"


def outbox(agent):
    return [item["status"] for item in agent.json("mail", "outbox")["items"]]


@pytest.mark.parametrize(
    "words",
    [
        "fatal error in commit_refs",
        "Internal Server Error",
        "Something that no host has said before",
    ],
)
def test_a_host_that_fails_around_a_push_that_it_takes_returns_no_mail(world, backend, frontend, words):
    with world.offline():
        for subject in ("unlucky", "lucky"):
            frontend.aim("mail", "send", "backend", subject)
    unlucky = "read old new ref; git log --format=%s $old..$new | grep -q unlucky || exit 0\n"
    hook = world.hook("pre-receive", unlucky + saying(words) + "exit 1")
    frontend.aim("mail", "flush", status=75)
    assert set(outbox(frontend)) == {"queued"}
    hook.unlink()
    frontend.aim("mail", "flush")
    assert sorted(mail["subject"] for mail in backend.check()) == ["lucky", "unlucky"]


@pytest.mark.parametrize(
    "words", ["fatal error in commit_refs", "TF401028: The reference has already been updated by another client"]
)
def test_a_short_outage_or_a_lost_race_is_ridden_out_by_the_send(world, backend, words):
    once = world.root / "once"
    world.hook("pre-receive", f"mkdir '{once}' 2>/dev/null || exit 0\n{saying(words)}exit 1")
    backend.send("backend")
    assert once.exists()


def test_mail_returns_when_a_rule_names_its_file_and_other_mail_is_taken(world, backend, frontend):
    (frontend.folder / "tool.exe").write_text("x")
    with world.offline():
        frontend.aim("mail", "send", "backend", "Tool", "--attach", "tool.exe")
        frontend.aim("mail", "send", "backend", "Plain")
    world.hook("pre-receive", "read old new ref; ! git diff --name-only $old $new | grep 'exe$'")
    assert frontend.json("mail", "flush") == {"delivered": 1, "queued": 0, "returned": 1}


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (SIGNED, ["only signed commits", "verified signatures", "user.signingkey"]),
        (OWN_ADDRESS, ["an address that it knows", "user.email"]),
        ("This repository was archived so it is read-only.", ["unarchive"]),
        ("The 'acme' organization has enabled or enforced SAML SSO.", ["single sign-on", "Authorise"]),
        ("TF402455: Pushes to this branch are not permitted", ["allow direct pushes"]),
    ],
)
def test_a_rule_about_us_keeps_the_mail_and_names_its_cure(world, backend, words, told):
    world.hook("pre-receive", saying(words) + "exit 1")
    sent = backend.json("mail", "send", "backend", "Hi")
    assert sent["status"] == "queued"
    assert [phrase for phrase in told if phrase not in sent["reason"]] == []


@pytest.mark.parametrize("words", [SECRET, "VS403654: The push was rejected.\n.\na\nb\nc\nd\n/inbox/backend/leak.md"])
def test_a_secret_comes_back_with_its_path(world, backend, words):
    world.hook("pre-receive", saying(words) + "exit 1")
    said = backend.aim("mail", "send", "backend", "Hi", status=1).err
    assert "inbox/backend/leak.md" in said
    assert "without the secret" in said


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("remote: This repository was archived so it is read-only.\nfatal: returned error: 403", failures.PROTECTED),
        ("!\ta:refs/heads/main\t[remote rejected] (failure)", failures.UNREACHABLE),
        (
            "remote: Bypassed rule violations for refs/heads/main:\nremote: \n"
            "remote: - Changes must be made through a pull request.\n"
            "!\ta:refs/heads/main\t[remote rejected] (cannot lock ref 'refs/heads/main': is at b but expected c)\n",
            failures.MOVED,
        ),
    ],
)
def test_the_words_around_a_reason_do_not_hide_it(tmp_path, output, code):
    assert failures.explain(output, locate("acme/hub", tmp_path)).code == code


def demand(world, test, words):
    each = f"read old new ref; for sha in $(git rev-list $old..$new); do git cat-file commit $sha | grep -q {test}"
    return world.hook("pre-receive", f"{each} && continue\n{saying(words)}exit 1; done")


def set_up_git(**settings):
    for key, value in ({"user_name": "Ann", "user_email": "ann@example.invalid"} | settings).items():
        git(os.environ["HOME"], "config", "--global", key.replace("_", "."), value)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_a_hub_that_wants_signed_commits_gets_them_from_the_users_own_key(world, backend, frontend):
    key, signers = world.root / "signing", world.root / "signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"ann@example.invalid {Path(f'{key}.pub').read_text()}")
    demand(world, "^gpgsig", SIGNED)
    assert frontend.json("mail", "send", "backend", "One")["status"] == "queued"
    set_up_git(gpg_format="ssh", user_signingkey=key)
    frontend.send("backend", "Two")
    log = git(world.hub, "-c", f"gpg.ssh.allowedSignersFile={signers}", "log", "-2", "--format=%G? %an %cn")
    assert log.splitlines() == ["G frontend Ann"] * 2
    assert [mail["subject"] for mail in backend.check()] == ["One", "Two"]
    assert world.agent("backend", "newcomer", init=False).check() == []


def test_a_signer_that_waits_for_a_passphrase_hangs_nothing(world, backend):
    hook = demand(world, "^gpgsig", SIGNED)
    set_up_git(gpg_program=world.hook("signer", "sleep 60"), commit_gpgsign="true")
    assert "waited too long" in backend.json("mail", "send", "backend", "Hi", env={"AIM_TIMEOUT": "2"})["reason"]
    hook.unlink()
    assert len(backend.check()) == 1


def test_a_hub_that_wants_a_known_committer_gets_the_user(world, backend):
    demand(world, "'^committer Ann <ann@example.invalid>'", OWN_ADDRESS)
    set_up_git()
    backend.send("backend")
    assert len(world.mail()) == 1


@pytest.mark.parametrize("as_the_user", [False, True])
def test_a_slow_writer_knows_its_commit_by_the_time_that_others_read(world, backend, monkeypatch, as_the_user):
    if as_the_user:
        demand(world, "'^committer Ann <ann@example.invalid>'", OWN_ADDRESS)
        set_up_git()
    write, now = Transport.write, time.time
    monkeypatch.setattr(time, "time", lambda: now() + 5)

    def slowly(*arguments):
        monkeypatch.setattr(time, "time", lambda earlier=time.time: earlier() + 2)
        return write(*arguments)

    monkeypatch.setattr(Transport, "write", slowly)
    backend.send("backend")
    index = backend.session().index
    assert index.commit_time(index.last_seq) == int(git(world.hub, "log", "-1", "--format=%ct"))


def test_a_lock_that_is_left_on_the_host_is_named_with_its_cure(world):
    world.serve()
    backend = world.agent("backend")
    (lock := world.hub / "HEAD.lock").touch()
    sent = backend.json("mail", "send", "backend", "Hi", env={"AIM_TIMEOUT": "1"})
    assert sent["status"] == "queued"
    assert "HEAD.lock" in sent["reason"]
    assert "whoever runs the host must delete" in sent["reason"]
    lock.unlink()
    backend.aim("mail", "flush")
    assert len(world.mail("inbox/backend/")) == 1
