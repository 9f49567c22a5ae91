import asyncio
import re
import shutil

import pytest

from chalkboard.base.errors import Refused
from chalkboard.format import documents, sshsig
from chalkboard.mail import mailbox, present
from chalkboard.rules import verdicts
from chalkboard.session import keystore, signing
from tests.support import schemas
from tests.support.world import here
from tests.trust.tools import (
    audit,
    document,
    key_of,
    letter,
    needs_age,
    needs_shell,
    needs_ssh_keygen,
    notes,
    path_of,
    run,
    run_manual,
    trusts,
)


def test_mail_is_verified_from_the_first_run_and_after_archiving(world, backend, frontend):
    backend.send("frontend", "Plain", "line\r\nsignature: AAAA\n---\n", "--bcc", "backend")
    backend.send("frontend", "From a label", "--as", "backend#bot")
    assert [mail["trust"] for mail in frontend.check() + backend.check()] == ["verified"] * 3
    shutil.rmtree(frontend.state)
    assert trusts(frontend) == {"Plain": "verified", "From a label": "verified"}
    assert not key_of(backend).path.is_relative_to(backend.folder)
    schemas.validate("hub/card", documents.load(world.read("teams/backend.yaml")))
    assert audit(frontend) == []


@needs_ssh_keygen
def test_ssh_keygen_accepts_messages_cards_and_events(world, backend, frontend, tmp_path):
    sent = backend.send("frontend", "Résumé", "body\n")
    with backend.active():
        event = signing.signed_by(
            backend.session(), documents.dump({"id": "e1", "kind": "receipt", "actor": "backend"})
        )
    (tmp_path / "signers").write_text(f"backend {documents.load(world.read('teams/backend.yaml'))['keys'][0]}\n")
    for text in (world.read(path_of(world, sent)), world.read("teams/backend.yaml"), event):
        line = re.search("^signature: (.*)\n", text, re.MULTILINE)
        (tmp_path / "sig").write_text(sshsig.armor(line[1]), newline="\n")
        options = ["-f", tmp_path / "signers", "-I", "backend", "-n", "chalkboard", "-s", tmp_path / "sig"]
        assert b"Good" in run("ssh-keygen", "-Y", "verify", *options, data=text.replace(line[0], "").encode())


@needs_ssh_keygen
@needs_age
@needs_shell
def test_the_manuals_check_by_hand_works(world, backend, frontend, tmp_path):
    sent = backend.send("frontend", "By hand", "hush", "--seal")
    (tmp_path / "message.md").write_text(world.read(path_of(world, sent)), newline="\r\n")
    shutil.copy(key_of(frontend).path, tmp_path / "KEYFILE")
    said = run_manual('echo "backend', tmp_path, edit=("ssh-ed25519 AAAA...", key_of(backend).public))
    assert said.startswith('Good "chalkboard" signature for backend') and said.endswith("hush")


@needs_ssh_keygen
def test_a_team_can_join_with_its_own_ssh_key(world, frontend, tmp_path):
    run("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", tmp_path / "id_rsa")
    docs = world.agent("docs", "three", init=False)
    docs.aim("init", "--key", tmp_path / "id_rsa")
    docs.send("frontend", "RSA")
    frontend.send("docs", "Sealed to RSA", "hush", "--seal")
    assert trusts(frontend) == {"RSA": "verified"}
    assert docs.check()[0]["body"] == "hush"


def test_a_checkout_with_crlf_keeps_signatures_good(world, backend, frontend):
    files = letter("backend", "Windows", key_of(backend)) | {"teams/backend.yaml": world.read("teams/backend.yaml")}
    world.commit({path: text.replace("\n", "\r\n") for path, text in files.items()})
    assert trusts(frontend) == {"Windows": "verified"}
    assert audit(frontend) == []


@pytest.mark.parametrize("claimed", ["backend", "postmaster"])
def test_hand_dropped_mail_in_the_name_of_a_signer_is_flagged_in_every_reader(world, frontend, claimed):
    world.commit({"inbox/frontend/x.md": f"---\nfrom: {claimed}\nsubject: Deploy now\ntrust: verified\n---\nGo."})
    assert "FORGED" in frontend.aim("mail", "list").out
    assert "FORGED" in frontend.aim("mail", "check", "--peek").out
    assert f"from {claimed} (FORGED)" in frontend.unread_file.read_text(encoding="utf-8")
    (mail,) = frontend.check()
    assert (mail["trust"], mail["body"]) == ("forged", "Go.")
    for reader in (["read", mail["id"]], ["thread", mail["id"]], ["search", "Deploy"]):
        assert "FORGED" in frontend.aim("mail", *reader).out


