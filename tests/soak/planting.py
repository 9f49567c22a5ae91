"""Faults to plant in a copy of a good run's evidence. Each returns a promise, and words that it must then say.

They are done by `writer` and `reader`, who are not in the swarm, so that nothing in the run can excuse one.
"""

import hashlib
import json
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from tests.soak.evidence import JOB, Evidence
from tests.soak.promises import checkpoints, mail, upkeep, work

_LEASE = 'id: {0}\npattern: {0}\nholder: {1}\nexpires: "2999-01-01T00:00:00Z"\n'
_LETTER = "---\nid: planted\nfrom: {}\nsubject: planted\n---\n\nHello"
_PLANTED = {"subject": "planted", "to": ["reader"], "body": "Hello"}
_LATER = 10**12  # than anything that really happened
FAULTS = []
_serials = count()


def fault(plant):
    FAULTS.append(plant)
    return plant


def _commit(evidence, files, subject="", *, merged=None):
    """`files` maps paths to text, or to None for a deletion."""
    branch = evidence.git("symbolic-ref", "HEAD").stdout.decode().strip()
    script = f"commit {branch}\ncommitter planter <planter@example.invalid> 0 +0000\ndata {len(subject)}\n{subject}\n"
    script += f"from {merged}\nmerge {branch}^0\n" if merged else f"from {branch}^0\n"
    for path, text in files.items():
        script += f"D {path}\n" if text is None else f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"
    evidence.git("fast-import", "--quiet", given=script.encode())


def _event(kind, actor, target, **fields):
    event = {"id": f"planted{next(_serials)}", "kind": kind, "actor": actor, "target": target, **fields}
    return {f"events/{event['id']}.yaml": json.dumps(event)}


def _task(key, **fields):
    return {f"tasks/{key}.md": f"---\n{json.dumps({'key': key, **fields})}\n---\n"}


def _step(evidence, actor, key, step):
    _commit(evidence, _event("task", actor, key, step=step))


