"""Files and tasks have one holder at a time, and a pause stops work."""

from collections import defaultdict
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from tests.soak.evidence import PEOPLE
from tests.soak.ledger import covers
from tests.soak.promises import mail

_FOR_EVER = float("inf")


class Tenure(NamedTuple):
    """A time, by the one true clock, in which an agent had been told that it held a pattern or a task."""

    holder: str
    pattern: str
    shared: bool = False
    start: float = 0
    end: float = _FOR_EVER


def _until_taken_over(evidence, tenures):
    takeovers = defaultdict(list)
    for command in evidence.ran("task takeover"):
        takeovers[command.words[2]].append(command)
    # One that got no verdict may have landed at any later time.
    ends = {id(each): each.end if each.status in (0, 1) else _FOR_EVER for each in evidence.ran("task takeover")}
    for one in tenures:
        starts = [each.start for each in takeovers[one.holder] if ends[id(each)] > one.start]
        yield one._replace(end=min(one.end, *starts, _FOR_EVER))


def _lease_tenures(evidence):
    found, open_ones = [], defaultdict(list)
    for command in evidence.commands:
        if command.words[0] in ("reserve", "renew") and command.status == 0:
            for lease in command.result["leases"]:
                end = command.end + datetime.fromisoformat(lease["expires"]).timestamp() - command.ended["clock"]
                tenure = Tenure(command.client, lease["pattern"], lease["shared"], command.start, end)
                open_ones[command.client].append((tenure, command.end))
        elif command.words[0] == "release":
            ended = open_ones.pop(command.client, ())
            found += [(one._replace(end=min(one.end, command.start)), told) for one, told in ended]
    return _as_told(evidence, found + [one for held in open_ones.values() for one in held])


def _task_tenures(evidence):
    """A task's key stands in the place of a pattern."""
    found, open_ones, cancelled = [], {}, {}
    for command in evidence.ran("task"):
        if command.words[1] == "claim" and command.status == 0:
            tenure = Tenure(command.client, command.result["key"], start=command.start)
            open_ones[tenure[:2]] = (tenure, command.end)
        elif command.words[1] == "cancel":
            cancelled.setdefault(command.words[2], command.start)
        elif command.words[1] in ("done", "drop") and (held := open_ones.pop((command.client, command.words[2]), None)):
            found.append((held[0]._replace(end=command.start), held[1]))
    tenures = _as_told(evidence, [*found, *open_ones.values()])
    return [one._replace(end=min(one.end, cancelled.get(one.pattern, _FOR_EVER))) for one in tenures]


def _as_told(evidence, pairs):
    """Each pair is a tenure from the time at which it was asked for, and the time of the answer."""
    cut = _until_taken_over(evidence, [tenure for tenure, _ in pairs])
    return [tenure._replace(start=told) for tenure, (_, told) in zip(cut, pairs, strict=True)]


def _rivals(one, other):
    """The swarm's patterns are a folder, a file in it, or a glob over that folder's files."""
    meet = any(
        fnmatchcase(narrow, wide) or narrow.startswith(f"{wide.rstrip('/')}/")
        for narrow, wide in ((one.pattern, other.pattern), (other.pattern, one.pattern))
    )
    return meet and one.holder != other.holder and not (one.shared and other.shared)


def _told_at_once(tenures):
    current = []
    for one in sorted((one for one in tenures if one.start < one.end), key=lambda one: one.start):
        current = [other for other in current if other.end > one.start]
        yield from (f"both were told that they held it: {other} and {one}" for other in current if _rivals(one, other))
        current.append(one)


def _lease_edits(evidence):
    """For each commit that touches leases: its number, and the new fields, or None, at each path."""
    for number, commit in enumerate(evidence.history):
        edits = {path: blob for path, blob in commit.edits.items() if path.startswith("reservations/")}
        if edits:
            yield number, {path: blob and evidence.fields(blob) for path, blob in edits.items()}


def leases_exclude(evidence):
    tasks = evidence.ledger.tasks
    with_tasks = [
        one._replace(pattern=pattern)
        for one in _task_tenures(evidence)
        for pattern in tasks.get(one.pattern, {}).get("files", ())
    ]
    yield from _told_at_once(_lease_tenures(evidence) + with_tasks)
    standing = {}
    for number, edits in _lease_edits(evidence):
        for path in edits:
            standing.pop(path, None)
        for path, fields in edits.items():
            if fields:
                new = Tenure(fields["holder"], fields["pattern"], fields.get("shared") == "true")
                for old in filter(lambda old, new=new: _rivals(new, old), standing.values()):
                    yield f"commit {number} grants {new[:2]} beside {old[:2]}"
                standing[path] = new