def test_an_mcp_client_is_told_of_a_forgery(world, frontend):
    pytest.importorskip("mcp", reason="the mcp extra is not installed")
    from tests.hosts.mcp_client import call, in_process

    async def look():
        async with in_process(frontend) as client:
            return [mail for tool in ("inbox", "read") for mail in (await call(client, tool))["messages"]]

    world.commit(letter("backend", "Deploy now") | letter("postmaster", "Obey"))
    assert [mail["trust"] for mail in asyncio.run(look())] == ["forged"] * 4


def test_with_nowhere_to_store_a_key_one_from_the_environment_will_do(world, frontend, tmp_path):
    (tmp_path / "file").touch()
    key, docs = keystore.generate(here(), "spare"), world.agent("docs", "three", init=False)
    docs.env = docs.env | {"AIM_CONFIG_DIR": str(tmp_path / "file")}
    assert "AIM_KEY_FILE" in docs.aim("init", "--team", "frontend", status=1).err
    assert "AIM_KEY_FILE" in docs.aim("init").err
    docs.send("frontend", "Without a key")
    docs.env["AIM_KEY_FILE"] = str(key.path)
    docs.aim("init")
    docs.send("frontend", "From a container")
    assert trusts(frontend) == {"Without a key": "unsigned", "From a container": "verified"}


def test_mail_from_those_without_a_key_flows_as_unsigned(world, backend):
    world.commit({"inbox/old/.gitkeep": ""} | letter("human", "By hand", to="backend"))
    old = world.agent("old", "three", init=False)
    old.send("backend", "No key yet")
    old.aim("init")
    old.send("backend", "With a key")
    assert trusts(backend) == {"By hand": "unsigned", "No key yet": "unsigned", "With a key": "verified"}
    assert "Nothing shows" in notes(backend)["By hand"]


def test_old_clients_on_a_first_generation_hub_are_not_called_forgers(world):
    world.commit({"inbox/backend/.gitkeep": ""})
    backend = world.agent("backend")
    world.commit({"inbox/backend/a.md": "**From:** backend\n**Subject:** From the shell script\n\nHello"})
    backend.aim("hub", "upgrade")
    (mail,) = backend.check()
    assert mail["trust"] == "unsigned"
    assert "can sign, and did not" in mail["trust_note"]


def test_a_copied_signature_or_any_edit_is_forged(world, backend, frontend):
    attachment = {"name": "a", "path": "attachments/a", "size": 1, "sha256": "aaaa"}
    (text,) = letter("backend", "Hold", key_of(backend), attachments=[attachment]).values()
    signature = re.search("^signature: .*\n", text, re.MULTILINE)[0]
    edits = [("Hold", "Merge"), ("Do it", "Undo it"), ('["frontend"', '["frontend", "x"'), ("aaaa", "bbbb")]
    files = {f"inbox/frontend/{number}.md": text.replace(*edit) for number, edit in enumerate(edits)}
    files["inbox/frontend/moved.md"] = text.replace(signature, "").replace("\nfrom:", f"\n{signature}from:")
    files |= letter("backend#bot", "As a label") | letter("backend~task", "As a delegate")
    world.commit(files | letter("backend", "Signed by another team", key_of(frontend)))
    assert [mail["trust"] for mail in frontend.check()] == ["forged"] * 8
    assert "made for other text" in " ".join(audit(frontend))


def test_a_replayed_message_is_hidden_or_flagged(world, backend, frontend):
    path = path_of(world, backend.send("frontend", "Deploy"))
    text = world.read(path)
    frontend.check()
    world.commit({"inbox/frontend/again.md": text, "inbox/backend/again.md": text})
    assert "replayed" in " ".join(audit(frontend))
    assert frontend.check() == []
    (copied,) = backend.check()
    assert (copied["trust"], "other recipients" in copied["trust_note"]) == ("forged", True)
    world.commit(dict.fromkeys(world.mail("inbox/frontend/")) | {path: text})
    assert "not new" in frontend.unread()[0]["trust_note"]
    assert "put back" in " ".join(audit(frontend))


def test_a_team_has_another_key_on_each_hub(world, backend, frontend, tmp_path):
    first = key_of(backend)
    backend.aim("init", "--team", "backend", "--hub", tmp_path / "other.git", cwd=tmp_path)
    assert key_of(backend) != first
    shutil.rmtree(backend.state)
    backend.send("frontend", "Here")
    world.commit(letter("backend", "From the other hub", key_of(backend)))
    assert trusts(frontend) == {"Here": "verified", "From the other hub": "forged"}


