"""What the hub's history says happened, in one pass over it."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

_PLACES = {"inbox": "unread", "quarantine": "held", "withdrawn": "withdrawn"}


class Copy(NamedTuple):
    """One recipient's copy of a message."""

    recipient: str
    name: str


@dataclass(slots=True)
class Fate:
    arrivals: int = 0
    place: str = "deleted"  # or unread, read, pruned, held or withdrawn
    path: str = ""
    blob: str = ""
    commit: int = 0  # the number of the last that moved it
    was_taken_out: bool = False
    came_in_pause: bool = False  # its sender's


def _place(path):
    if path.endswith(".md") and (place := _PLACES.get(path.partition("/")[0])):
        return "read" if "/archive/" in path else place
    return None


def covers(target, address):
    team = (address or "").partition("#")[0]
    return team not in ("human", "postmaster") and target in ("all", team)


class Ledger:
    def __init__(self, evidence):
        self._evidence, self._present = evidence, {}
        self.fates = {}
        self.events = {}  # by the number of their commit
        self.pauses = []  # for each commit, the targets of those in force before it
        self.tasks = {}  # as they were asked for
        standing = {}
        for number, commit in enumerate(evidence.history):
            self.pauses.append(tuple(standing.values()))
            self._move_mail(number, commit)
            for path, blob in commit.edits.items():
                if blob and path.startswith("tasks/"):
                    self.tasks.setdefault(evidence.fields(blob)["key"], evidence.fields(blob))
                elif blob and path.startswith("events/"):
                    self.events.setdefault(number, []).append(event := evidence.fields(blob))
                    if event["kind"] == "pause":
                        standing[event["id"]] = event["target"]
                    elif event["kind"] == "unpause":
                        standing.pop(event["target"], None)

    def _move_mail(self, number, commit):
        mail = [(path, blob, place) for path, blob in commit.edits.items() if (place := _place(path))]
        left = Counter(copy for path, _, _ in mail if (copy := self._present.pop(path, None)))
        for copy in left:
            fate = self.fates[copy]
            fate.place = "pruned" if fate.place == "read" and commit.subject.startswith("Prune: ") else "deleted"
        for path, blob, place in mail:
            if not blob:
                continue
            letter = self._evidence.letter(blob)
            copy = self._present[path] = Copy(path.split("/")[1].replace("+", "#"), letter.name)
            fate = self.fates.setdefault(copy, Fate())
            if left[copy]:  # a move is no arrival
                left[copy] -= 1
            else:
                fate.arrivals += 1
                fate.came_in_pause = copy.recipient != "human" and self.is_paused(letter.sender, number)
            fate.place, fate.path, fate.blob, fate.commit = place, path, blob, number
            fate.was_taken_out |= place in ("held", "withdrawn")

    def is_paused(self, address, number):
        return any(covers(target, address) for target in self.pauses[number])

    def of_kind(self, *kinds):
        """Events in the hub's order, each with the number of its commit."""
        return [(number, event) for number, events in self.events.items() for event in events if event["kind"] in kinds]
