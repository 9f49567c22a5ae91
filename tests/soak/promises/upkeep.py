"""Every machine ends with the same view of the hub, and nobody had to repair anything."""

from tests.soak.evidence import JOB
from tests.soak.promises import mail
from tests.soak.promises.work import TaskHistory

_TRY_LATER = 75
_FORESEEN = {
    "mail send": ("paused",),
    "mail withdraw": ("returned", "paused"),
    "send_many": ("paused", "loop"),
    "reserve": ("conflict", "paused"),
    "renew": ("not_held",),
    "task plan": ("paused",),
    "task claim": ("none_ready", "paused"),
    **dict.fromkeys(("task done", "task drop", "task cancel", "task takeover"), ("not_held", "paused")),
}
# Why something that was queued may come back.
_REASONS = ("PAUSED", "held by", "is cancelled", "is done", "Nobody holds", "loop")
_STAGES = {"ready": "free", "waiting": "free", "blocked": "doing"}


def machines_agree(evidence):
    """With the history, and so with each other: those that saw it all, and the one that was invited last."""
    states, fates = TaskHistory(evidence).states, evidence.ledger.fates
    if not any(command.client == JOB for command in evidence.last("task list")):
        yield "no new machine was asked at the end"
    for command in evidence.last("task list"):
        tasks = command.result.get("tasks", ())
        listed = {task["key"]: (_STAGES.get(task["state"], task["state"]), task["owner"]) for task in tasks}
        for key in states.keys() | listed.keys():
            if listed.get(key) != states.get(key):
                yield f"{command.client} has {key} as {listed.get(key)}, and the history as {states.get(key)}"
    held = {
        copy for copy, fate in fates.items() if fate.place == "held" or (fate.place == "unread" and fate.came_in_pause)
    }
    for command in evidence.last("postmaster held"):
        for copy in held ^ mail.listed_as_held(command):
            yield f"{command.client} and the history differ on whether {copy} is held"


def _is_foreseen(command):
    codes = _FORESEEN.get(command.words[0]) or _FORESEEN.get(" ".join(command.words[:2]), ())
    is_too_late = command.words[:2] == ("mail", "withdraw") and "error" not in command.result
    return command.status == 1 and (command.code in codes or is_too_late)


def no_repair(evidence):
    for command in evidence.commands:
        failed = command.status not in (None, 0, _TRY_LATER) and not _is_foreseen(command)
        if failed or (command.began.get("last") and command.status != 0):
            said = command.result.get("error") or command.result
            yield f"{command.client}: {' '.join(command.words[:2])} exited {command.status}: {said}"
    if not any("--audit" in command.words for command in evidence.last("doctor")):
        yield "the history was not audited at the end"
    for command in evidence.last("mail outbox"):
        for item in command.result.get("items", ()):
            if item["status"] != "returned":
                yield f"{command.client} ended with mail outbox saying {item}"
            elif not any(why in item["reason"] for why in _REASONS):
                yield f"{command.client} got something back for an unforeseen reason: {item}"
    for path in sorted(evidence.outputs.iterdir()):
        if path.name == "mishaps.txt":
            yield from path.read_text(encoding="utf-8").splitlines()
        elif path.suffix in (".err", ".log") and b"Traceback (most recent" in (said := path.read_bytes()):
            yield f"{path.name} holds a traceback, and ends: {said.splitlines()[-1].decode(errors='replace')}"
    if len(refs := evidence.git("for-each-ref", "--format=%(refname)").stdout.decode().split()) != 1:
        yield f"the hub is left with the refs {refs}"
    if (fsck := evidence.git("fsck", "--strict", "--no-dangling", check=False)).returncode:
        yield f"git fsck: {fsck.stderr.decode()}"