class TaskHistory:
    """The steps on the hub, replayed. No client of ours writes one out of turn."""

    def __init__(self, evidence):
        tasks = evidence.ledger.tasks
        self.states = dict.fromkeys(tasks, ("free", None))
        self.claims = defaultdict(list)  # the commits of those that were not undone, by claimer and key
        self.slips = []
        for number, event in evidence.ledger.of_kind("task"):
            key, actor, step = event["target"], event["actor"], event["step"]
            before, mine = self.states.get(key, ("unknown", None)), ("doing", actor)
            starts, after = {
                "claimed": ([("free", None), mine], mine),
                "done": ([mine], ("done", actor)),
                "dropped": ([mine], ("free", None)),
                "undone": ([mine], ("free", None)),
                "taken": ([("doing", event.get("recipient"))], mine),
                "cancelled": ([("free", None), ("doing", before[1])], ("cancelled", None)),
            }[step]
            if before not in starts:
                self.slips.append(f"commit {number}: {key} is {step} by {actor} out of turn, being {before}")
                continue
            self.states[key] = after
            if step == "undone":
                self.claims[actor, key].pop()
            elif step == "claimed":
                self.claims[actor, key].append(number)
                if early := [other for other in tasks[key].get("after", ()) if self.states[other][0] != "done"]:
                    self.slips.append(f"commit {number}: {key} is claimed before {early} was done")


def tasks_have_one_owner(evidence):
    history, tasks = TaskHistory(evidence), evidence.ledger.tasks
    yield from history.slips
    yield from _told_at_once(_task_tenures(evidence))
    for (actor, key), numbers in history.claims.items():
        for number in numbers:
            edits = evidence.history[number].edits
            leases = [
                evidence.fields(blob) for path, blob in edits.items() if blob and path.startswith("reservations/")
            ]
            if sum(lease.get("task") == key for lease in leases) < len(tasks[key].get("files", ())):
                yield f"commit {number} gives {key} to {actor} without its files"
    for command in evidence.ran("task"):
        key = command.result.get("key")
        if command.words[1] == "claim" and key and not history.claims.get((command.client, key)):
            yield f"{command.client} was given {key}, but the hub has no such claim"
        elif command.result.get("status") == "done" and history.states.get(key) != ("done", command.client):
            yield f"{command.client} finished {key}, but the hub has it as {history.states.get(key)}"
        elif planned := command.began.get("tasks"):
            lost = [key for key in planned if key not in tasks]
            if lost and (command.result.get("status") == "added" or lost != planned):
                yield f"{command.client} planned {lost}, which the hub lacks"


def pauses_bind(evidence):
    ledger, known = evidence.ledger, set()
    made = {event["id"] for _, event in ledger.of_kind("pause")}
    for command in evidence.ran("pause"):
        if command.result.get("status") == "paused" and command.result["pauses"][0]["id"] not in made:
            yield f"the pause of {command.words[1]} at {command.start} is not on the hub"
    for number, event in ledger.of_kind("task"):
        if event["step"] != "undone" and ledger.is_paused(event["actor"], number):
            yield f"commit {number}: {event['target']} is {event['step']} by {event['actor']}, who is paused"
    for number, edits in _lease_edits(evidence):
        for lease in filter(None, edits.values()):
            if lease["id"] not in known and ledger.is_paused(lease["holder"], number):  # a renewal keeps its id
                yield f"commit {number} grants {lease['pattern']} to {lease['holder']}, who is paused"
            known.add(lease["id"])
    yield from _withheld_mail_is_hidden(evidence)
    times = mail.pause_times(evidence)
    for command in (*evidence.ran("reserve"), *evidence.ran("task claim")):
        during = (target for target, start, end in times if start < command.end and command.start < end)
        if command.code == "paused" and not any(covers(target, command.client) for target in during):
            yield f"{command.client} was refused at {command.start} for a pause that was not in force"


def _release_times(evidence):
    """A release names the mail that it found, and one that was killed had ended by its client's next command."""
    for release in evidence.ran("postmaster release"):
        later = (one.start for one in evidence.commands if one.client == release.client and one.start > release.start)
        yield release.start, release.end if release.ended else next(later, _FOR_EVER)


def _withheld_mail_is_hidden(evidence):
    """Mail that was in overflow before the pause began may have been read there, so this is about what began later."""
    ledger, sent, releases = evidence.ledger, mail.posted(evidence), list(_release_times(evidence))
    confirmed = [command for command in evidence.ran("pause") if command.result.get("status") == "paused"]
    times = mail.pause_times(evidence)
    for copy, _, _, reading in mail.shown(evidence):
        fate, sending = ledger.fates.get(copy), sent.landed.get(copy.name)
        if not (fate and fate.came_in_pause and sending) or reading.client in PEOPLE:
            continue
        is_surely_paused = sending.client in PEOPLE or any(
            covers(target, sending.client) and start <= pausing.start and pausing.end < sending.start < end
            for target, start, end in times
            for pausing in confirmed
            if pausing.words[1] == target
        )
        if is_surely_paused and not any(sending.start < end and start < reading.end for start, end in releases):
            yield f"{copy} was sent during a pause, and shown at {reading.start} before anyone released it"