def _print(evidence, client, words, result, status=0, at=_LATER, **facts):
    times = {"at": at, "clock": 0}
    records = ({"began": words.split(), **facts, **times}, result, {"exit": status, **times})
    with open(evidence.outputs / f"{client}.planted.out", "a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def _send(evidence, status="sent", at=_LATER):
    _print(evidence, "writer", "mail send", {"id": "planted", "status": status}, at=at, letters=[_PLANTED])


def _deliver(evidence, folder="inbox", others=None):
    _commit(evidence, {f"{folder}/reader/planted.md": _LETTER.format("writer"), **(others or {})})


def _show(evidence, trust="verified", at=_LATER + 1):
    _print(evidence, "reader", "mail check", {"messages": [_PLANTED | {"trust": trust}], "remaining": 0}, at=at)


def _list_as_held(evidence):
    held = [{"messages": [{"recipient": "reader", "subject": "planted"}]}]
    _print(evidence, "writer", "postmaster held", {"held": held}, last=True)


def _read_message(evidence):
    """One that is sent, shown and archived as it should be."""
    path, text = "inbox/reader/archive/planted.md", _LETTER.format("writer")
    _send(evidence)
    _show(evidence)
    _commit(evidence, {path: text})
    return path, text


def _issues(evidence, issues):
    (evidence.hub.parent / "issues.json").write_text(json.dumps(issues), encoding="utf-8")


def _pause(evidence):
    _commit(evidence, _event("pause", "overseer", "writer"))


@fault
def a_message_never_arrives(evidence):
    _send(evidence, "queued")
    return mail.arrived_once, "is not on the hub"


@fault
def a_message_is_deleted(evidence):
    _commit(evidence, {_read_message(evidence)[0]: None})
    return mail.arrived_once, "is not on the hub"


@fault
def unread_mail_is_pruned(evidence):
    _deliver(evidence)
    _commit(evidence, {"inbox/reader/planted.md": None}, "Prune: 1 read message")
    return mail.arrived_once, "is not on the hub"


@fault
def a_merge_drops_a_message(evidence):
    before = evidence.git("rev-parse", "HEAD").stdout.decode().strip()
    _deliver(evidence)
    _commit(evidence, {}, merged=before)
    return mail.arrived_once, "is not on the hub"


@fault
def a_message_arrives_twice(evidence):
    _read_message(evidence)
    _deliver(evidence)
    return mail.arrived_once, "arrived 2 times"


@fault
def a_duplicate_is_tidied_away(evidence):
    found = a_message_arrives_twice(evidence)
    _commit(evidence, {"inbox/reader/planted.md": None})
    return found


@fault
def a_pruned_message_comes_again(evidence):
    _commit(evidence, {_read_message(evidence)[0]: None}, "Prune: 1 read message")
    _deliver(evidence)
    return mail.arrived_once, "arrived 2 times"


@fault
def a_body_is_cut_short(evidence):
    path, text = _read_message(evidence)
    _commit(evidence, {path: text[:-1]})
    return mail.arrived_once, "another body"


@fault
def a_failed_send_arrives(evidence):
    _print(evidence, "writer", "mail send", {"error": {"code": "disk_full"}}, 75, letters=[_PLANTED])
    _deliver(evidence)
    return mail.arrived_once, "told that it had failed"


@fault
def returned_mail_arrives(evidence):
    _send(evidence, "queued")
    _print(evidence, "writer", "mail outbox", {"items": [{"id": "planted", "status": "returned"}]})
    _deliver(evidence)
    return mail.arrived_once, "told that it had failed"


@fault
def mail_is_marked_but_not_shown(evidence):
    _commit(evidence, {"inbox/reader/archive/planted.md": _LETTER.format("writer")})
    return mail.read_only_when_seen, "never shown"


@fault
def mail_is_never_offered(evidence):
    _deliver(evidence)
    return mail.read_only_when_seen, "is still at"


@fault
def queued_mail_vanishes(evidence):
    _send(evidence, "queued")
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def mail_is_held_without_a_ruling(evidence):
    _deliver(evidence, "quarantine")
    _list_as_held(evidence)
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def held_mail_is_listed_nowhere(evidence):
    _deliver(evidence, "quarantine", _event("hold", "postmaster", "planted"))
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def withheld_mail_is_listed_nowhere(evidence):
    _pause(evidence)
    _deliver(evidence)
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def mail_is_withheld_without_a_pause(evidence):
    _deliver(evidence)
    _list_as_held(evidence)
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def mail_is_withdrawn_unasked(evidence):
    _deliver(evidence, "withdrawn")
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def mail_for_a_person_is_filed_nowhere(evidence):
    _commit(evidence, {"inbox/human/planted.md": _LETTER.format("writer")})
    return mail.shown_or_accounted_for, "nothing accounts"


@fault
def a_check_overlooks_mail(evidence):
    _send(evidence, at=_LATER - 2)
    _print(evidence, "reader", "mail check", {"messages": [], "remaining": 0}, at=_LATER - 1)
    _read_message(evidence)
    return mail.no_check_misses_mail, "missed it"


@fault
def signed_mail_is_doubted(evidence):
    _deliver(evidence)
    _show(evidence, "unsigned")
    return mail.verdicts_hold, "though it is verified"


@fault
def handwritten_mail_is_trusted(evidence):
    _commit(evidence, {"inbox/reader/planted.md": _LETTER.format("merger")})
    _show(evidence)
    return mail.verdicts_hold, "though it is unsigned"


@fault
def a_ticket_gets_two_issues(evidence):
    _issues(evidence, evidence.issues * 2)
    return mail.one_issue_per_ticket, "has 2 issues"


@fault
def a_ticket_gets_no_issue(evidence):
    _issues(evidence, [])
    return mail.one_issue_per_ticket, "has 0 issues"


def _reserve(evidence, client, pattern):
    lease = {"pattern": pattern, "shared": False, "expires": "1970-01-01T00:00:30Z"}
    _print(evidence, client, "reserve", {"leases": [lease]})


@fault
def two_agents_are_told_yes(evidence):
    _reserve(evidence, "writer", "lib/*.py")
    _reserve(evidence, "reader", "lib/main.py")
    return work.leases_exclude, "both were told"


@fault
def the_files_of_a_task_are_reserved_by_another(evidence):
    _commit(evidence, _task("planted", files=["lib"]))
    _print(evidence, "writer", "task claim", {"key": "planted"})
    _reserve(evidence, "reader", "lib/main.py")
    return work.leases_exclude, "both were told"


@fault
def two_leases_stand_on_the_hub(evidence):
    _commit(evidence, {"reservations/shop/one.yaml": _LEASE.format("lib", "writer")})
    _commit(evidence, {"reservations/shop/two.yaml": _LEASE.format("lib/main.py", "reader")})
    return work.leases_exclude, "beside"


@fault
def two_agents_are_given_one_task(evidence):
    for client in ("writer", "reader"):
        _print(evidence, client, "task claim", {"key": "planted"})
    return work.tasks_have_one_owner, "both were told"


@fault
def a_held_task_is_claimed(evidence):
    _commit(evidence, _task("planted"))
    _step(evidence, "writer", "planted", "claimed")
    _step(evidence, "reader", "planted", "claimed")
    return work.tasks_have_one_owner, "out of turn"


@fault
def a_task_is_claimed_too_early(evidence):
    _commit(evidence, _task("first") | _task("second", after=["first"]))
    _step(evidence, "writer", "second", "claimed")
    return work.tasks_have_one_owner, "is claimed before"


@fault
def a_claim_leases_nothing(evidence):
    _commit(evidence, _task("planted", files=["lib"]))
    _step(evidence, "writer", "planted", "claimed")
    return work.tasks_have_one_owner, "without its files"


@fault
def a_granted_claim_is_undone(evidence):
    _commit(evidence, _task("planted"))
    _step(evidence, "writer", "planted", "claimed")
    _step(evidence, "writer", "planted", "undone")
    _print(evidence, "writer", "task claim", {"key": "planted"})
    return work.tasks_have_one_owner, "no such claim"


@fault
def a_finish_is_lost(evidence):
    _commit(evidence, _task("planted"))
    _print(evidence, "writer", "task done planted", {"key": "planted", "status": "done"})
    return work.tasks_have_one_owner, "but the hub has it as"


@fault
def half_a_plan_arrives(evidence):
    _commit(evidence, _task("first"))
    _print(evidence, "writer", "task plan", {"status": "queued"}, tasks=["first", "second"])
    return work.tasks_have_one_owner, "which the hub lacks"


@fault
def a_pause_is_lost(evidence):
    _print(evidence, "overseer", "pause writer", {"status": "paused", "pauses": [{"id": "lost"}]})
    return work.pauses_bind, "is not on the hub"


@fault
def a_paused_agent_claims(evidence):
    _pause(evidence)
    _step(evidence, "writer", "planted", "claimed")
    return work.pauses_bind, "is claimed by writer, who is paused"


@fault
def a_paused_agent_reserves(evidence):
    _pause(evidence)
    _commit(evidence, {"reservations/shop/one.yaml": _LEASE.format("lib", "writer")})
    return work.pauses_bind, "grants lib to writer"


@fault
def withheld_mail_is_shown(evidence):
    _pause(evidence)
    _print(evidence, "overseer", "pause writer", {"status": "paused", "pauses": [{"id": ""}]}, at=_LATER - 1)
    _read_message(evidence)
    return work.pauses_bind, "before anyone released it"


@fault
def withheld_mail_is_shown_long_after_a_release_was_killed(evidence):
    began = {"began": ["postmaster", "release", "--all"], "at": _LATER - 3, "clock": 0}
    (evidence.outputs / "overseer.killed.out").write_text(json.dumps(began) + "\n", encoding="utf-8")
    return withheld_mail_is_shown(evidence)


@fault
def a_lifted_pause_still_binds(evidence):
    _print(evidence, "writer", "reserve", {"error": {"code": "paused"}}, 1)
    return work.pauses_bind, "not in force"


def _checkpoint(evidence, **wrong):
    history = Evidence(evidence.hub.parent).history
    heading = {"commit": history[-1].sha, "seq": len(history), "rows_sha256": hashlib.sha256(b"[]").hexdigest()}
    _commit(evidence, {checkpoints.HEADING: json.dumps(heading | wrong), checkpoints.ROWS: "[]"})


@fault
def a_checkpoint_is_off_the_line(evidence):
    _checkpoint(evidence, seq=1)
    return checkpoints.checkpoints_are_true, "not at that place"


@fault
def a_checkpoint_has_other_rows(evidence):
    _checkpoint(evidence, rows_sha256="other")
    return checkpoints.checkpoints_are_true, "other rows"


@fault
def a_checkpoint_leaves_out_unread_mail(evidence):
    _deliver(evidence)
    _checkpoint(evidence)
    return checkpoints.checkpoints_are_true, "leaves out inbox/reader/planted.md"


@fault
def a_new_machine_ignores_the_checkpoint(evidence):
    (evidence.outputs / f"{JOB}.planted.err").write_text("The hub's checkpoint is damaged, so it is ignored")
    return checkpoints.checkpoints_are_true, "could not use it"


@fault
def a_new_machine_lacks_the_tasks(evidence):
    _print(evidence, JOB, "task list", {"tasks": []}, last=True)
    return upkeep.machines_agree, "and the history as"


@fault
def one_machine_alone_holds_a_message(evidence):
    _list_as_held(evidence)
    return upkeep.machines_agree, "differ on whether"


@fault
def a_command_crashes(evidence):
    _print(evidence, "writer", "mail check", {}, 70)
    return upkeep.no_repair, "exited 70"


@fault
def the_audit_fails(evidence):
    _print(evidence, JOB, "doctor --audit", {"ok": False}, 1, last=True)
    return upkeep.no_repair, "doctor --audit exited 1"


@fault
def a_background_process_logs_a_bug(evidence):
    (evidence.outputs / "background-planted.err").write_text("Traceback (most recent call last):\nKeyError\n")
    return upkeep.no_repair, "holds a traceback"


@fault
def an_outbox_never_drains(evidence):
    _print(evidence, "writer", "mail outbox --all", {"items": [{"id": "stuck", "status": "queued"}]}, last=True)
    return upkeep.no_repair, "ended with mail outbox"


@fault
def mail_comes_back_for_a_bug(evidence):
    item = {"id": "planted", "status": "returned", "reason": "Chalkboard could not apply this."}
    _print(evidence, "writer", "mail outbox --all", {"items": [item]}, last=True)
    return upkeep.no_repair, "unforeseen reason"


@fault
def an_overflow_ref_is_left(evidence):
    evidence.git("update-ref", "refs/chalkboard/overflow/left", "HEAD")
    return upkeep.no_repair, "is left with the refs"


def _overlay(folder, scratch):
    """Evidence that can be added to, and shares all that it has with `folder`."""
    subprocess.run(["git", "clone", "-q", "--mirror", "--shared", folder / "hub.git", scratch / "hub.git"], check=True)
    shutil.copy(folder / "issues.json", scratch)
    (scratch / "outputs").mkdir()
    for path in (folder / "outputs").glob("*.out"):
        (scratch / "outputs" / path.name).symlink_to(path.resolve())
    return Evidence(scratch)


def overlooked(folder):
    """The names of the faults that the checker misses. It must find nothing in `folder` itself."""
    missed = []
    for plant in FAULTS:
        with tempfile.TemporaryDirectory() as scratch:
            promise, words = plant(_overlay(folder, Path(scratch)))
            if not any(words in said for said in promise(Evidence(Path(scratch)))):
                missed.append(plant.__name__)
    return missed
