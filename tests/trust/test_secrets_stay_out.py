from pathlib import Path

import pytest

from chalkboard.base.errors import Refused
from chalkboard.format import documents
from chalkboard.session import keystore, signing
from tests.support.world import git, here
from tests.trust.tools import audit, key_of, letter, needs_shell, run_manual, trusts

TOKEN = "ghp" + "_" + "a1B2c3" * 6


def test_a_private_key_is_refused_before_any_commit_and_not_echoed(world, backend, frontend, tmp_path):
    dummy = keystore.generate(here(), "dummy").path.read_text()
    (tmp_path / "notes.txt").write_text(f"a\nb\n{TOKEN}", encoding="utf-16")
    tip = world.tip()
    for place, arguments in {
        "Line 2 of the body": ["Deploy key", f"Here:\n{dummy}"],
        "Line 1 of the subject": [f"Use {TOKEN}"],
        "Line 3 of the attachment 'notes.txt'": ["Notes", "--attach", tmp_path / "notes.txt"],
    }.items():
        _, out, err = backend.aim("mail", "send", "frontend", *arguments, "--json", status=1)
        assert place in err and "--allow-secret" in err
        assert TOKEN[4:] not in out + err and dummy.split("\n")[1] not in out + err
    assert "`description`" in backend.aim("init", "--description", TOKEN, status=1).err
    backend.aim("hub", "policy", "bridge.repository", TOKEN, status=1)
    with backend.active(), pytest.raises(Refused, match="`note`"):
        signing.signed_by(backend.session(), documents.dump({"id": "a", "note": f"Done.\n{dummy}"}))
    backend.aim("mail", "flush")
    assert world.tip() == tip
    backend.send("frontend", "Fixture", dummy, "--allow-secret")
    assert frontend.check()[0]["body"] == dummy


@needs_shell
def test_clients_carry_on_after_the_purge_in_the_manual(world, backend, frontend, tmp_path):
    backend.send("frontend", "Before")
    leak = backend.send("frontend", "Leak", TOKEN, "--allow-secret")
    backend.aim("key", "rotate")
    git(world.hub, "update-ref", "refs/chalkboard/overflow/left", "HEAD")
    frontend.check()
    with world.offline():
        frontend.aim("mail", "send", "backend", "Queued during the purge")

    run_manual("git clone --mirror", tmp_path, HUB=world.url, ID=leak, FILTER_BRANCH_SQUELCH_WARNING="1")

    frontend.check()
    backend.send("frontend", "After")
    assert trusts(frontend) == {"Before": "verified", "After": "verified"}
    assert trusts(backend) == {"Queued during the purge": "verified"}
    assert TOKEN not in git(world.hub, "log", "--all", "-p") + frontend.unread_file.read_text(encoding="utf-8")
    for agent in (backend, frontend):
        assert TOKEN not in git(agent.session().hub.mirror.path, "cat-file", "--batch-all-objects", "--batch")
    (finding,) = audit(frontend)
    assert "history was rewritten" in finding


def test_the_audit_passes_an_ordinary_day(world, backend, frontend):
    first = backend.send("frontend", "Merge")
    backend.send("frontend", "Hold", "--supersedes", first)
    for _ in range(5):
        frontend.send("backend", "Again")
    backend.aim("postmaster", "sweep")
    assert world.mail("quarantine/")
    backend.aim("postmaster", "release", "--all")
    assert not any("trust_note" in mail for mail in backend.check())
    frontend.check()
    assert audit(frontend) == []


def test_the_audit_finds_what_a_pusher_took_or_changed(world, backend, frontend):
    sent = {
        what: letter("backend", what, key_of(backend)) for what in ("deleted", "edited", "held", "withdrawn", "read")
    }
    files = {what: next(iter(file.items())) for what, file in sent.items()}
    world.commit(dict(files.values()) | {"events/e.yaml": "id: e\nkind: receipt\nactor: frontend\ntarget: x\n"})
    changes = {path: None for path, _ in files.values()} | {"events/e.yaml": None}
    changes[files["edited"][0]] = files["edited"][1] + "And more."
    for what, folder in (("held", "quarantine/frontend"), ("withdrawn", "withdrawn/frontend")):
        changes[f"{folder}/{Path(files[what][0]).name}"] = files[what][1]
    archived = f"inbox/frontend/archive/{Path(files['read'][0]).name}"
    world.commit(changes | {archived: files["read"][1]})
    culprit = world.tip()[:10]
    world.commit({archived: None, "reservations/p/x.yaml": "holder: backend\n"})
    findings = audit(frontend)
    for words in ("deleted unread", "was edited", "was held", "was withdrawn", "read by hand", "e.yaml' was deleted"):
        assert any(words in finding and culprit in finding for finding in findings), words
    for words in ("forged receipt", "forged lease", f"{archived}' was deleted"):
        assert any(words in finding for finding in findings), words
    assert findings[0] in [check["detail"] for check in frontend.json("doctor", "--audit", status=1)["checks"]]
    frontend.aim("doctor")
