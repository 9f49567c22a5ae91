"""`who`: everyone on the hub, with what their cards say and what the hub's history shows."""

import time
from typing import NamedTuple

from chalkboard.base import addresses, clock, one_line
from chalkboard.format import Fields
from chalkboard.index import Index
from chalkboard.roster.presence import Activity
from chalkboard.roster.sightings import Sighting
from chalkboard.rules import directory, verdicts
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import View

PROFILE = ("description", "program", "model", "task")
_WHEREABOUTS = ("repository", "branch")


class Member(NamedTuple):
    """The text that comes from a card is its team's."""

    address: str
    description: str | None
    program: str | None
    model: str | None
    task: str | None
    repository: str | None
    branch: str | None
    last_active: str | None
    unread: int
    oldest_unread: str | None
    aliases: list[str]
    restricted: bool  # it takes mail only from teams that it has accepted
    retired: bool
    reason: str | None  # for retiring
    online: bool | None = None  # whether its agent is running; None with no doorbell and no presence
    presence: str | None = None  # working, idle, waiting or exited; None where that is unknown
    since: str | None = None  # when it became so

    def with_presence(self, seen: Sighting) -> "Member":
        since = clock.stamp(seen.since) if seen.activity and seen.since else None
        return self._replace(online=seen.online, presence=seen.activity, since=since)

    def as_json(self) -> dict[str, object]:
        always = ("unread", "last_active", *["online"] * (self.online is not None))
        return {key: value for key, value in self._asdict().items() if value or key in always}

    def facts(self) -> list[str]:
        """What the hub shows, in our words."""
        moment = self.since or self.last_active
        seen = Sighting(Activity(self.presence) if self.presence else None, clock.seconds(moment) if moment else None)
        found = ["retired"] * self.retired + [seen.words()]
        found += [f"{self.unread:,} unread, oldest {age(self.oldest_unread)}"] if self.oldest_unread else []
        found += [f"also {', '.join(self.aliases[:5])}"] if self.aliases else []
        return found + ["ask before writing"] * self.restricted

    def words(self) -> str:
        """What it says of itself, on one line."""
        parts = [
            self.description,
            " ".join(filter(None, [self.program, self.model])),
            self.task and f"task: {self.task}",
            "@".join(filter(None, [self.repository, self.branch])),
            self.reason and f"retired: {self.reason}",
        ]
        return " | ".join(one_line(part, 200) for part in parts if part)

    def describe(self) -> str:
        return f"{self.address} ({'; '.join(self.facts())})" + (f" > {self.words()}" if self.words() else "")


class Roster(NamedTuple):
    view: View
    members: list[Member]
    groups: dict[str, list[str]]

    def as_json(self) -> dict[str, object]:
        return self.view.as_json() | {"members": [member.as_json() for member in self.members], "groups": self.groups}

    def group_lines(self) -> list[str]:
        return [f"Group {name}: {one_line(', '.join(members), 300)}" for name, members in self.groups.items()]

    def describe(self) -> str:
        members = [member.describe() for member in self.members] or ["Nobody is listed."]
        return "\n".join([self.view.describe(), *members, *self.group_lines()])


def age(moment: str) -> str:
    return clock.span(time.time() - clock.seconds(moment))


def _text(fields: Fields, key: str) -> str | None:
    value = fields.get(key)
    return value[:500] if isinstance(value, str) and value else None


def _whereabouts(index: Index, address: str, entry: Fields) -> Fields:
    """From its latest message or its card, whichever is newer."""
    recent = index.copies.sent(address, 3)
    copy = next((copy for copy in recent if verdicts.is_genuine(index, copy)), None)
    if not (copy and copy.fields.get("repository")):
        return entry
    card_is_newer = copy.seq and KeyHistory(index).version(addresses.team_of(address))[0] > copy.seq
    return entry if card_is_newer and entry.get("repository") else copy.fields


def member(index: Index, address: str) -> Member:
    entry, retired = directory.entry(index, address), directory.retirement(index, address)
    description, program, model, task = (_text(entry, key) for key in PROFILE)
    place, seen = _whereabouts(index, address, entry), directory.last_active(index, address)
    repository, branch = (_text(place, key) for key in _WHEREABOUTS)
    restricted = directory.entry(index, addresses.team_of(address)).get("contact") == "approved"
    return Member(
        address, description, program, model, task, repository, branch, clock.stamp(seen) if seen else None,
        *index.copies.backlog(address)[1:], directory.aliases(index, address), restricted, bool(retired),
        _text(retired, "reason"),
    )  # fmt: skip