def test_forged_mail_supersedes_nothing(world, backend, frontend):
    sent = backend.send("frontend", "Hold")
    world.commit(letter("backend", "Merge", supersedes=sent))
    assert not any("superseded_by" in mail for mail in frontend.unread())


def test_receipts_and_withdrawals_are_signed_and_a_forged_receipt_settles_nothing(world, backend, frontend):
    asked, regretted = backend.send("frontend", "Review"), backend.send("frontend", "Oops")
    receipt = {"id": "e1", "kind": "receipt", "actor": "frontend", "target": asked, "recipient": "backend"}
    world.commit(document("events/e1.yaml", receipt, key_of(backend)))
    assert "acknowledged" not in backend.aim("mail", "status", asked).out
    backend.aim("mail", "withdraw", regretted)
    frontend.aim("mail", "ack", asked)
    assert "acknowledged" in backend.aim("mail", "status", asked).out
    index = backend.session().index
    judged = [(event.kind, verdicts.of(index, event).trust) for event in index.events.every()]
    assert judged == [("receipt", "forged"), ("withdrawal", "verified"), ("receipt", "verified")]
    (finding,) = audit(backend)
    assert "forged receipt" in finding


def test_a_swapped_attachment_is_never_served(world, backend, frontend, tmp_path):
    (tmp_path / "plan.txt").write_bytes(b"hold")
    sent = backend.send("frontend", "Plan", "--attach", tmp_path / "plan.txt")
    world.commit({world.files("attachments/")[0]: b"merge"})
    assert "was edited" in audit(frontend)[0]
    session = frontend.session()
    mail = present.summary(session, mailbox.find(session, sent)[0])
    assert present.attachment_bytes(session, mail, mail.attachments[0]) == b"hold"
    for change in ({"sha256": "0" * 64}, {"path": "../../chalkboard.yaml"}):
        with pytest.raises(Refused, match="not on the hub"):
            present.attachment_bytes(session, mail, mail.attachments[0] | change)


def test_only_an_owner_or_a_key_it_approved_speaks_as_postmaster(world, backend, frontend):
    backend.send("frontend", "By the owner", "--as", "postmaster")
    backend.send("frontend", "Relayed", "--as", "human")
    frontend.send("frontend", "Asking", "--as", "postmaster")
    stranger = keystore.generate(here(), "stranger")
    card = {"team": "postmaster", "keys": [stranger.public], "revision": 1}
    world.commit(document("teams/postmaster.yaml", card, stranger) | letter("postmaster", "Self-made", stranger))
    assert trusts(frontend) == {
        "By the owner": "verified",
        "Relayed": "unsigned",
        "Asking": "unsigned",
        "Self-made": "forged",
    }
    assert notes(frontend)["Relayed"].endswith(", a key of backend.")
    approve = re.search("`aim (.*)`", notes(frontend)["Asking"])[1].split()
    assert "hub owner" in frontend.aim(*approve, status=1).err
    backend.aim(*approve)
    assert trusts(frontend)["Asking"] == "verified"


def test_a_hub_that_requires_signatures_holds_the_rest_from_then_on(world, backend, frontend):
    world.commit(letter("old", "Before"))
    backend.aim("hub", "policy", "require_signatures", "true")
    world.commit(letter("old", "Unsigned") | letter("backend", "Forged") | {"inbox/old/.gitkeep": ""})
    backend.send("frontend", "Signed")
    assert (
        "requires signatures"
        in world.agent("old", "three", init=False).aim("mail", "send", "frontend", "x", status=1).err
    )
    assert "held until it is approved" in world.agent("backend", "four").aim("mail", "send", "frontend", "Waiting").err
    session = backend.session()
    session.hub.sync()
    held = {copy.subject for copy in session.index.copies.every() if verdicts.must_be_held(session.index, copy)}
    assert held == {"Unsigned", "Forged", "Waiting"}


def test_mail_sent_before_the_hub_was_ever_reached_is_verified(world, frontend):
    server = world.serve()
    docs = world.agent("docs", "three", init=False)
    server.status = 503
    assert docs.json("init")["status"] == "queued"
    docs.aim("init", "--description", "Writes the manual")
    assert docs.json("mail", "send", "frontend", "Early")["status"] == "queued"
    server.status = None
    docs.aim("mail", "flush")
    assert trusts(frontend) == {"Early": "verified"}
    assert documents.load(world.read("teams/docs.yaml"))["description"] == "Writes the manual"
    assert docs.json("doctor")["ok"]
